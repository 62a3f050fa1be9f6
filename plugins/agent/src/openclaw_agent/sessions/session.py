"""A session's record: who may use it, and when it expires."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, Self
from uuid import uuid4

from openclaw import Address, Caller, Inbound, SessionInfo, Usage
from openclaw_agent.profiles import agent_of
from openclaw_agent.settings import SessionRules

DEFAULT_IDLE_MINUTES = 60
UNKNOWN_GUEST = ""
"""The user of a guest's session that was rebuilt from a transcript which does not name them."""


class SessionRecord(SessionInfo):
    """A session's row in the index: its public info, and what only the agent needs."""

    is_guest: bool
    interacted_at: int = 0
    """When a person last spoke."""
    has_begun: bool = False
    reports_in_a_row: int = 0
    report_to: Address | None = None
    """For a sub-agent, the chat that asked for the work."""

    @classmethod
    def create(cls, key: str, caller: Caller, now: int) -> Self:
        return cls(
            key=key,
            session_id=str(uuid4()),
            agent_id=agent_of(key),
            user_id=caller.user_id,
            source_channel=caller.source_channel,
            is_local_initiated=not caller.hops,
            kind="group" if caller.in_group else "direct",
            is_guest=caller.is_guest,
            started_at=now,
            updated_at=now,
        )

    def renewed(self, now: int) -> Self:
        """Return the same key and options with an empty conversation."""
        return self.replace(
            session_id=str(uuid4()),
            title="",
            started_at=now,
            updated_at=now,
            interacted_at=0,
            has_begun=False,
            usage=Usage(),
            context_tokens=0,
        )

    def info(self, active_run_id: str | None = None) -> SessionInfo:
        return SessionInfo(**{**vars(self), "active_run_id": active_run_id})

    def is_participant(self, caller: Caller) -> bool:
        """Whether the caller speaks here. The channel vouches that a group's key is theirs."""
        if self.user_id == UNKNOWN_GUEST and self.key.split(":")[2] == "remote":
            return caller.is_remote_session  # On a node: the rest of the key is their secret.
        if caller.in_group:
            return self.kind == "group" and self.source_channel == caller.source_channel
        return self.kind == "direct" and self.user_id == caller.user_id

    def is_from_unknown_guest(self, message: Inbound) -> bool:
        """Whether this tells whose it is. A channel gives each person and group their own key."""
        caller = message.caller
        remote = ["remote"] if caller.is_remote_session else []
        return (
            self.user_id == UNKNOWN_GUEST
            and caller.is_guest
            and not message.from_system  # A tool or a job can name any key.
            and caller.in_group == (self.kind == "group")
            and self.key.split(":")[2] in (caller.source_channel, "direct", *remote)
        )

    def lasting_fields(self) -> dict[str, Any]:
        """Return what cannot be worked out from its messages."""
        figures = {"usage", "context_tokens", "provider", "model", "reports_in_a_row"}
        return self.model_dump(exclude={*figures, "updated_at", "interacted_at"})

    def is_visible_to(self, caller: Caller) -> bool:
        return not caller.is_guest or (self.is_guest and self.is_participant(caller))

    def expiry(
        self, rules: SessionRules, now: int, local_time: Callable[[int], datetime]
    ) -> str | None:
        """Return `daily` or `idle` if the next message should begin afresh."""
        if not self.has_begun or self.spawned_by:
            return None
        in_thread = ":thread:" in self.key or ":topic:" in self.key
        rule = (
            rules.reset_by_channel.get(self.source_channel)
            or rules.reset_by_type.get("thread" if in_thread else self.kind)
            or rules.reset
        )
        if rule.mode == "off":
            return None
        if rule.mode == "daily":
            # The start is the later of the two only if the clock was ahead then.
            start = min(self.started_at, self.interacted_at or self.started_at)
            began, today = (
                (local_time(moment).replace(tzinfo=None) - timedelta(hours=rule.at_hour)).date()
                for moment in (start, now)
            )
            if today > began:
                return "daily"
        minutes = rule.idle_minutes or (DEFAULT_IDLE_MINUTES if rule.mode == "idle" else None)
        quiet_ms = now - (self.interacted_at or self.started_at)
        return "idle" if minutes and quiet_ms > minutes * 60_000 else None
