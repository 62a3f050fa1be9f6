"""Tell a session how its background job ended, also after a restart."""

import logging

from openclaw import ClawError, Host, Inbound
from openclaw_router.api import submit
from openclaw_tools.job import ExecJob
from openclaw_tools.store import JobReportStore

log = logging.getLogger(__name__)

RETRY_SECONDS = (1, 10, 60, 600)


async def save_report(store: JobReportStore, job: ExecJob, text: str) -> Inbound:
    """Store the report that the next start sends if the gateway gets no further than this."""
    message = Inbound(
        id=f"job:{job.id}",
        caller=job.run.caller,
        agent_id=job.run.agent_id,
        session_key=job.run.session_key,
        reply_to=job.run.reply_to,
        from_system=True,
        is_unattended=job.run.is_unattended,
        tools=job.run.tools,
        text=text,
    )
    await store.save(job.id, message)
    return message


async def deliver_report(host: Host, store: JobReportStore, job_id: str, message: Inbound) -> None:
    """Submit a report, with retries. Its id makes a second delivery harmless."""
    for delay in (0, *RETRY_SECONDS):
        if delay:
            await host.clock.sleep(delay)
        try:
            await submit(host, message)
        except ClawError as error:
            log.warning("the result of job %s was not accepted: %s", job_id, error)
        else:
            break
    else:
        log.error("the result of job %s is given up", job_id)
    await store.delete(job_id)
