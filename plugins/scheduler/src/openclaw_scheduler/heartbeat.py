"""A periodic turn for each agent whose HEARTBEAT.md has tasks.

It keeps no state of its own: the heartbeat's session says when the last one began.
"""

import asyncio
import logging
import re
from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256
from math import inf
from zoneinfo import ZoneInfo

from openclaw import (
    CONVERSATIONS,
    MESSAGING,
    Address,
    ClawError,
    Finding,
    Host,
    Inbound,
    Message,
    Outcome,
    Run,
)
from openclaw_commons.cron import WallClockTimer
from openclaw_commons.per_agent import user_zone
from openclaw_commons.roster import AgentHome, Roster
from openclaw_router.api import submit
from openclaw_scheduler.chats import OWNER, owner_chat
from openclaw_scheduler.checklist import NAME, read_tasks
from openclaw_scheduler.durations import DAY, MINUTE, parse_duration
from openclaw_scheduler.settings import HeartbeatOptions, SchedulerSettings

log = logging.getLogger(__name__)

ACK = "HEARTBEAT_OK"
PROMPT = (
    f"Work through the checklist below, which is {NAME}. Your reply is sent to the user, so give "
    f"only what needs their attention. If nothing does, reply with exactly {ACK}."
)
_CALLER = OWNER.model_copy(update={"source_channel": "heartbeat"})
_ACK_AT_AN_END = re.compile(rf"\A\W*{ACK}\W*|{ACK}\W*\Z")


class HeartbeatLoop:
    """Submits each agent's heartbeat turn when it is due."""

    def __init__(self, host: Host) -> None:
        self.timer = WallClockTimer(host.clock)
        self._host = host
        self._last_errors: dict[str, str] = {}

    async def run(self) -> None:
        await self._host.ready.wait()
        enabled = _enabled_heartbeats(self._host)
        # Wait first, so as not to slow the start, and so that channels can connect.
        first = min([MINUTE, *(parse_duration(options.every) for options in enabled.values())])
        await self.timer.sleep_until(self._host.clock.now_ms() + first)
        await self.timer.run(self._beat_all_due)

    async def _beat_all_due(self) -> float:
        homes = self._host.config.get(Roster).homes(self._host.paths)
        enabled = _enabled_heartbeats(self._host).items()
        dues = [await self._beat_if_due(homes[id], options) for id, options in enabled]
        return min(dues, default=inf)

    async def _beat_if_due(self, home: AgentHome, options: HeartbeatOptions) -> int:
        """Beat if it is time, and return when to look again at the latest."""
        now, every = self._host.clock.now_ms(), parse_duration(options.every)
        try:
            is_active = _is_active(self._host, home.id, options)
            if is_active and (tasks := await asyncio.to_thread(read_tasks, home.workspace)):
                last = await self._host.services[CONVERSATIONS].session(
                    _CALLER, _session_key(home.id)
                )
                if last and abs(now - last.started_at) < every:  # The clock may have been set back.
                    return last.started_at + every
                if not (last and last.active_run_id):
                    await self._beat(home, options, tasks, now)
            self._last_errors.pop(home.id, None)
        except ClawError as error:
            if self._last_errors.get(home.id) != str(error):
                log.warning("agent %s has no heartbeat: %s", home.id, error)
            self._last_errors[home.id] = str(error)
        return now + every

    async def _beat(self, home: AgentHome, options: HeartbeatOptions, tasks: str, now: int) -> None:
        conversations = self._host.services[CONVERSATIONS]
        await conversations.delete(_CALLER, _session_key(home.id), transcript=True)
        message = Inbound(
            id=f"heartbeat:{home.id}:{now}",
            caller=_CALLER,
            text=f"{options.prompt or PROMPT}\n\n{tasks}",
            context="This is a heartbeat from the gateway, not a message from the user.",
            session_key=_session_key(home.id),
            from_system=True,
            is_unattended=True,
            tools=options.tools_allow,
            model=options.model,
            timeout_seconds=options.timeout_seconds,
        )
        await submit(self._host, message)


