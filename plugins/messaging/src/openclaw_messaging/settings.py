"""The keys outside `channels` that messaging reads."""

import re
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    PositiveFloat,
    model_validator,
)

from openclaw import Settings
from openclaw_commons.names import Names, channels
from openclaw_commons.roster import AgentId
from openclaw_commons.sections import on_demand

DmScope = Literal["main", "per-peer", "per-channel-peer", "per-account-channel-peer"]


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"this is no regular expression: {error}") from None
    return text


def _identity(text: str) -> str:
    if not re.fullmatch(r"[\w-]+:.+", text.strip()):
        raise ValueError("name the channel too, as in telegram:1234")
    return text.strip()


Identity = Annotated[
    str, AfterValidator(_identity), Names("channel", channels, before=":", any_case=True)
]


class Peer(Settings):
    kind: Literal["direct", "dm", "group", "channel"]
    id: str


class Match(Settings):
    channel: str
    account_id: str = "*"
    peer: Peer | None = None
    guild_id: str | None = None
    team_id: str | None = None
    roles: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _roles_are_a_guilds(self) -> Self:
        if self.roles and not self.guild_id:
            raise ValueError("roles belong to a server, so give its guildId too")
        return self


class Scope(Settings):
    dm_scope: DmScope | None = None


class Binding(Settings):
    type: Literal["route"] = "route"
    agent_id: AgentId
    comment: str = ""
    match: Match
    session: Scope | None = None


class Owners(Settings):
    owner_allow_from: tuple[Identity, ...] | None = None


class GroupChat(Settings):
    mention_patterns: tuple[Annotated[str, AfterValidator(_pattern)], ...] | None = None


class BlockSize(Settings):
    min_chars: int = Field(default=800, ge=1)
    max_chars: int = Field(default=1200, ge=20)
    break_preference: Literal["paragraph", "newline", "sentence"] = "paragraph"


class Coalesce(Settings):
    min_chars: int = Field(default=0, ge=0)
    max_chars: int | None = Field(default=None, ge=1)
    idle_ms: int = Field(default=1000, ge=0)


class _Defaults(Settings):
    block_streaming_default: bool | Literal["off", "on"] = "off"
    block_streaming_break: Literal["text_end", "message_end"] = "text_end"
    block_streaming_chunk: Annotated[BlockSize, on_demand(BlockSize)] | None = None
    block_streaming_coalesce: Annotated[Coalesce, on_demand(Coalesce)] | None = None


class AgentEntry(Settings):
    id: AgentId
    commands: Owners | None = None
    group_chat: GroupChat | None = None


class _Agents(Settings):
    defaults: _Defaults = Field(default_factory=_Defaults)
    list: tuple[Annotated[AgentEntry, on_demand(AgentEntry)], ...] = ()


class _Session(Settings):
    dm_scope: DmScope = "per-channel-peer"
    identity_links: dict[str, tuple[Identity, ...]] = Field(default_factory=dict)


class _Messages(Settings):
    group_chat: Annotated[GroupChat, on_demand(GroupChat)] | None = None
    expire_after_minutes: PositiveFloat = 360


class MessagingSettings(Settings):
    agents: _Agents = Field(default_factory=_Agents)
    bindings: tuple[Annotated[Binding, on_demand(Binding)], ...] = ()
    commands: Annotated[Owners, on_demand(Owners)] | None = None
    messages: Annotated[_Messages, on_demand(_Messages)] = Field(
        default_factory=_Messages.model_construct
    )
    session: Annotated[_Session, on_demand(_Session)] = Field(
        default_factory=_Session.model_construct
    )

    def owners_of(self, agent_id: str) -> tuple[str, ...] | None:
        """Return `ownerAllowFrom` as it holds for an agent, or None if it is not set."""
        for section in (*(e.commands for e in self.agents.list if e.id == agent_id), self.commands):
            if section and section.owner_allow_from is not None:
                return section.owner_allow_from
        return None

    def has_own_owners(self, agent_id: str) -> bool:
        own = (each.commands for each in self.agents.list if each.id == agent_id)
        return any(each and each.owner_allow_from is not None for each in own)

    def mention_patterns(self, agent_id: str) -> tuple[str, ...]:
        own = (each.group_chat for each in self.agents.list if each.id == agent_id)
        for section in (*own, self.messages.group_chat):
            if section and section.mention_patterns is not None:
                return section.mention_patterns
        return ()
