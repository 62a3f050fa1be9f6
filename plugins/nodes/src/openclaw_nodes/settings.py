"""`nodes` and `gateway.nodes` in the config."""

from typing import Annotated

from pydantic import Field

from openclaw import Settings
from openclaw_commons.names import CommandName, Names


class AttachmentRules(Settings):
    """`nodes.attachments`."""

    store: Annotated[str, Names("store", lambda host: host.registry.blob_stores)] = "disk"
    expires_hours: float = Field(default=24, gt=0, le=168)
    max_total_mb: int = Field(default=1024, gt=0)
    public_url: str | None = Field(default=None, pattern=r"^https?://")


class NodeRules(Settings):
    """`nodes`."""

    max_hops: int = Field(default=3, ge=1, le=10)
    attachments: AttachmentRules = Field(default_factory=AttachmentRules)


class CommandRules(Settings):
    """`gateway.nodes`."""

    allow_commands: tuple[CommandName, ...] = ()
    deny_commands: tuple[CommandName, ...] = ()


class _Gateway(Settings):
    nodes: CommandRules = Field(default_factory=CommandRules)


class NodeSettings(Settings):
    """The plugin's part of the config."""

    nodes: NodeRules = Field(default_factory=NodeRules)
    gateway: _Gateway = Field(default_factory=_Gateway)
