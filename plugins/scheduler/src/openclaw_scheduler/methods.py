"""Upstream's `cron.*` methods."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Any, Literal, TypeVar

from pydantic import AliasChoices, Field, SerializerFunctionWrapHandler, model_serializer

from openclaw import MethodCall, Value
from openclaw_commons.roster import AgentId
from openclaw_scheduler.jobs import Job, JobSpec, RunEntry, RunStatus
from openclaw_scheduler.manager import JobManager, NotStarted
from openclaw_scheduler.service import SCHEDULER
from openclaw_scheduler.store import path_of

T = TypeVar("T")

_ID = AliasChoices("id", "jobId")
_ORDERS: dict[str, Callable[[Job], Any]] = {
    "nextRunAtMs": lambda job: (job.state.next_run_at_ms is None, job.state.next_run_at_ms),
    "updatedAtMs": lambda job: job.updated_at_ms,
    "name": lambda job: job.name.casefold(),
}


class CronStatusParams(Value):
    agent_id: AgentId | None = None
    """Whose time zone to name."""


class CronStatus(Value):
    enabled: bool
    store_path: str
    jobs: int
    next_wake_at_ms: int | None
    timezone: str


class CronJobParams(Value):
    id: str = Field(validation_alias=_ID)


class CronUpdateParams(CronJobParams):
    patch: dict[str, Any]


class CronRunParams(CronJobParams):
    mode: Literal["due", "force"] = "force"


class CronRemoved(Value):
    ok: bool = True
    removed: bool = True


class CronStarted(Value):
    ok: bool = True
    enqueued: bool | None = None
    run_id: str | None = None
    ran: bool | None = None
    reason: str | None = None


class _Paging(Value):
    limit: int = Field(default=200, ge=1, le=1000)
    offset: int = Field(default=0, ge=0)
    query: str = ""


class _Page(Value):
    total: int
    offset: int
    limit: int
    has_more: bool
    next_offset: int | None

    @model_serializer(mode="wrap")
    def _with_null(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        """Upstream's CLI wants the null. A return type would take the place of the schema."""
        return serialize(self) | {"nextOffset": self.next_offset}


class CronListParams(_Paging):
    include_disabled: bool = False
    enabled: Literal["all", "enabled", "disabled"] | None = None
    agent_id: str | None = None
    sort_by: Literal["nextRunAtMs", "updatedAtMs", "name"] = "nextRunAtMs"
    sort_dir: Literal["asc", "desc"] = "asc"


class CronList(_Page):
    jobs: list[Job]
    snapshot_revision: str
    """The same for each page, unless the list has changed between them."""


class CronRunsParams(_Paging):
    id: str | None = Field(default=None, validation_alias=_ID)
    run_id: str | None = None
    status: RunStatus | Literal["all"] = "all"
    statuses: tuple[RunStatus, ...] = ()
    sort_dir: Literal["asc", "desc"] = "desc"


class CronRuns(_Page):
    entries: list[RunEntry]


async def cron_status(call: MethodCall, params: CronStatusParams) -> CronStatus:
    manager = await _manager(call)
    jobs = await manager.store.jobs()
    dues = filter(None, (job.state.next_run_at_ms for job in jobs))
    return CronStatus(
        enabled=manager.is_on,
        store_path=str(path_of(call.host.paths)),
        jobs=len(jobs),
        next_wake_at_ms=min(dues, default=None) if manager.is_on else None,
        timezone=str(manager.zone(params.agent_id)),
    )


async def cron_list(call: MethodCall, params: CronListParams) -> CronList:
    manager = await _manager(call)
    wanted = params.enabled or ("all" if params.include_disabled else "enabled")
    jobs = [
        job
        for job in await manager.store.jobs()
        if wanted in ("all", "enabled" if job.enabled else "disabled")
        and params.agent_id in (None, manager.agent_of(job))
        and _mentions(params.query, job.id, job.name, job.description)
    ]
    jobs.sort(key=_ORDERS[params.sort_by], reverse=params.sort_dir == "desc")
    shown, page = _page(jobs, params)
    revision = sha256(" ".join(job.id for job in jobs).encode()).hexdigest()[:16]
    return CronList(jobs=shown, snapshot_revision=revision, **page)


async def cron_get(call: MethodCall, params: CronJobParams) -> Job:
    return await (await _manager(call)).store.get(params.id)


async def cron_add(call: MethodCall, params: JobSpec) -> Job:
    return await (await _manager(call)).add(params, call.caller)


async def cron_update(call: MethodCall, params: CronUpdateParams) -> Job:
    return await (await _manager(call)).update(params.id, params.patch)


async def cron_remove(call: MethodCall, params: CronJobParams) -> CronRemoved:
    await (await _manager(call)).remove(params.id)
    return CronRemoved()


async def cron_run(call: MethodCall, params: CronRunParams) -> CronStarted:
    try:
        job = await (await _manager(call)).run(params.id, only_if_due=params.mode == "due")
    except NotStarted as reason:
        return CronStarted(ran=False, reason=str(reason))
    return CronStarted(enqueued=True, run_id=job.state.running_id)


async def cron_runs(call: MethodCall, params: CronRunsParams) -> CronRuns:
    statuses = params.statuses or (params.status,)
    entries = [
        entry
        for entry in await (await _manager(call)).store.runs(params.id)
        if ("all" in statuses or entry.status in statuses)
        and params.run_id in (None, entry.run_id)
        and _mentions(params.query, entry.job_name, entry.summary, entry.error)
    ]
    shown, page = _page(entries if params.sort_dir == "desc" else entries[::-1], params)
    return CronRuns(entries=shown, **page)


async def _manager(call: MethodCall) -> JobManager:
    return await call.host.services[SCHEDULER].manager()


def _mentions(query: str, *texts: str | None) -> bool:
    return query.casefold() in " ".join(filter(None, texts)).casefold()


def _page(items: Sequence[T], asked: _Paging) -> tuple[list[T], dict[str, Any]]:
    end = asked.offset + asked.limit
    return list(items[asked.offset : end]), {
        "total": len(items),
        "offset": asked.offset,
        "limit": asked.limit,
        "has_more": end < len(items),
        "next_offset": end if end < len(items) else None,
    }
