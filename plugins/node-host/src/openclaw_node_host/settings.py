"""`nodeHost` in the config."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from openclaw import Settings
from openclaw_commons.names import CommandName
from openclaw_node_host.commands.settings import DeviceSettings


class NodeHostSettings(DeviceSettings):
    at = "nodeHost"

    gateway: str | None = None
    tls_fingerprint: str | None = None
    name: str | None = Field(default=None, max_length=256)
    description: str = Field(default="", max_length=2000)
    scope: Literal["account", "enterprise"] = "account"
    deny_commands: tuple[CommandName, ...] = ()


class ExecSwitch(Settings):
    at = "tools.exec"

    security: str = ""
    ask: str = ""
    allowlist: tuple[str, ...] = ()
