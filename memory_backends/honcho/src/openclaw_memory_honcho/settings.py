"""The config keys that this plugin reads."""

from pydantic import Field, PositiveInt, SecretStr

from openclaw import Settings


class HonchoSettings(Settings):
    """Where Honcho is, and what it is sent."""

    at = "plugins.entries.memory-honcho.config"

    api_key: SecretStr | None = None
    base_url: str | None = Field(default=None, pattern=r"^https?://[^/\s@]+(/\S*)?$")
    workspace_id: str | None = Field(default=None, pattern=r"^[a-zA-Z0-9_-]{1,100}$")
    """Unset, the install has a workspace of its own."""
    conversations: bool = True
    aliases: dict[str, str] = Field(default_factory=dict)
    """Callers who are one person: `{"telegram:1234": owner}`."""
    timeout_ms: PositiveInt = 10_000

    @property
    def is_on(self) -> bool:
        """Whether the config opts in. A key that happens to be in the environment does not."""
        return bool(self.api_key or self.base_url)

    @property
    def shares_conversations(self) -> bool:
        return self.is_on and self.conversations

    @property
    def url(self) -> str:
        return (self.base_url or "https://api.honcho.dev").rstrip("/")
