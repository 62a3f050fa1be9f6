"""Workspaces and skills, which need copying only if upstream's directory is not also ours."""

import asyncio
import filecmp
import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from openclaw import ClawError
from openclaw_agent.api import is_untouched_template
from openclaw_commons.private import make_folder
from openclaw_migrate.steps.context import ImportContext

KIND = "folder"
SHARED = ("skills", "canvas")


async def run(context: ImportContext) -> None:
    root, state = context.directory.root, context.host.paths.state
    for folder in dict.fromkeys([*context.workspaces, *(root / name for name in SHARED)]):
        if not folder.is_dir():
            continue
        if root == state.resolve() or root not in folder.parents:
            context.report.note("present", KIND, str(folder), "it is used where it is")
        else:
            name = folder.relative_to(root)
            copy = partial(asyncio.to_thread, _copy, context, folder, state / name)
            await context.add_once(KIND, name.as_posix(), copy)


def _copy(context: ImportContext, source: Path, target: Path) -> str | None:
    if target.resolve().is_relative_to(source.resolve()):
        raise ClawError("our state directory lies inside it")
    copied = 0
    for file in _files(source):
        ours = target / file.relative_to(source)
        if is_there := os.path.lexists(ours):
            if file.is_symlink() or (ours.is_file() and filecmp.cmp(file, ours, False)):
                continue
            if not is_untouched_template(ours):
                context.report.note("keep", "file", str(ours), f"{file} differs")
                continue
        copied += 1
        if not context.dry_run:
            make_folder(ours.parent)
            # Copy and then rename, so that a partial copy is never taken for the user's file.
            partial_file = ours.with_name(".claw-import.partial")
            partial_file.unlink(missing_ok=True)
            shutil.copy2(file, partial_file, follow_symlinks=False)
            if is_there:  # As if filled in just now, which ends the first-run setup.
                partial_file.touch()
            partial_file.replace(ours)
    return f"{copied} file{'s' * (copied != 1)}" if copied else None


def _files(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if entry.is_symlink() or entry.is_file():
            yield entry
        elif entry.is_dir():
            yield from _files(entry)
