"""`claw cron`, a client of the running gateway."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, tzinfo
from functools import partial, wraps
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

import click

from openclaw import ClawError, did_you_mean
from openclaw_commons.console import agent_option, echo, echo_json, echo_table, json_option
from openclaw_commons.text import one_line
from openclaw_gateway.api import GatewayClient, connect
from openclaw_scheduler.durations import show_duration
from openclaw_scheduler.job_input import JobInput, without_none
from openclaw_scheduler.jobs import Job, RunEntry
from openclaw_scheduler.schedules import show_moment

F = TypeVar("F", bound=Callable[..., Any])

_JOB_OPTIONS = (
    click.option("--at", metavar="WHEN", help="Once: 20m, 17:30 or 2030-01-31T09:00."),
    click.option("--every", metavar="LENGTH", help="At an interval, such as 2h."),
    click.option("--cron", metavar="FIELDS", help='By the calendar, such as "0 7 * * 1-5".'),
    click.option("--tz", metavar="ZONE", help="A time zone other than the user's."),
    click.option("--name", help="By default, the start of the message."),
    click.option("--to", metavar="CHAT", help="By default, the owner's latest chat."),
    click.option("--channel", help="The chat app to deliver to."),
    click.option("--deliver/--no-deliver", default=None, help="Whether a chat gets the reply."),
    click.option("--session", metavar="KEY", help="Run in this session, and not afresh."),
    click.option("--tools", metavar="A,B", help='Offer only these tools; "" for none.'),
    click.option("--model", metavar="REF", help="A model other than the agent's."),
    agent_option,
    json_option,
)


class _CronClient:
    """The gateway's `cron.*` methods, with times in an agent's zone."""

    def __init__(self, gateway: GatewayClient) -> None:
        self.call = gateway.call
        self.is_on = True
        self.zone: tzinfo = UTC

    async def use_zone_of(self, agent_id: str | None) -> None:
        """From now on, read and show times in this agent's zone."""
        status = await self.call("cron.status", without_none(agentId=agent_id))
        self.is_on = status["enabled"]
        try:
            self.zone = ZoneInfo(status["timezone"])
        except (KeyError, ValueError):  # The gateway's machine has a zone with no name.
            self.zone = datetime.now().astimezone().tzinfo or UTC

    async def jobs(self) -> list[Job]:
        page = await self.call("cron.list", {"includeDisabled": True, "limit": 1000})
        return [Job.model_validate(each) for each in page["jobs"]]

    async def find(self, named: str) -> Job:
        jobs = await self.jobs()
        found = [job for job in jobs if job.id == named] or [
            job for job in jobs if job.name.casefold() == named.casefold()
        ]
        if len(found) > 1:
            raise ClawError(f"several jobs have that name: {', '.join(job.id for job in found)}")
        if not found:
            hint = did_you_mean(named, [job.name for job in jobs]) or " See `claw cron list`."
            raise ClawError(f"there is no job {named!r}.{hint}")
        return found[0]

    def when(self, moment: int | None) -> str:
        return show_moment(moment, self.zone) if moment else "off"

    def fields(self, message: str | None, options: dict[str, Any]) -> dict[str, Any]:
        tools, session, deliver = options["tools"], options["session"], options["deliver"]
        names = None if tools is None else tools.replace(",", " ").split()
        job_input = JobInput.model_validate(options | {"message": message, "tools": names})
        fields = job_input.fields(int(time.time() * 1000), self.zone)
        mode = {True: "announce", False: "none", None: "announce" if options["to"] else None}
        delivery = without_none(mode=mode[deliver], to=options["to"], channel=options["channel"])
        is_named = session not in (None, "main", "isolated")
        return fields | without_none(
            payload=fields.get("payload", {}) | without_none(model=options["model"]) or None,
            delivery=delivery or None,
            sessionTarget=f"session:{session}" if is_named else session,
            agentId=options["agent"],
        )

    async def change(self, method: str, params: dict[str, Any], *, as_json: bool = False) -> None:
        job = Job.model_validate(await self.call(method, params))
        if as_json:
            echo_json(job.to_json())
            return
        due = job.state.next_run_at_ms
        echo(f"{job.id} ({job.name}) " + (f"runs next on {self.when(due)}." if due else "is off."))
        self.warn_if_off()

    def warn_if_off(self) -> None:
        if not self.is_on:
            echo("No job runs by itself while cron.enabled is false in the config.", err=True)


def _run(command: Callable[..., Awaitable[None]], agent_id: str | None, **params: Any) -> None:
    async def run() -> None:
        async with connect() as gateway:
            client = _CronClient(gateway)
            await client.use_zone_of(agent_id)
            await command(client, **params)

    asyncio.run(run())