def report_heartbeat(host: Host, run: Run, outcome: Outcome, messages: Sequence[Message]) -> None:
    """Send a heartbeat's alert, if any. Only the raw messages still show an acknowledgement."""
    options = _enabled_heartbeats(host).get(run.agent_id)
    if run.session_key != _session_key(run.agent_id) or options is None or outcome.is_refused:
        return
    text = f"The heartbeat failed: {outcome.error}" if outcome.error else ""
    if outcome.status == "ok" and outcome.texts:
        text = _alert_text(messages[-1].text, outcome.texts[-1], options.ack_max_chars)
    if text and options.target != "none":
        # The same text is sent once a day, however many heartbeats produce it.
        digest = "failed" if outcome.error else sha256(text.encode(errors="replace")).hexdigest()
        key = f"heartbeat:{run.agent_id}:{outcome.ended_at // DAY}:{digest}"
        host.tasks.spawn("heartbeat alert", _send_alert(host, run, options, text, key))


async def check_heartbeats(host: Host) -> Sequence[Finding]:
    enabled = _enabled_heartbeats(host)
    findings = []
    for home in host.config.get(Roster).homes(host.paths).values():
        try:
            has_tasks = bool(await asyncio.to_thread(read_tasks, home.workspace))
        except ClawError as error:
            findings.append(Finding("warning", f"agent {home.id} has no heartbeat", str(error)))
            continue
        if has_tasks:
            pace = f"every {enabled[home.id].every}" if home.id in enabled else "off"
            findings.append(
                Finding("ok", f"agent {home.id} has tasks, and its heartbeat is {pace}")
            )
    return findings or [Finding("ok", f"no {NAME} has a task, so it costs nothing")]


def heartbeat_intervals(host: Host) -> dict[str, tuple[str, int]]:
    enabled = _enabled_heartbeats(host).items()
    return {id: (options.every, parse_duration(options.every)) for id, options in enabled}


def _alert_text(raw: str, shown: str, ack_max_chars: int) -> str:
    text = _ACK_AT_AN_END.sub("", shown).strip()
    is_ack = _ACK_AT_AN_END.search(raw) or _ACK_AT_AN_END.search(shown)
    return "" if is_ack and len(text) <= ack_max_chars else text


async def _send_alert(host: Host, run: Run, options: HeartbeatOptions, text: str, key: str) -> None:
    agent_id, account_id = run.agent_id, options.account_id
    channel = None if options.target in ("last", "owner") else options.target
    try:
        to: Address | None
        if options.to:
            to = await host.services[MESSAGING].address(options.to, channel, account_id, None)
        else:
            to = await owner_chat(host, agent_id, channel, account_id)
        if to is None:
            raise ClawError(f"no owner has a chat; it is in the session {_session_key(agent_id)}")
        await host.services[MESSAGING].send(to, text, key=key, run_id=run.id)
    except ClawError as error:
        log.warning("what the heartbeat found was not sent: %s", error)


def _enabled_heartbeats(host: Host) -> dict[str, HeartbeatOptions]:
    default_agent = host.config.get(Roster).home(host.paths).id
    chosen = host.config.get(SchedulerSettings).heartbeats(default_agent)
    return {id: options for id, options in chosen.items() if parse_duration(options.every)}


def _is_active(host: Host, agent_id: str, options: HeartbeatOptions) -> bool:
    if not (hours := options.active_hours):
        return True
    if hours.timezone == "user":
        zone = user_zone(host.config, agent_id)
    else:
        zone = None if hours.timezone == "local" else ZoneInfo(hours.timezone)
    now = f"{datetime.fromtimestamp(host.clock.now(), zone):%H:%M}"
    if hours.start <= hours.end:
        return hours.start <= now < hours.end
    return not hours.end <= now < hours.start


def _session_key(agent_id: str) -> str:
    return f"agent:{agent_id}:heartbeat"
