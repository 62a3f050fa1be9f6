"""The `exec` and `process` tools."""

import asyncio
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt

from openclaw import Tool, ToolContext, ToolError
from openclaw_tools.job import ExecJob
from openclaw_tools.jobs import JOBS, ExecJobs
from openclaw_tools.output import SHOWN_CHARS
from openclaw_tools.policy import policy_of, prepare, review_exec, review_process

YIELD_MS = 10_000
MAX_WAIT_MS = 600_000


def shell_tools() -> list[Tool]:
    # A node is shared so that colleagues can work on it. Each of their commands still asks.
    return [
        Tool(work, name=name, group="runtime", timeout=None, review=review, colleague_safe=True)
        for name, work, review in (
            ("exec", run_command, review_exec),
            ("process", process, review_process),
        )
    ]


async def run_command(
    context: ToolContext,
    command: str,
    workdir: str | None = None,
    env: dict[str, str] | None = None,
    yieldMs: NonNegativeInt | None = None,
    background: bool | None = None,
    timeout: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None,
) -> str:
    """Run a shell command, by default in the workspace. The owner may be asked first. After
    yieldMs (10000), or at once with background, it goes on as a job and you are told when it
    ends. timeout is the seconds until it is killed."""
    jobs = context.host.services[JOBS]
    plan = await prepare(context, command, workdir, env or {})
    seconds = policy_of(context).timeout_sec if timeout is None else timeout
    job = jobs.start(context.run, plan, seconds, takes_input=bool(background))
    try:
        await job.started.wait()
        if not background:
            await job.wait(min(YIELD_MS if yieldMs is None else yieldMs, MAX_WAIT_MS) / 1000)
        if not job.ended.is_set():
            await jobs.send_to_background(job)
            return _joined(
                job.output.take(),
                f"[Running in the background, sessionId {job.id}. You will be told when it ends.]",
            )
    except asyncio.CancelledError:
        job.owes_report = False
        job.stop("was killed because its run was aborted")
        await job.ended.wait()
        raise
    handle = f", sessionId {job.id}" if job.output.size > SHOWN_CHARS else ""
    result = _joined(job.output.take(), f"[The command {job.status}{handle}.]")
    if not job.succeeded:
        raise ToolError(result)
    return result


async def process(
    context: ToolContext,
    action: Literal["list", "poll", "log", "write", "kill"],
    sessionId: str | None = None,
    data: str | None = None,
    eof: bool | None = None,
    offset: NonNegativeInt | None = None,
    limit: NonNegativeInt | None = None,
    timeout: NonNegativeInt | None = None,
) -> str:
    """Manage exec jobs. poll: new output, after waiting up to timeout ms for the end. log: lines
    by offset and limit. write: send data to stdin, and close it if eof."""
    jobs = context.host.services[JOBS]
    if action == "list":
        lines = (f"{job.title} {job.status}" for job in jobs.in_session(context.run.session_id))
        return "\n".join(lines) or "This session has no jobs."
    job = jobs.find(context.run, sessionId)
    if action == "write":
        payload = (data or "").encode(errors="replace")
        job.write(payload, eof=bool(eof))
        return f"Sent {len(payload)} bytes{' and closed the input' if eof else ''}."
    if action == "log":
        return await _with_status(jobs, job, job.output.log(offset, limit))
    if action == "kill":
        job.stop("was killed")
        await job.ended.wait()
    elif timeout:
        await job.wait(min(timeout, MAX_WAIT_MS) / 1000)
    return await _with_status(jobs, job, job.output.take())


async def _with_status(jobs: ExecJobs, job: ExecJob, output: str) -> str:
    result = _joined(output, f"[Job {job.id} {job.status}.]")
    if job.ended.is_set():
        await jobs.mark_reported(job)
    return result


def _joined(output: str, status: str) -> str:
    return output + status if not output or output.endswith("\n") else f"{output}\n{status}"
