"""A turn now and then for an agent whose HEARTBEAT.md has tasks.

It keeps no state of its own: the heartbeat's session says when the last one began.
"""

from __future__ import annotations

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


class Heartbeat:
    def __init__(self, host: Host) -> None:
        self.timer = WallClockTimer(host.clock)
        self._host = host
        self._problems: dict[str, str] = {}

    async def run(self) -> None:
        await self._host.ready.wait()
        beating = _beating(self._host)
        # A start is left in peace, and channels get time to connect.
        first = min([MINUTE, *(parse_duration(options.every) for _, options in beating)])
        await self.timer.sleep_until(self._host.clock.now_ms() + first)
        while True:
            dues = [await self._tend(home, options) for home, options in _beating(self._host)]
            await self.timer.sleep_until(min(dues, default=inf))

    async def _tend(self, home: AgentHome, options: HeartbeatOptions) -> int:
        """Beat if it is time, and return when to look again at the latest."""
        now, every = self._host.clock.now_ms(), parse_duration(options.every)
        try:
            is_active = _is_active(self._host, home.id, options)
            if is_active and (tasks := await asyncio.to_thread(read_tasks, home.workspace)):
                last = await self._host.services[CONVERSATIONS].session(_CALLER, _key(home.id))
                if last and abs(now - last.started_at) < every:  # The clock may have been set back.
                    return last.started_at + every
                if not (last and last.active_run_id):
                    await self._beat(home, options, tasks, now)
            self._problems.pop(home.id, None)
        except ClawError as error:
            if self._problems.get(home.id) != str(error):
                log.warning("agent %s has no heartbeat: %s", home.id, error)
            self._problems[home.id] = str(error)
        return now + every

    async def _beat(self, home: AgentHome, options: HeartbeatOptions, tasks: str, now: int) -> None:
        conversations = self._host.services[CONVERSATIONS]
        await conversations.delete(_CALLER, _key(home.id), transcript=True)
        message = Inbound(
            id=f"heartbeat:{home.id}:{now}",
            caller=_CALLER,
            text=f"{options.prompt or PROMPT}\n\n{tasks}",
            context="This is a heartbeat from the gateway, not a message from the user.",
            session_key=_key(home.id),
            from_system=True,
            is_unattended=True,
            tools=options.tools_allow,
            model=options.model,
            timeout_seconds=options.timeout_seconds,
        )
        await submit(self._host, message)


async def report(host: Host, run: Run, outcome: Outcome, messages: Sequence[Message]) -> None:
    """Pass on what a heartbeat found. Only the raw messages still show an acknowledgement."""
    options = next((each for home, each in _beating(host) if home.id == run.agent_id), None)
    if run.session_key != _key(run.agent_id) or options is None or outcome.is_refused:
        return
    text = f"The heartbeat failed: {outcome.error}" if outcome.error else ""
    if outcome.status == "ok" and outcome.texts:
        text = _alert(messages[-1].text, outcome.texts[-1], options.ack_max_chars)
    if text and options.target != "none":
        # The same words are sent once a day, however many heartbeats come up with them.
        gist = "failed" if outcome.error else sha256(text.encode(errors="replace")).hexdigest()
        key = f"heartbeat:{run.agent_id}:{outcome.ended_at // DAY}:{gist}"
        host.tasks.spawn("heartbeat alert", _send(host, run, options, text, key))


async def check(host: Host) -> Sequence[Finding]:
    beating = {home.id: options for home, options in _beating(host)}
    findings = []
    for home in host.config.get(Roster).homes(host.paths).values():
        try:
            has_tasks = bool(await asyncio.to_thread(read_tasks, home.workspace))
        except ClawError as error:
            findings.append(Finding("warning", f"agent {home.id} has no heartbeat", str(error)))
            continue
        if has_tasks:
            pace = f"every {beating[home.id].every}" if home.id in beating else "off"
            findings.append(
                Finding("ok", f"agent {home.id} has tasks, and its heartbeat is {pace}")
            )
    return findings or [Finding("ok", f"no {NAME} has a task, so it costs nothing")]


def intervals(host: Host) -> dict[str, tuple[str, int]]:
    return {home.id: (each.every, parse_duration(each.every)) for home, each in _beating(host)}


def _alert(raw: str, shown: str, ack_max_chars: int) -> str:
    text = _ACK_AT_AN_END.sub("", shown).strip()
    is_ack = _ACK_AT_AN_END.search(raw) or _ACK_AT_AN_END.search(shown)
    return "" if is_ack and len(text) <= ack_max_chars else text


async def _send(host: Host, run: Run, options: HeartbeatOptions, text: str, key: str) -> None:
    agent_id = run.agent_id
    channel = None if options.target in ("last", "owner") else options.target
    try:
        to: Address | None
        if options.to:
            to = await host.services[MESSAGING].address(
                options.to, channel, options.account_id, None
            )
        else:
            to = await owner_chat(host, agent_id, channel, options.account_id)
        if to is None:
            raise ClawError(f"no owner has a chat; it is in the session {_key(agent_id)}")
        await host.services[MESSAGING].send(to, text, key=key, run_id=run.id)
    except ClawError as error:
        log.warning("what the heartbeat found was not sent: %s", error)


def _beating(host: Host) -> list[tuple[AgentHome, HeartbeatOptions]]:
    homes = host.config.get(Roster).homes(host.paths)
    default = next(home for home in homes.values() if home.is_default)
    chosen = host.config.get(SchedulerSettings).heartbeats(default.id)
    return [(homes[id], options) for id, options in chosen.items() if parse_duration(options.every)]


def _is_active(host: Host, agent_id: str, options: HeartbeatOptions) -> bool:
    if not (hours := options.active_hours):
        return True
    named = {"user": host.config.get(SchedulerSettings).zone_of(agent_id), "local": None}
    zone = named.get(hours.timezone, hours.timezone)
    now = f"{datetime.fromtimestamp(host.clock.now(), ZoneInfo(zone) if zone else None):%H:%M}"
    if hours.start <= hours.end:
        return hours.start <= now < hours.end
    return not hours.end <= now < hours.start


def _key(agent_id: str) -> str:
    return f"agent:{agent_id}:heartbeat"
