"""The doctor's check that this release can open a plugin's databases."""

from __future__ import annotations

import asyncio
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from openclaw import Check, Finding, Host, resolve_lazy


def version_check(pattern: str, migrations: Sequence[str] | str) -> Check:
    """Check the files under `paths.data` that match a glob. `migrations` may be a lazy import."""

    async def run(host: Host) -> list[Finding]:
        def newer() -> list[Path]:
            files = sorted(host.paths.data.glob(pattern))
            known: Sequence[str] = resolve_lazy(migrations)
            return [each for each in files if _version(each) > len(known)]

        fix = "Upgrade claw, or restore a backup that this release made."
        return [
            Finding("error", f"{path} was written by a newer release", fix)
            for path in await asyncio.to_thread(newer)
        ]

    return Check(pattern, run)


def _version(path: Path) -> int:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
            return int(connection.execute("PRAGMA user_version").fetchone()[0])
    except (sqlite3.Error, UnicodeDecodeError):  # The doctor's check of all stores reports it.
        return 0
