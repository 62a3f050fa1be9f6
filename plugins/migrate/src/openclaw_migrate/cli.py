"""`claw import`."""

import asyncio
import os
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from openclaw import ClawError, Paths
from openclaw_commons.console import echo, echo_json, inert, json_option, loaded_host
from openclaw_commons.text import one_line
from openclaw_gateway.api import while_stopped
from openclaw_migrate.importer import run_import
from openclaw_migrate.report import Fate, ReportItem
from openclaw_migrate.upstream.directory import UpstreamDirectory

_HEADINGS: dict[Fate, str] = {
    "add": "To carry over",
    "change": "Settings that take another form",
    "keep": "Yours, which stay as they are",
    "leave": "Not carried over",
}


@click.command("import")
@click.argument("source", required=False, type=click.Path(exists=True, file_okay=False))
@click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Upstream's openclaw.json, if it is kept elsewhere.",
)
@click.option("--dry-run", is_flag=True, help="Only show the plan.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@json_option
def import_command(
    source: str | None, config: Path | None, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Bring over the settings, keys, devices, senders, jobs and conversations in SOURCE.

    SOURCE is the TypeScript OpenClaw's state directory, by default the same as ours. Nothing of
    upstream's is changed, and nothing of yours is replaced.
    """
    paths = Paths()
    if not source and not config and (named := os.environ.get("OPENCLAW_CONFIG_PATH")):
        config = paths.resolve(named)
    with UpstreamDirectory(Path(source or paths.state).resolve(), config, os.environ) as directory:
        items = asyncio.run(_import_with_host(directory, dry_run=True))
        if not as_json:
            echo(f"From {directory.root}, into {paths.state}.")
            _show(items)
        has_work = any(item.fate == "add" for item in items)
        is_wanted = not dry_run and (yes or (has_work and not as_json and _confirm()))
        planned = items
        if is_wanted:
            with while_stopped(paths):
                items = asyncio.run(_import_with_host(directory, dry_run=False))
    if as_json:
        echo_json({"applied": is_wanted, "items": [item.to_json() for item in items]})
    elif not has_work:
        echo("\nThere is nothing new to import.")
    elif not is_wanted:
        echo("\nNothing was changed. `claw import --yes` goes ahead.")
    else:
        if failed := [item for item in items if item.fate == "leave" and item not in planned]:
            _show(failed)
        echo(f"\nImported: {_count_by_kind(items, 'add') or 'nothing'}.")
        echo("Stop upstream's gateway for good, lest both answer and run jobs. Then: claw up")
    if _failed(planned, items):
        sys.exit(1)


async def _import_with_host(directory: UpstreamDirectory, *, dry_run: bool) -> list[ReportItem]:
    async with loaded_host() as host:
        try:
            return await run_import(host, directory, dry_run=dry_run)
        except ClawError as error:
            raise ClawError(inert(host.secrets.redact(str(error)))) from None


def _failed(planned: Sequence[ReportItem], done: Sequence[ReportItem]) -> bool:
    promised = {(item.kind, item.name) for item in planned if item.fate == "add"}
    return any(item.fate == "leave" and (item.kind, item.name) in promised for item in done)


def _confirm() -> bool:
    try:
        return click.confirm("\nImport?")
    except click.Abort:
        return False


def _show(items: Sequence[ReportItem]) -> None:
    for fate, heading in _HEADINGS.items():
        if chosen := [item for item in items if item.fate == fate]:
            echo(f"\n{heading}:")
        for item in chosen:
            text = f"{item.name}: {item.detail}" if item.detail else item.name
            echo(f"  {item.kind:<13}{one_line(text, 1000)}")
    if present := _count_by_kind(items, "present"):
        echo(f"\nHere already, or imported before: {present}.")


def _count_by_kind(items: Sequence[ReportItem], fate: Fate) -> str:
    kinds = (item.kind.replace("config", "config key") for item in items if item.fate == fate)
    return ", ".join(
        f"{count} {kind}{'s' * (count != 1)}" for kind, count in Counter(kinds).items()
    )
