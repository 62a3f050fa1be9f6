"""One run of a job, as a turn of its agent. Every step may be repeated after a crash."""

from __future__ import annotations

import logging

from openclaw import CONVERSATIONS, MESSAGING, ClawError, Inbound, Outcome
from openclaw_commons.database import StorageError
from openclaw_commons.text import abridge
from openclaw_router.api import submit
from openclaw_scheduler.chats import owner_chat
from openclaw_scheduler.durations import DAY, MINUTE
from openclaw_scheduler.jobs import Job
from openclaw_scheduler.planner import Planner
from openclaw_scheduler.schedules import next_due, show_moment

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 3600
LATE_MS = 5 * MINUTE


async def take_turn(planner: Planner, job: Job) -> Outcome:
    conversations, run_id = planner.host.services[CONVERSATIONS], job.state.running_id
    assert run_id
    try:
        while not (outcome := await conversations.wait(job.caller, run_id)):
            message = await _message(planner, job, run_id)
            # A one-off keeps its session, so that a second attempt sees what the first one did.
            if job.session_target == "isolated" and not job.is_one_off:
                assert message.session_key
                await conversations.delete(job.caller, message.session_key, transcript=True)
            await submit(planner.host, message)
    except StorageError:
        raise
    except ClawError as error:
        return Outcome(run_id=run_id, session_key="", status="error", error=str(error))
    return outcome


async def tell_of_trouble(planner: Planner, job: Job, outcome: Outcome) -> None:
    """Speak up once in a streak of failures. A one-off's words go along: it may be a reminder."""
    state, alert, host = job.state, job.failure_alert, planner.host
    wanted = alert.after if alert else 2 if job.is_one_off else 1
    if outcome.is_refused:  # Whatever refused it has told the owner why.
        was_told = state.consecutive_skipped or state.consecutive_errors >= wanted
        is_news = job.is_one_off and not was_told
    else:
        is_news = outcome.status == "error" and state.consecutive_errors + 1 == wanted
    if alert is False or not is_news:
        return
    try:
        is_for_maker = _was_asked_in_chat(job) and await _maker_keeps_rights(planner, job)
        is_for_guest = is_for_maker and job.caller.is_guest
        cause = "the reason is in the owner's log" if is_for_guest else outcome.error
        text = f'The scheduled job "{job.name}" could not run: {cause}'
        if job.is_one_off:
            text += f"\n\nIt will be tried again. It says: {abridge(job.payload.words, 1000)}"
        to = job.origin if is_for_maker else await owner_chat(host, planner.agent_of(job))
        if to:
            day = (state.running_at_ms or 0) // DAY
            await host.services[MESSAGING].send(to, text, key=f"cron-failed:{job.id}:{day}")
    except ClawError as error:
        log.warning("nobody could be told that job %s failed: %s", job.id, error)


async def _message(planner: Planner, job: Job, run_id: str) -> Inbound:
    if not await _maker_keeps_rights(planner, job):
        raise ClawError(f"{job.caller.user_id} no longer has the rights with which it was made")
    conversations, payload = planner.host.services[CONVERSATIONS], job.payload
    return Inbound(
        id=run_id,
        caller=job.caller,
        text=payload.words,
        context=_context(planner, job),
        session_key=conversations.full_key(job.session_name(job.id), job.agent_id),
        reply_to=await planner.destination(job, job.origin),
        from_system=True,
        is_unattended=True,
        tools=payload.tools_allow,
        model=payload.model or None,
        thinking=payload.thinking,
        timeout_seconds=payload.timeout_seconds or TIMEOUT_SECONDS,
    )


def _context(planner: Planner, job: Job) -> str:
    zone, now = planner.zone(job.agent_id), planner.host.clock.now_ms()
    lines = [
        f'This is the scheduled job "{job.name}" (id {job.id}), which is due now. Do what it says, '
        "or if it is a reminder, give it. Your reply goes to the user; NO_REPLY sends nothing."
    ]
    due = next_due(job.schedule, now, zone) if job.is_one_off else job.state.running_due_at_ms
    if due is not None and now - due > LATE_MS:
        lines.append(f"It is late: it was due on {show_moment(due, zone)}.")
    if job.is_one_off and (job.state.consecutive_errors or job.state.consecutive_skipped):
        lines.append("An earlier attempt failed. Do not repeat any step that it completed.")
    return " ".join(lines)


def _was_asked_in_chat(job: Job) -> bool:
    """A client's run may have been delivering to somebody else's chat."""
    return job.origin is not None and job.origin.channel == job.caller.source_channel


async def _maker_keeps_rights(planner: Planner, job: Job) -> bool:
    if not (job.origin and _was_asked_in_chat(job)):
        return True
    messaging = planner.host.services[MESSAGING]
    return await messaging.keeps_rights(job.caller, job.origin, planner.agent_of(job))
