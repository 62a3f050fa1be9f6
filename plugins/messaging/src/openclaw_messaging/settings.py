"""The keys outside `channels` that messaging reads."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from openclaw import Settings
from openclaw_commons.names import Names, channels
from openclaw_commons.per_agent import PerAgent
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


class _Peer(Settings):
    kind: Literal["direct", "dm", "group", "channel"]
    id: str


class BindingMatch(Settings):
    """The messages that a binding applies to."""

    channel: str
    account_id: str = "*"
    peer: _Peer | None = None
    guild_id: str | None = None
    team_id: str | None = None
    roles: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _roles_are_a_guilds(self) -> Self:
        if self.roles and not self.guild_id:
            raise ValueError("roles belong to a server, so give its guildId too")
        return self


class _BindingSession(Settings):
    dm_scope: DmScope | None = None


class Binding(Settings):
    """An entry of `bindings`, which sends matching messages to one agent."""

    type: Literal["route"] = "route"
    agent_id: AgentId
    comment: str = ""
    match: BindingMatch
    session: _BindingSession | None = None


class _Commands(Settings):
    owner_allow_from: tuple[Identity, ...] | None = None


class _GroupChat(Settings):
    mention_patterns: tuple[Annotated[str, AfterValidator(_pattern)], ...] | None = None


class BlockSize(Settings):
    """Where a streamed reply is cut into blocks."""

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


class _Agent(Settings):
    commands: Annotated[_Commands, on_demand(_Commands)] | None = None
    group_chat: Annotated[_GroupChat, on_demand(_GroupChat)] | None = None


class _Session(Settings):
    dm_scope: DmScope = "per-channel-peer"
    identity_links: dict[str, tuple[Identity, ...]] = Field(default_factory=dict)


class _Messages(Settings):
    group_chat: Annotated[_GroupChat, on_demand(_GroupChat)] | None = None
    expire_after_minutes: PositiveFloat = 360


class MessagingSettings(Settings):
    """Bindings, owners, session scope, mentions and block streaming."""

    agents: PerAgent[_Defaults, _Agent] = Field(default_factory=PerAgent[_Defaults, _Agent])
    bindings: tuple[Annotated[Binding, on_demand(Binding)], ...] = ()
    commands: Annotated[_Commands, on_demand(_Commands)] | None = None
    messages: Annotated[_Messages, on_demand(_Messages)] = Field(
        default_factory=_Messages.model_construct
    )
    session: Annotated[_Session, on_demand(_Session)] = Field(
        default_factory=_Session.model_construct
    )

    def agent_owners(self, agent_id: str) -> tuple[str, ...] | None:
        """Return the agent's own `ownerAllowFrom`, if it has one."""
        agent = self.agents.entries.get(agent_id)
        return agent.commands.owner_allow_from if agent and agent.commands else None

    def mention_patterns(self, agent_id: str) -> tuple[str, ...]:
        agent = self.agents.entries.get(agent_id)
        for section in (agent.group_chat if agent else None, self.messages.group_chat):
            if section and section.mention_patterns is not None:
                return section.mention_patterns
        return ()
