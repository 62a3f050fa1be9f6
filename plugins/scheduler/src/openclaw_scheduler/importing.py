"""Imports jobs that upstream made."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from openclaw import ClawError, Paths, Value
from openclaw_scheduler.chats import OWNER
from openclaw_scheduler.jobs import Job, validated
from openclaw_scheduler.schedules import Every
from openclaw_scheduler.store import check_job_limit, open_store, path_of


class Imported(Value):
    """What became of one job in `import_jobs`."""

    id: str
    name: str
    status: Literal["added", "exists", "refused"]
    """`exists` also holds for a job that was imported before, and has ended or been removed."""
    reason: str = ""
    """Why it was refused."""


async def import_jobs(
    paths: Paths, jobs: Iterable[Mapping[str, Any]], *, dry_run: bool = False
) -> list[Imported]:
    """Add jobs in upstream's shape, as the owner's, and say what became of each. Needs no gateway.

    An id is taken only once. A recurring job first runs at its next time after the gateway starts.
    Pass a job's `state` if there is one, so that a one-off that has run does not run again.
    With `dry_run` the answer is the same, and nothing is written.
    """
    given, results = list(jobs), []

    def choose(used_ids: set[str], job_count: int) -> list[Job]:
        new: list[Job] = []
        for data in given:
            id = str(data.get("id") or data.get("jobId") or "")
            result = Imported(id=id, name=str(data.get("name") or id), status="exists")
            try:
                if id not in used_ids:
                    job = _job(id, data)
                    check_job_limit(job_count + len(new))
                    new.append(job)
                    used_ids.add(id)
                    result = result.replace(status="added")
            except ClawError as error:
                result = result.replace(status="refused", reason=str(error))
            results.append(result)
        return [] if dry_run else new

    if dry_run and not await asyncio.to_thread(path_of(paths).exists):
        choose(set(), 0)
    else:
        await asyncio.to_thread(paths.create)
        async with open_store(paths) as store:
            await store.add_imported(choose)
    return results


def _job(id: str, data: Mapping[str, Any]) -> Job:
    fields = {key: value for key, value in data.items() if value is not None}
    job = validated(Job, fields | {"id": id, "caller": OWNER, "origin": None, "state": {}})
    state = data["state"] if isinstance(data.get("state"), Mapping) else {}
    if job.is_one_off and "ok" in (state.get("lastRunStatus"), state.get("lastStatus")):
        job = job.replace(enabled=False)
    if isinstance(job.schedule, Every) and job.schedule.anchor_ms is None:
        job = job.replace(schedule=job.schedule.replace(anchor_ms=job.created_at_ms))
    return job.replace(name=job.title)
