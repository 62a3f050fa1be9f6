"""The service through which messages reach agents, wherever they come from."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Literal, Protocol

from pydantic import Field

from openclaw.contracts.base import Value
from openclaw.contracts.caller import Caller
from openclaw.contracts.messages import Message, Usage
from openclaw.contracts.providers import ThinkingLevel
from openclaw.contracts.routing import Routing
from openclaw.contracts.runs import Inbound, Outcome, Run
from openclaw.contracts.services import ServiceKey

QueueMode = Literal["steer", "followup", "collect"]
Verbosity = Literal["off", "on", "full"]


class AgentInfo(Value):
    """One agent, as the config has it now."""

    id: str
    name: str | None = None
    is_default: bool
    main_session_key: str
    workspace: Path
    sessions_dir: Path
    model: str | None
    """None while no model can be used; `problem` then says what to do."""
    fallbacks: tuple[str, ...] = ()
    context_window: int | None = None
    problem: str | None = None


class SessionOptions(Value):
    """What was chosen for one session. None leaves it to the config."""

    label: str | None = Field(default=None, max_length=200)
    model: str | None = None
    thinking_level: ThinkingLevel | None = None
    verbose_level: Verbosity | None = None
    trace_level: Literal["off", "on"] | None = None
    reasoning_level: Literal["off", "on"] | None = None
    queue_mode: QueueMode | None = None
    queue_debounce_ms: int | None = Field(default=None, ge=0, le=600_000)
    queue_cap: int | None = Field(default=None, ge=1, le=1000)
    queue_drop: Literal["summarize", "old", "new"] | None = None


class SessionInfo(Value):
    """A conversation. A reset keeps its `key` and gives it a new `session_id`."""

    key: str
    session_id: str
    agent_id: str
    user_id: str
    source_channel: str
    is_guest: bool = False
    """Its history holds nothing of the owner's. A session never mixes the two kinds of caller."""
    is_local_initiated: bool = True
    """False for a conversation that came to this node from another device."""
    target_node_id: str | None = None
    """The node that it runs on, if not here."""
    is_claimed: bool = True
    """False while it holds only settings, made ahead of a first message that says whose it is."""
    kind: Literal["direct", "group"] = "direct"
    title: str = ""
    """The start of its first message."""
    spawned_by: str | None = None
    options: SessionOptions = Field(default_factory=SessionOptions)
    started_at: int
    updated_at: int
    provider: str = ""
    model: str = ""
    usage: Usage = Field(default_factory=Usage)
    context_tokens: int = 0
    """The size of its latest request and reply."""
    active_run_id: str | None = None


class SessionQuery(Value):
    """Which sessions to list."""

    limit: int = Field(default=100, ge=0, le=10_000)
    agent_id: str | None = None
    session_id: str | None = None
    label: str | None = None
    search: str | None = None
    spawned_by: str | None = None
    active_minutes: float | None = Field(default=None, gt=0, le=1e9)


class HistoryItem(Value):
    """A message, and its place in a conversation."""

    id: str
    seq: int
    message: Message
    run_id: str | None = None


class Receipt(Value):
    """Says that a message is on disk, and will run."""

    run_id: str
    agent_id: str
    session_key: str
    accepted_at: int
    is_duplicate: bool = False
    id_family: str = ""
    outcome: Outcome | None = None
    """Set for a duplicate whose run has ended."""
    routing: Routing | None = None


class Conversations(Protocol):
    """Follow runs through `RUN_EVENTS`. A request that cannot be met raises `ClawError`.

    A key may be short: `main`, or `notes` for `agent:<default agent>:notes`. Each call sees only
    what its caller may.
    """

    def agents(self) -> Sequence[AgentInfo]: ...

    def full_key(self, key: str | None, agent_id: str | None = None) -> str: ...

    async def submit(self, message: Inbound) -> Receipt:
        """Return once the message is on disk. Its id again, within a week, runs nothing."""

    async def receipt(self, caller: Caller, run_id: str) -> Receipt | None:
        """Return what `submit` would for this id again, or None if the id is new."""

    def on_outcome(self, hand_over: Callable[[Run, Outcome], Awaitable[Outcome | None]]) -> None:
        """Have each outcome handed over before the inbox lets go of it. Call this as you start.

        After a crash it is handed over again rather than not at all. A message that shared
        another's run is not handed over apart from it. Whoever delivers a reply to a chat, and
        has asked the `message_sending` guards, returns the outcome as they left it.
        """

    async def wait(self, caller: Caller, run_id: str) -> Outcome | None:
        """Return the run's outcome when it has one, or None at once if there is no such run."""

    async def abort(self, caller: Caller, key: str, run_id: str | None = None) -> Sequence[str]:
        """End one run, or all that run or wait in the session, and return their ids."""

    async def history(
        self, caller: Caller, key: str, limit: int, before: int | None = None
    ) -> Sequence[HistoryItem]:
        """Return the latest messages, or those just `before` a `seq`, oldest first."""

    async def session(self, caller: Caller, key: str) -> SessionInfo | None: ...

    async def sessions(
        self, caller: Caller, query: SessionQuery
    ) -> tuple[Sequence[SessionInfo], int]:
        """Return the most recently used matches, and how many there are in all."""

    async def patch(self, caller: Caller, key: str, options: SessionOptions) -> SessionInfo:
        """Change the options that were set in `options`, creating the session if need be."""

    async def reset(self, caller: Caller, key: str, reason: str = "reset") -> SessionInfo:
        """End its runs and begin afresh. The old transcript stays on disk."""

    async def delete(self, caller: Caller, key: str, *, transcript: bool) -> bool:
        """Return whether there was such a session. The main one is refused."""


CONVERSATIONS = ServiceKey[Conversations]("conversations")
