"""A message's way through an agent: in, the run and its events, and out."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat

from openclaw.contracts.base import Value
from openclaw.contracts.caller import Caller
from openclaw.contracts.messages import (
    DraftDropped,
    TextDelta,
    ThinkingDelta,
    ToolCall,
    ToolResult,
    Usage,
)
from openclaw.contracts.providers import ThinkingLevel
from openclaw.events import Topic


class Address(Value):
    """A chat on a channel."""

    channel: str
    to: str
    account_id: str = "default"
    thread_id: str | None = None


class Attachment(Value):
    """A file that comes with a message."""

    name: str = ""
    mime_type: str = "application/octet-stream"
    data: str = Field(default="", repr=False)
    """Base64."""
    blob_id: str | None = None
    """Names an upload in place of `data`. It has been fetched before an agent sees the message."""


class Inbound(Value):
    """A message for an agent. With no session named, it goes to the agent's main one."""

    id: str = Field(min_length=1, max_length=256)
    """The idempotency key, which is also the id of the run."""
    id_family: str = ""
    """The kind of request that chose the id. A duplicate's receipt gives that of the first."""
    caller: Caller
    text: str
    attachments: tuple[Attachment, ...] = ()
    agent_id: str | None = None
    session_key: str | None = None
    target_node_id: str | None = None
    """The node to run on, or `gateway`. It counts only for a message from a gateway's client."""
    reply_to: Address | None = None
    """Where the reply is to be delivered. Without one it goes to the gateway's clients."""
    context: str = ""
    """Details for the model that are not the sender's words."""
    from_system: bool = False
    """News such as a finished job. It gets a turn of its own, and is never a command or dropped."""
    is_unattended: bool = False
    """Nobody is waiting for the answer, as with a scheduled job."""
    tools: tuple[str, ...] | None = None
    """Of the tools that the agent's policy allows, offer only those that match these patterns."""
    model: str | None = None
    thinking: ThinkingLevel | None = None
    timeout_seconds: PositiveFloat | None = None


class Outbound(Value):
    """A reply on its way out, as hooks see it."""

    text: str
    files: tuple[str, ...] = ()
    """The names of the files that go with it. A hook holds one back by taking its name out."""
    to: Address | None = None
    """None for a reply to the gateway's clients."""
    session_key: str | None = None
    run_id: str | None = None


class Run(Value):
    """An agent at work on a message."""

    id: str
    caller: Caller
    text: str
    agent_id: str
    session_key: str
    session_id: str
    workspace: Path
    """Where its tools work: the agent's workspace, or a guest's scratch folder."""
    reply_to: Address | None = None
    from_system: bool = False
    is_unattended: bool = False
    tools: tuple[str, ...] | None = None


class Outcome(Value):
    """How an accepted message ended. Every one gets exactly one."""

    run_id: str
    session_key: str
    status: Literal["ok", "error", "aborted"]
    texts: tuple[str, ...] = ()
    """The reply, ready to be shown. An `ok` run with none chose silence."""
    error: str | None = None
    is_refused: bool = False
    """The error is a refusal that its sender may read, such as a spent budget (`ModelRefused`).

    Trying again at once will not help.
    """
    merged_into: str | None = None
    """The run that this message was steered or collected into, and whose reply it shares."""
    session_id: str = ""
    provider: str = ""
    model: str = ""
    usage: Usage | None = None
    started_at: int = 0
    ended_at: int = 0
    files: tuple[Path, ...] = ()
    """For a chat: files that go with the reply. The run was allowed to read each."""
    reply_to_id: str | None = None
    """For a chat: the message to quote. Empty means the one that the run answers."""

    @property
    def text(self) -> str:
        return "\n\n".join(self.texts)


class RunStarted(Value):
    """A run's first step."""

    type: Literal["started"] = "started"


class MessageEnded(Value):
    """The deltas since the last of these make one whole message."""

    type: Literal["messageEnded"] = "messageEnded"


class ToolStarted(Value):
    """A tool call has reached the gate."""

    type: Literal["toolStarted"] = "toolStarted"
    call: ToolCall


class ToolEnded(Value):
    """A tool call has its result."""

    type: Literal["toolEnded"] = "toolEnded"
    result: ToolResult


class Progress(Value):
    """News on a side stream, such as `compaction` or `approval`."""

    type: Literal["progress"] = "progress"
    stream: str
    data: dict[str, Any]


class RunEnded(Value):
    """A run's last step."""

    type: Literal["ended"] = "ended"
    outcome: Outcome


RunStep = Annotated[
    RunStarted
    | TextDelta
    | ThinkingDelta
    | DraftDropped
    | MessageEnded
    | ToolStarted
    | ToolEnded
    | Progress
    | RunEnded,
    Field(discriminator="type"),
]


class RunEvent(Value):
    """A run's steps begin with `RunStarted` and end with `RunEnded`, whatever happens."""

    run: Run
    step: RunStep


RUN_EVENTS = Topic("run", RunEvent)
REMOTE_RUN_EVENTS = Topic("remote-run", RunEvent)
"""Of messages that were sent on to a node. Their ids are unique only within an account."""


class NodeSpend(Value):
    """A node has ended some work. No model hook fires here, so this is all word of its cost."""

    caller: Caller
    node_id: str
    outcome: Outcome
    message_id: str | None = None
    """The message here that the work was for."""
    payer: Caller | None = None
    """The node's owner, whose spending it is. None means the caller."""


NODE_SPEND = Topic("node.spend", NodeSpend)
