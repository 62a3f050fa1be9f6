"""`claw memory promote` and `claw memory rem-backfill`. Neither needs a gateway or minds one."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import click

from openclaw import ClawError, Host
from openclaw_commons.console import agent_option, echo, echo_json, json_option
from openclaw_commons.roster import AgentHome, Roster
from openclaw_dreaming.consolidator import Consolidator
from openclaw_dreaming.facts import is_source
from openclaw_dreaming.settings import DreamingSettings
from openclaw_memory_core.api import Memory, open_memory


class _Context(NamedTuple):
    consolidator: Consolidator
    memory: Memory
    home: AgentHome
    is_on: bool


@click.command()
@click.option("--apply", is_flag=True, help="Add those that pass to MEMORY.md.")
@click.option("--pick", "picks", metavar="KEY", multiple=True, help="Pass it whatever its score.")
@click.option("--all", "show_all", is_flag=True, help="Show more than the best twenty.")
@agent_option
@json_option
def promote(
    apply: bool, picks: tuple[str, ...], show_all: bool, agent: str | None, as_json: bool
) -> None:
    """Show each candidate for MEMORY.md, and why it passes or not."""

    async def sweep(context: _Context) -> None:
        reviews = await context.consolidator.sweep(apply=apply, picks=picks)
        if as_json:
            rows = [each.to_json() | {"passes": not each.reasons} for each in reviews]
            echo_json({"applied": apply, "candidates": rows})
            return
        passed = sum(not each.reasons for each in reviews)
        reviews.sort(key=lambda each: (bool(each.reasons), not each.is_picked))
        shown = reviews if show_all else reviews[: max(20, passed)]
        for each in shown:
            outcome = "Promoted" if apply else "Passes"
            outcome = f"Held back: {'; '.join(each.reasons)}" if each.reasons else outcome
            _echo_lines(
                f"{each.key}  {each.text}", *(f"  {row}" for row in (outcome, *each.explain())), ""
            )
        if rest := len(reviews) - len(shown):
            _echo_lines(f"--all shows {rest} more.")
        if apply:
            _echo_lines(f"Promoted to MEMORY.md: {passed} of {len(reviews)}.")
        else:
            _echo_lines(f"Passing: {passed} of {len(reviews)}. Nothing is written without --apply.")
        if not context.is_on:
            _echo_lines("Dreaming is off, so recalls are not counted. `/dreaming on` turns it on.")

    _run(agent, sweep)


@click.command("rem-backfill")
@click.option("--path", type=click.Path(path_type=Path), help="Only this note or folder.")
@click.option("--rollback", is_flag=True, help="Undo every backfill.")
@agent_option
@json_option
def rem_backfill(path: Path | None, rollback: bool, agent: str | None, as_json: bool) -> None:
    """Stage facts from old notes for review. It never writes MEMORY.md."""
    if rollback and path:
        raise click.UsageError("--rollback undoes every backfill, so it takes no --path.")

    async def undo(context: _Context) -> None:
        count = await context.consolidator.roll_back()
        _echo_lines(json.dumps({"unstaged": count}) if as_json else f"No longer staged: {count}.")

    async def stage(context: _Context) -> None:
        notes = list(filter(is_source, await context.memory.notes(context.home.id)))
        if path:
            notes = await asyncio.to_thread(_notes_under, path, context.home.workspace, notes)
        count, skipped = await context.consolidator.backfill(notes)
        if as_json:
            _echo_lines(json.dumps({"notes": len(notes), "staged": count, "skipped": skipped}))
            return
        _echo_lines(*(f"Skipped: {why}" for why in skipped))
        _echo_lines(f"Notes read: {len(notes) - len(skipped)}. Staged: {count}.")
        _echo_lines("Review them in DREAMS.md or with `claw memory promote`; undo with --rollback.")

    _run(agent, undo if rollback else stage)


def _notes_under(path: Path, workspace: Path, notes: Sequence[str]) -> list[str]:
    for place in (path.expanduser().resolve(), (workspace / path).resolve()):
        if found := [each for each in notes if (workspace / each).resolve().is_relative_to(place)]:
            return found
    raise ClawError(f"{path} holds none of the notes in {workspace / 'memory'}; copy them there")


def _run(agent: str | None, work: Callable[[_Context], Awaitable[None]]) -> None:
    async def run() -> None:
        host = Host()
        async with open_memory(host) as memory:
            home = host.config.get(Roster).home(host.paths, agent)
            is_on = host.config.get(DreamingSettings).enabled
            await work(_Context(Consolidator(host, memory, home.id), memory, home, is_on))

    asyncio.run(run())


def _echo_lines(*lines: str) -> None:
    for line in lines:
        echo(line.replace("\n", " "))
