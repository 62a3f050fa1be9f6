"""Workspaces and skills, which need copying only if upstream's directory is not also ours."""

from __future__ import annotations

import asyncio
import filecmp
import os
import shutil
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from openclaw import ClawError
from openclaw_agent.api import is_untouched_template
from openclaw_commons.private import make_folder
from openclaw_migrate.steps.move import Move

KIND = "folder"
SHARED = ("skills", "canvas")


async def carry(move: Move, workspaces: Iterable[Path]) -> None:
    root, state = move.directory.root, move.host.paths.state
    for folder in dict.fromkeys([*workspaces, *(root / name for name in SHARED)]):
        if not folder.is_dir():
            continue
        if root == state.resolve() or root not in folder.parents:
            move.report.note("present", KIND, str(folder), "it is used where it is")
        else:
            name = folder.relative_to(root)
            copy = partial(asyncio.to_thread, _copy, move, folder, state / name)
            await move.carry(KIND, name.as_posix(), copy)


def _copy(move: Move, source: Path, target: Path) -> str | None:
    if target.resolve().is_relative_to(source.resolve()):
        raise ClawError("our state directory lies inside it")
    copied = 0
    for file in _files(source):
        ours = target / file.relative_to(source)
        if is_there := os.path.lexists(ours):
            if file.is_symlink() or (ours.is_file() and filecmp.cmp(file, ours, False)):
                continue
            if not is_untouched_template(ours):
                move.report.note("keep", "file", str(ours), f"{file} differs")
                continue
        copied += 1
        if not move.dry_run:
            make_folder(ours.parent)
            # Under another name until it is whole, lest a half be taken for the user's own.
            draft = ours.with_name(".claw-import.partial")
            draft.unlink(missing_ok=True)
            shutil.copy2(file, draft, follow_symlinks=False)
            if is_there:  # As if filled in just now, which ends the first-run ritual.
                draft.touch()
            draft.replace(ours)
    return f"{copied} file{'s' * (copied != 1)}" if copied else None


def _files(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if entry.is_symlink() or entry.is_file():
            yield entry
        elif entry.is_dir():
            yield from _files(entry)
