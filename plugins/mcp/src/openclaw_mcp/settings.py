"""`mcp.servers`."""

import re
from fnmatch import fnmatchcase
from typing import Literal, Self

from pydantic import Field, PositiveInt, SecretStr, StrictBool, field_validator, model_validator

from openclaw import Settings

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH|COOKIE|(^|_)PAT$", re.IGNORECASE)
_PASSWORD_IN_URL = re.compile(r"://[^/@]*:[^/@]+@")


class ToolFilter(Settings):
    """Which of a server's tools are offered."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def admits(self, name: str) -> bool:
        return any_match(name, self.include or ("*",)) and not any_match(name, self.exclude)


class ServerSettings(Settings):
    """One entry of `mcp.servers`."""

    enabled: bool = True
    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, StrictBool | str | SecretStr] = Field(default_factory=dict)
    cwd: str | None = None
    working_directory: str | None = None
    url: SecretStr | None = None  # Many servers take their key as part of it.
    transport: Literal["stdio", "streamable-http", "http", "sse"] | None = None
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    connection_timeout_ms: PositiveInt = 30_000
    request_timeout_ms: PositiveInt = 60_000
    tool_filter: ToolFilter = Field(default_factory=ToolFilter)
    ask: tuple[str, ...] = ()

    @field_validator("env")
    @classmethod
    def _mark_secrets(cls, env: dict[str, object]) -> dict[str, object]:
        """Mark only likely secrets, since a folder's name would be redacted from results."""
        return {
            name: SecretStr(value)
            if isinstance(value, str)
            and (_SECRET_NAME.search(name) or _PASSWORD_IN_URL.search(value))
            else value
            for name, value in env.items()
        }

    @model_validator(mode="after")
    def _check_transport(self) -> Self:
        if self.enabled and bool(self.command) == bool(self.url):
            raise ValueError("give either a command or a url")
        if self.url and not self.url.get_secret_value().startswith(("http://", "https://")):
            raise ValueError("its url must start with http:// or https://")
        if self.transport and self.enabled and (self.transport == "stdio") != bool(self.command):
            raise ValueError("transport stdio goes with a command, and the others with a url")
        return self

    @property
    def kind(self) -> str:
        if not self.url:
            return "stdio"
        path = self.url.get_secret_value().partition("?")[0].rstrip("/")
        is_sse = self.transport == "sse" or (not self.transport and path.endswith("/sse"))
        return "sse" if is_sse else "streamable-http"


class McpSettings(Settings):
    """This plugin's keys."""

    at = "mcp"

    servers: dict[str, ServerSettings] = Field(default_factory=dict)

    @property
    def enabled(self) -> dict[str, ServerSettings]:
        return {name: each for name, each in self.servers.items() if each.enabled}


def any_match(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name.lower(), each.lower()) for each in patterns)
