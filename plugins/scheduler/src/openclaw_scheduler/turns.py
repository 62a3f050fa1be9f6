"""One run of a job, as a turn of its agent. Every step may be repeated after a crash."""

import logging

from openclaw import CONVERSATIONS, MESSAGING, ClawError, Inbound, Outcome
from openclaw_commons.database import StorageError
from openclaw_commons.text import abridge
from openclaw_router.api import submit
from openclaw_scheduler.chats import owner_chat
from openclaw_scheduler.durations import DAY, MINUTE
from openclaw_scheduler.jobs import Job
from openclaw_scheduler.manager import JobManager
from openclaw_scheduler.schedules import next_due, show_moment

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 3600
LATE_MS = 5 * MINUTE


async def run_turn(manager: JobManager, job: Job) -> Outcome:
    conversations, run_id = manager.host.services[CONVERSATIONS], job.state.running_id
    assert run_id
    try:
        while not (outcome := await conversations.wait(job.caller, run_id)):
            message = await _message(manager, job, run_id)
            # A one-off keeps its session, so that a second attempt sees what the first one did.
            if job.session_target == "isolated" and not job.is_one_off:
                assert message.session_key
                await conversations.delete(job.caller, message.session_key, transcript=True)
            await submit(manager.host, message)
    except StorageError:
        raise
    except ClawError as error:
        return Outcome(run_id=run_id, session_key="", status="error", error=str(error))
    return outcome


async def send_failure_alert(manager: JobManager, job: Job, outcome: Outcome) -> None:
    """Alert once in a streak of failures. A one-off's prompt is quoted: it may be a reminder."""
    state, alert, host = job.state, job.failure_alert, manager.host
    threshold = alert.after if alert else 2 if job.is_one_off else 1
    if outcome.is_refused:  # Whatever refused it has told the owner why.
        was_alerted = state.consecutive_skipped or state.consecutive_errors >= threshold
        should_alert = job.is_one_off and not was_alerted
    else:
        should_alert = outcome.status == "error" and state.consecutive_errors + 1 == threshold
    if alert is False or not should_alert:
        return
    try:
        is_for_creator = _was_asked_in_chat(job) and await _creator_keeps_rights(manager, job)
        is_for_guest = is_for_creator and job.caller.is_guest
        cause = "the reason is in the owner's log" if is_for_guest else outcome.error
        text = f'The scheduled job "{job.name}" could not run: {cause}'
        if job.is_one_off:
            text += f"\n\nIt will be tried again. It says: {abridge(job.payload.prompt, 1000)}"
        to = job.origin if is_for_creator else await owner_chat(host, manager.agent_of(job))
        if to:
            day = (state.running_at_ms or 0) // DAY
            await host.services[MESSAGING].send(to, text, key=f"cron-failed:{job.id}:{day}")
    except ClawError as error:
        log.warning("nobody could be told that job %s failed: %s", job.id, error)


async def _message(manager: JobManager, job: Job, run_id: str) -> Inbound:
    if not await _creator_keeps_rights(manager, job):
        raise ClawError(f"{job.caller.user_id} no longer has the rights with which it was made")
    conversations, payload = manager.host.services[CONVERSATIONS], job.payload
    return Inbound(
        id=run_id,
        caller=job.caller,
        text=payload.prompt,
        context=_context(manager, job),
        session_key=conversations.full_key(job.session_name(job.id), job.agent_id),
        reply_to=await manager.destination(job, job.origin),
        from_system=True,
        is_unattended=True,
        tools=payload.tools_allow,
        model=payload.model or None,
        thinking=payload.thinking,
        timeout_seconds=payload.timeout_seconds or TIMEOUT_SECONDS,
    )


def _context(manager: JobManager, job: Job) -> str:
    zone, now = manager.zone(job.agent_id), manager.host.clock.now_ms()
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
    """Whether `origin` is the creator's own chat: a client's run may deliver to any chat."""
    return job.origin is not None and job.origin.channel == job.caller.source_channel


async def _creator_keeps_rights(manager: JobManager, job: Job) -> bool:
    if not (job.origin and _was_asked_in_chat(job)):
        return True
    messaging = manager.host.services[MESSAGING]
    return await messaging.keeps_rights(job.caller, job.origin, manager.agent_of(job))
