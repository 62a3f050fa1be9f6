"""The messages between a gateway and its nodes."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from openclaw import (
    Caller,
    Inbound,
    Outcome,
    RpcError,
    RunStep,
    SessionInfo,
    SessionOptions,
    ThinkingLevel,
    Value,
)
from openclaw_approvals.api import Approval, Decision

AGENT = "agent"
"""The capability of a node that takes the `agent.*` commands."""
ASKS = "approvals"
"""The capability of a node that judges `system.run` itself, and asks the caller if need be."""
SYSTEM_RUN = "system.run"
APPROVAL_SECONDS = 300
SILENCE_SECONDS = 600
"""A remote run that has sent nothing for this long has expired."""
MAX_FILE_BYTES = 25 * 1024 * 1024
MAX_FILES = 20
MAX_RUN_ID = 200
MAX_STEPS = 64
"""In one `chat.event`."""
MAX_ASKED = 64
REPLACED = "this node has connected again"
"""Why a link is closed when another comes with the same key."""

Key = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]
Name = Annotated[str, StringConstraints(max_length=256)]
Task = Literal["run", "abort", "approve", "history", "patch", "reset", "delete"]


class NodeInfo(Value):
    """Describes a node. Its owner wrote its name and description, so show them as text."""

    node_id: str
    display_name: str = ""
    description: str = ""
    platform: str = ""
    version: str = ""
    client_id: str = ""
    client_mode: str = ""
    caps: tuple[str, ...] = ()
    """An agent node has `agent`."""
    commands: tuple[str, ...] = ()
    scope: Literal["account", "enterprise"] = "account"
    user_id: str = "owner"
    org_id: str | None = None
    connected_at_ms: int = 0
    connected: bool = True
    paired: bool = True

    @property
    def name(self) -> str:
        return self.display_name or self.node_id[:12]


class Parcel(Value):
    """A reference to a file in the gateway's store. The gateway fills in all but `blob_id`."""

    blob_id: Key
    name: str = ""
    mime_type: str = ""
    size: int = 0
    url: str = Field(default="", repr=False)


class RemoteMessage(Value):
    """The part of an `Inbound` message that is sent to a node."""

    text: str
    context: str = ""
    files: tuple[Parcel, ...] = Field(default=(), max_length=MAX_FILES)
    from_system: bool = False
    is_unattended: bool = False
    model: str | None = None
    thinking: ThinkingLevel | None = None
    timeout_seconds: float | None = Field(default=None, gt=0)


class Cursor(Value):
    """A position in a run's steps. `tape` is the id of the node's buffer, new after a restart."""

    tape: Name = ""
    position: int = Field(default=0, ge=0)


class Errand(Value):
    """A request about one conversation on a node: the params of the command `agent.<task>`."""

    task: Task
    conversation: Key
    agent_id: Name | None = None
    caller: Caller | None = None
    """As the node is to see them. The gateway sets it, whatever it was."""
    run_id: Name | None = None
    message: RemoteMessage | None = None
    """Without one, `run` only follows a run that the node has."""
    is_unasked: bool = False
    """The node began the run, and `run_id` is its own name for it."""
    after: Cursor = Field(default_factory=Cursor)
    in_transit: tuple[Name, ...] = Field(default=(), max_length=1024)
    """For `abort`: runs that must not begin if they arrive after it."""
    approval_id: Name = ""
    decision: Decision = "deny"
    options: SessionOptions | None = None
    limit: int = 0
    before: int | None = None
    transcript: bool = True

    @model_validator(mode="after")
    def _only_follows_if_unasked(self) -> Self:
        if self.is_unasked and self.message:  # It would run under an id of the caller's choosing.
            raise ValueError("a run that the node began takes no message")
        return self

    @property
    def command(self) -> str:
        return f"{AGENT}.{self.task}"

    def name_for_unasked(self, run_id: str) -> str:
        """Return the caller's id for a run that the node began."""
        return f"{self.conversation[:8]}:{run_id}"

    def about(self, task: Task, **fields: Any) -> Errand:
        """Return another request about the same conversation."""
        names = self.model_dump(include={"conversation", "agent_id", "is_unasked"})
        return Errand(task=task, **names, **fields)


class RunNews(Value):
    """A run's progress update (`chat.event`). The first means that the message is on disk there."""

    id: Name
    """The request that it belongs to."""
    cursor: Cursor
    steps: tuple[RunStep, ...] = Field(default=(), max_length=MAX_STEPS)
    asked: tuple[Approval, ...] = Field(default=(), max_length=MAX_ASKED)
    """Every approval that the run is waiting for."""
    answers: dict[Name, Decision] = Field(default_factory=dict, max_length=MAX_ASKED)


class RunResult(Value):
    """A node's answer to `agent.run`."""

    outcome: Outcome
    session: SessionInfo | None = None
    files: tuple[Parcel, ...] = Field(default=(), max_length=MAX_FILES)


class UnaskedRun(Value):
    """A run that a node began by itself in a caller's conversation, as for a finished job."""

    conversation: Key
    run_id: Name = Field(min_length=1)
    is_subagent: bool = False


class InvokeRequest(Value):
    """The payload of `node.invoke.request`: a command for a node."""

    id: str
    node_id: str
    command: str
    params_json: str | None = Field(default=None, alias="paramsJSON")
    timeout_ms: int | None = None
    idempotency_key: str = ""
    is_approved: bool = False
    """The node's account has been asked about this very command, and has allowed it."""


class NodeError(Value):
    """Why a command failed on a node."""

    code: Name = "UNAVAILABLE"
    message: str = "the command failed"


class InvokeResult(Value):
    """A node's answer to a command."""

    id: Name
    node_id: Name | None = None
    ok: bool
    payload: Any = None
    payload_json: str | None = Field(default=None, alias="payloadJSON")
    error: NodeError | None = None


def to_remote_message(message: Inbound, files: tuple[Parcel, ...]) -> RemoteMessage:
    """Return what a node gets of a message. A test lists the fields that stay behind, and why."""
    return RemoteMessage(
        text=message.text,
        context=message.context,
        files=files,
        from_system=message.from_system,
        is_unattended=message.is_unattended,
        model=message.model,
        thinking=message.thinking,
        timeout_seconds=message.timeout_seconds,
    )


def not_connected(message: str) -> RpcError:
    """Return the error for a request that was never sent."""
    return RpcError(message, code="UNAVAILABLE", details={"code": "NOT_CONNECTED"})


def link_lost(message: str) -> RpcError:
    """Return the error for a request that may or may not have been carried out."""
    return RpcError(message, code="UNAVAILABLE", details={"code": "LINK_LOST"})


def is_connection_error(error: RpcError) -> bool:
    return error.details.get("code") in ("NOT_CONNECTED", "LINK_LOST")
