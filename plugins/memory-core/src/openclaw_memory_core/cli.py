"""`claw memory`. It works on the files and indexes itself, so it needs no gateway."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, cast

import click

from openclaw import ClawError, Host, describe_error
from openclaw_commons.console import echo, echo_json, inert, json_option
from openclaw_memory_core.agents import all_agents
from openclaw_memory_core.api import Reader, open_memory
from openclaw_memory_core.service import MemoryService
from openclaw_memory_core.settings import MAX_RESULTS

T = TypeVar("T")

_PREFIX = "memory "
_PROGRESS_SECONDS = 2

_only_agent = click.option("--agent", metavar="ID", help="Only this agent.")


class _ExtensibleGroup(click.Group):
    """A group that also offers the commands that other plugins register as `memory NAME`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *self._added(ctx)})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        shell = ctx.find_root()
        if cmd_name not in self.commands and cmd_name in self._added(ctx):
            assert isinstance(shell.command, click.Group)
            return shell.command.get_command(shell, _PREFIX + cmd_name)
        return self.commands.get(cmd_name)

    def _added(self, ctx: click.Context) -> list[str]:
        shell = ctx.find_root()
        if shell.command is self or not isinstance(shell.command, click.Group):
            return []
        names = shell.command.list_commands(shell)
        return [name.removeprefix(_PREFIX) for name in names if name.startswith(_PREFIX)]


@click.group(cls=_ExtensibleGroup)
def memory() -> None:
    """Search and index what the agents remember."""


@memory.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--agent", metavar="ID", help="Whose memory; the default agent's if left out.")
@click.option("--max-results", type=click.IntRange(1, MAX_RESULTS), help="How many chunks.")
@json_option
def search(
    query: tuple[str, ...], agent: str | None, max_results: int | None, as_json: bool
) -> None:
    """Show what memory_search gives the agent."""
    reader, text = Reader.owner(agent), " ".join(query)
    found = _run(lambda service: service.search(reader, text, limit=max_results, is_recall=False))
    if as_json:
        echo_json(found.to_json())
    else:
        echo(found.render())


@memory.command()
@_only_agent
@json_option
def status(agent: str | None, as_json: bool) -> None:
    """Show each agent's backend, embedder and index."""

    async def gather(service: MemoryService) -> list[dict[str, Any]]:
        return [row for each in _readers(service, agent) for row in await service.status(each)]

    rows = _run(gather)
    if as_json:
        echo_json({"spaces": rows})
        return
    for row in rows:
        click.echo(f"MemoryAgent {row.pop('agentId')}, {row.pop('scope')} memory")
        row["embedder"] = row["embedder"] or "none; search is by keywords"
        for name, value in row.items():
            for each in value if isinstance(value, list) else [value]:
                if each is not None:
                    echo(f"  {name:<10} {each}")


@memory.command()
@_only_agent
@click.option("--force", is_flag=True, help="Start from nothing, and embed every chunk again.")
def index(agent: str | None, force: bool) -> None:
    """Bring the index up to date, and wait for its embeddings."""
    shown = time.monotonic()

    def show(task: str, done: int, total: int) -> None:
        nonlocal shown
        if time.monotonic() - shown > _PROGRESS_SECONDS:
            shown = time.monotonic()
            echo(f"{task}: {done:,} of {total:,}", err=True)

    async def update(service: MemoryService) -> None:
        service.searchers.on_progress = show
        for reader in _readers(service, agent):
            await service.index(reader, rebuild=force)
            for row in await service.status(reader):
                click.echo(f"MemoryAgent {row['agentId']}: files indexed: {row['files']:,}")
                for problem in row["skipped"]:
                    echo(f"Warning: not indexed: {problem}", err=True)

    _run(update)


def _readers(service: MemoryService, agent: str | None) -> list[Reader]:
    agents = all_agents(service.host)
    names = [each.home.id for each in agents if each.options.memory_search.enabled]
    return [Reader.owner(name) for name in ([agent] if agent or not names else names)]


def _run(work: Callable[[MemoryService], Awaitable[T]]) -> T:
    async def run() -> T:
        host = Host()
        try:
            async with open_memory(host) as service:
                return await work(cast(MemoryService, service))
        except ClawError as error:
            raise ClawError(inert(host.secrets.redact(describe_error(error)))) from None

    logging.getLogger().addHandler(logging.NullHandler())  # Faults are in the output itself.
    return asyncio.run(run())
