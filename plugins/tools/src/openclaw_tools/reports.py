"""Tell a session how its background job ended, also after a restart."""

from __future__ import annotations

import logging
from collections.abc import Container

from openclaw import ClawError, Host, Inbound
from openclaw_router.api import submit
from openclaw_tools.job import ExecJob
from openclaw_tools.store import JobReportStore

log = logging.getLogger(__name__)

RETRY_SECONDS = (1, 10, 60, 600)


class JobReports:
    """Stores and delivers the message that each background job owes its session."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._store = JobReportStore(host.paths.data / "jobs.sqlite")

    async def save(self, job: ExecJob, text: str) -> Inbound:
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
        await self._store.save(job.id, message)
        return message

    async def delete(self, job_id: str) -> None:
        await self._store.delete(job_id)

    async def deliver(self, job_id: str, message: Inbound) -> None:
        """Submit a report, with retries. Its id makes a second delivery harmless."""
        for delay in (0, *RETRY_SECONDS):
            if delay:
                await self._host.clock.sleep(delay)
            try:
                await submit(self._host, message)
            except ClawError as error:
                log.warning("the result of job %s was not accepted: %s", job_id, error)
            else:
                break
        else:
            log.error("the result of job %s is given up", job_id)
        await self.delete(job_id)

    async def deliver_leftovers(self, current: Container[str]) -> None:
        """Deliver the reports of an earlier run of the gateway."""
        for job_id, message in (await self._store.load()).items():
            if job_id not in current:
                self._host.tasks.spawn(f"report of job {job_id}", self.deliver(job_id, message))

    async def aclose(self) -> None:
        await self._store.aclose()
