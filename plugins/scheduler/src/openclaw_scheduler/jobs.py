"""A job and the record of a run, in upstream's shapes. They are stored as they are sent."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar
from uuid import uuid4

from pydantic import ConfigDict, Field, StringConstraints, ValidationError, field_validator

from openclaw import Address, Caller, ClawError, ThinkingLevel, Value, explain_invalid
from openclaw_commons.roster import AgentId
from openclaw_commons.text import one_line
from openclaw_scheduler.schedules import At, Moment, Schedule

M = TypeVar("M", bound=Value)

PromptText = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=50_000)
]
Label = Annotated[str, StringConstraints(strip_whitespace=True, max_length=512)]
RunStatus = Literal["ok", "error", "skipped"]


class Payload(Value):
    """What the agent is told: `message` for an `agentTurn`, `text` for a `systemEvent`."""

    kind: Literal["agentTurn", "systemEvent"] = "agentTurn"
    message: PromptText | None = None
    text: PromptText | None = None
    model: Label | None = None
    thinking: ThinkingLevel | None = None
    timeout_seconds: float | None = Field(default=None, ge=0, le=1e7)
    tools_allow: tuple[Label, ...] | None = Field(default=None, max_length=500)

    @property
    def prompt(self) -> str:
        first, second = self.message, self.text
        return (first or second if self.kind == "agentTurn" else second or first) or ""


class JobDelivery(Value):
    """Where a job's reply is sent."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    mode: Literal["announce", "none"] = "announce"
    channel: Label | None = None
    to: Label | None = None
    account_id: Label | None = None
    thread_id: Label | None = None

    @field_validator("mode", mode="before")
    @classmethod
    def _no_webhook(cls, mode: object) -> object:
        if mode == "webhook":
            raise ValueError("results go to chats, and not to webhooks; use announce or none")
        return mode

    @property
    def named_channel(self) -> str | None:
        return None if self.channel == "last" else self.channel


class FailureAlert(Value):
    """After how many failures in a row somebody is told."""

    after: int = Field(default=1, ge=1)


class JobSpec(Value):
    """The fields of a job that its creator chooses."""

    name: Label = ""
    description: str | None = Field(default=None, max_length=5000)
    agent_id: AgentId | None = None
    enabled: bool = True
    delete_after_run: bool | None = None
    """Whether a one-off goes once it has succeeded, as it does by default."""
    schedule: Schedule
    session_target: str = Field(
        default="isolated", pattern=r"^(main|isolated|current|session:.+)$", max_length=512
    )
    session_key: Label | None = None
    """The conversation that asked, which `current` means."""
    wake_mode: Literal["now", "next-heartbeat"] = "now"
    """Kept for upstream's clients. Every job runs when it is due."""
    payload: Payload
    delivery: JobDelivery = Field(default_factory=JobDelivery)
    failure_alert: FailureAlert | Literal[False] | None = None

    @field_validator("payload")
    @classmethod
    def _has_prompt(cls, payload: Payload) -> Payload:
        if not payload.prompt:
            raise ValueError("give the message that the agent is to act on")
        return payload

    @property
    def is_one_off(self) -> bool:
        return isinstance(self.schedule, At)

    @property
    def title(self) -> str:
        return self.name or one_line(self.payload.prompt, 40)

    def session_name(self, id: str) -> str | None:
        """Return the key of the session that it runs in. None is the agent's main one."""
        usual = {"main": None, "isolated": f"cron:{id}", "current": self.session_key}
        return usual.get(self.session_target, self.session_target.removeprefix("session:"))


class JobState(Value):
    """A job's next run, its current one and its last one."""

    next_run_at_ms: int | None = None
    planned_at_ms: int | None = None
    """When the next run was worked out. None while that is still to do."""
    planned_in_zone: str | None = None
    running_at_ms: int | None = None
    running_id: str | None = None
    running_due_at_ms: int | None = None
    """None for an extra run that somebody asked for."""
    last_run_at_ms: int | None = None
    last_run_status: RunStatus | None = None
    last_status: RunStatus | None = None
    """The same, under the name that upstream's older CLI reads."""
    last_error: str | None = None
    last_duration_ms: int | None = None
    consecutive_errors: int = 0
    consecutive_skipped: int = 0


class Job(JobSpec):
    """A stored job."""

    id: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.:-]{0,127}$")
    created_at_ms: Moment = 0
    updated_at_ms: Moment = 0
    caller: Caller
    """Who made it, and so whose rights it runs with."""
    origin: Address | None = None
    """The chat in which it was asked for."""
    state: JobState = Field(default_factory=JobState)

    def with_state(self, **changes: Any) -> Job:
        return self.model_copy(update={"state": self.state.replace(**changes)})

    def is_due(self, now: int) -> bool:
        return self.state.next_run_at_ms is not None and self.state.next_run_at_ms <= now

    def started(self, now: int) -> Job:
        """Mark a run as started. Its id comes from the due time, so the inbox runs it once."""
        due = self.state.next_run_at_ms if self.is_due(now) else None
        name = f"now-{uuid4().hex[:8]}" if due is None else due
        return self.with_state(
            running_id=f"cron:{self.id}:{name}", running_at_ms=now, running_due_at_ms=due
        )


class RunEntry(Value):
    """A finished run, in a job's history."""

    ts: int
    action: Literal["finished"] = "finished"
    job_id: str
    job_name: str
    run_id: str
    status: RunStatus
    error: str | None = None
    summary: str | None = None
    run_at_ms: int
    duration_ms: int
    session_key: str | None = None
    session_id: str | None = None
    provider: str | None = None
    model: str | None = None
    usage: dict[str, int] | None = None


def validated(model: type[M], data: Mapping[str, Any]) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise ClawError(explain_invalid(error).replace("Value error, ", "")) from None


def patched(spec: JobSpec, patch: Mapping[str, Any]) -> JobSpec:
    """Apply a patch. `payload` and `delivery` change key by key, and null resets a key."""
    data = spec.to_json()
    for key, value in patch.items():
        if key in ("payload", "delivery") and isinstance(value, Mapping):
            data[key] = {k: v for k, v in (data[key] | dict(value)).items() if v is not None}
            for given, other in (("message", "text"), ("text", "message")):
                if value.get(given):
                    data[key].pop(other, None)
        elif key == "schedule" and isinstance(value, Mapping) and value.get("kind") == "cron":
            data[key] = {"tz": data[key].get("tz"), **value}  # A new time stays in the old zone.
        else:
            data[key] = value
    return validated(JobSpec, {key: value for key, value in data.items() if value is not None})