def _with_client(command: Callable[..., Awaitable[None]]) -> Callable[..., None]:
    """Make a click callback of an async function whose first argument is a connected client."""
    return wraps(command)(partial(_run, command, None))


def _job_options(command: F) -> F:
    for option in reversed(_JOB_OPTIONS):
        command = option(command)
    return command


@click.group()
def cron() -> None:
    """Schedule reminders and recurring jobs. JOB is a job's id or its name."""


@cron.command()
@click.argument("message")
@_job_options
def add(message: str, as_json: bool, **options: Any) -> None:
    """Have the agent act on MESSAGE later, once or again and again."""
    if not any(options[each] for each in ("at", "every", "cron")):
        raise click.UsageError("Say when, with --at, --every or --cron.")
    if not message.strip():
        raise click.UsageError("MESSAGE is empty. Say what the agent is to do.")

    async def work(client: _CronClient) -> None:
        await client.change("cron.add", client.fields(message, options), as_json=as_json)

    _run(work, options["agent"])


@cron.command()
@click.argument("job")
@click.option("--message", help="What the agent is told.")
@_job_options
@_with_client
async def edit(
    client: _CronClient, job: str, message: str | None, as_json: bool, **options: Any
) -> None:
    """Change a job."""
    found = await client.find(job)
    await client.use_zone_of(options["agent"] or found.agent_id)
    if not (patch := client.fields(message, options)):
        raise click.UsageError("Say what to change.")
    await client.change("cron.update", {"id": found.id, "patch": patch}, as_json=as_json)


@cron.command()
@click.argument("job")
@_with_client
async def enable(client: _CronClient, job: str) -> None:
    """Switch a job on, from its next time."""
    found = await client.find(job)
    await client.change("cron.update", {"id": found.id, "patch": {"enabled": True}})


@cron.command()
@click.argument("job")
@_with_client
async def disable(client: _CronClient, job: str) -> None:
    """Switch a job off, and keep it."""
    found = await client.find(job)
    await client.change("cron.update", {"id": found.id, "patch": {"enabled": False}})


@cron.command("list")
@json_option
@_with_client
async def list_(client: _CronClient, as_json: bool) -> None:
    """Show every job, the next one first."""

    def row(job: Job) -> tuple[str, ...]:
        state = job.state
        last = ": ".join(filter(None, (state.last_run_status, state.last_error))) or "-"
        due = "running" if state.running_id else client.when(state.next_run_at_ms)
        return job.id, one_line(job.name, 40), str(job.schedule), due, one_line(last, 100)

    jobs = await client.jobs()
    if as_json:
        echo_json({"jobs": [job.to_json() for job in jobs]})
    elif jobs:
        head = ("ID", "NAME", "SCHEDULE", "NEXT", "LAST RUN")
        echo_table([head, *map(row, jobs)])
    else:
        echo('There are no jobs. Try: claw cron add --at 20m "Remind me to stretch"')
    client.warn_if_off()


@cron.command()
@click.argument("job")
@_with_client
async def rm(client: _CronClient, job: str) -> None:
    """Remove a job."""
    found = await client.find(job)
    await client.call("cron.remove", {"id": found.id})
    echo(f"Removed {found.id} ({found.name}).")


@cron.command()
@click.argument("job")
@_with_client
async def run(client: _CronClient, job: str) -> None:
    """Run a job now, and leave its schedule as it is."""
    started = await client.call("cron.run", {"id": (await client.find(job)).id})
    if not started.get("enqueued"):
        raise ClawError("that job is running already")
    echo(f"Started {started['runId']}. `claw cron runs` will show how it went.")


@cron.command()
@click.argument("job", required=False)
@click.option("--limit", type=click.IntRange(1, 1000), default=20, help="20 by default.")
@json_option
@_with_client
async def runs(client: _CronClient, job: str | None, limit: int, as_json: bool) -> None:
    """Show the latest runs, of one job or of all."""

    def row(entry: RunEntry) -> tuple[str, ...]:
        result = one_line(entry.error or entry.summary or "(silent)", 100)
        when, took = client.when(entry.run_at_ms), show_duration(entry.duration_ms)
        return when, one_line(entry.job_name, 30), entry.status, took, entry.run_id, result

    page = await client.call("cron.runs", without_none(id=job, limit=limit))
    if job and not page["entries"]:  # The id of a job that has gone still finds its runs.
        page = await client.call("cron.runs", {"id": (await client.find(job)).id, "limit": limit})
    if as_json:
        echo_json({"entries": page["entries"]})
    elif entries := [RunEntry.model_validate(each) for each in page["entries"]]:
        head = ("WHEN", "JOB", "STATUS", "TOOK", "RUN", "RESULT")
        echo_table([head, *map(row, entries)])
    else:
        echo("Nothing has run yet.")
