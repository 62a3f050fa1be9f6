"""`claw backup`."""

import signal
import sys
from datetime import datetime
from pathlib import Path

import click

from openclaw import Config, Paths
from openclaw_backup import creating, restoring
from openclaw_commons.console import echo, echo_json, json_option
from openclaw_commons.roster import Roster

MAX_LISTED = 20


@click.group()
def backup() -> None:
    """Make or restore a copy of everything."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # So that cleanup runs.


@backup.command()
@click.argument("file", type=click.Path(path_type=Path), default=".")
@click.option("--no-workspace", is_flag=True, help="Leave out the agents' workspaces.")
@json_option
def create(file: Path, no_workspace: bool, as_json: bool) -> None:
    """Write a backup to FILE, or under today's date into a folder. The gateway may be running.

    A name with no extension is a folder, which is made if need be.
    """
    paths, config, file = Paths(), Config.read(Roster), file.expanduser().absolute()
    if file.is_dir() or not file.suffix:
        file /= f"claw-backup-{datetime.now():%Y-%m-%d-%H%M%S}.zip"
    if config.error:
        echo(f"{config.error}\nIt is copied as it is. Folders follow the last good one.", err=True)
    roster = config.get(Roster)
    left_out = creating.create(paths, roster, file, with_workspaces=not no_workspace)
    for home in roster.homes(paths).values():
        if file.resolve().is_relative_to(home.workspace.resolve()):
            echo(f"The agent {home.id} can read it: move it out of {home.workspace}.", err=True)
    size = file.stat().st_size
    if as_json:
        reasons = {str(path): why for path, why in left_out.items()}
        return echo_json({"path": str(file), "bytes": size, "leftOut": reasons})
    for path, why in list(left_out.items())[:MAX_LISTED]:
        echo(f"Left out {path}: {why}", err=True)
    if len(left_out) > MAX_LISTED:
        echo(f"And {len(left_out) - MAX_LISTED} more, which --json lists.", err=True)
    return echo(
        f"Wrote {file} ({size / 2**20:,.1f} MiB).\n"
        "It holds your keys and chats, unencrypted, so keep it private."
    )


@backup.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--to",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="A new or empty folder. By default, the state directory.",
)
def restore(file: Path, to: Path | None) -> None:
    """Unpack a backup as a state directory. Nothing is overwritten."""
    usual = Paths().state
    target = to.expanduser().absolute() if to else usual
    manifest, is_config_set = restoring.restore(file, target)
    echo(f"Restored {target} as it was on {manifest.created_at.astimezone():%Y-%m-%d at %H:%M}.")
    if not is_config_set:
        echo("Its config has a fault, which `claw config validate` names. Mend that, and then:")
    for key, folder in manifest.moved.items():
        echo(f"{key} is now {target / folder}" if is_config_set else f"  set {key} to {folder}")
    where = "" if target == usual else f", with OPENCLAW_STATE_DIR set to {target}"
    echo(
        "Work that was under way then is taken up again, even if the original has finished it.\n"
        f"Stop the original gateway, then run `claw up`{where}."
    )
