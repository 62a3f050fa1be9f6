"""The doctor's check that this release can open a plugin's databases."""

from __future__ import annotations

import asyncio
from pathlib import Path
from pkgutil import resolve_name

from openclaw import Check, Finding, Host


def version_check(pattern: str, migrations: str) -> Check:
    """`pattern` is a glob under `paths.data`. `migrations` names the list, as `"module:NAME"`."""

    async def run(host: Host) -> list[Finding]:
        def newer() -> list[Path]:
            files = sorted(host.paths.data.glob(pattern))
            return [each for each in files if _version(each) > len(resolve_name(migrations))]

        fix = "Upgrade claw, or restore a backup that this release made."
        return [
            Finding("error", f"{path} was written by a newer release", fix)
            for path in await asyncio.to_thread(newer)
        ]

    return Check(pattern, run)


def _version(path: Path) -> int:
    import sqlite3
    from contextlib import closing

    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
            return int(connection.execute("PRAGMA user_version").fetchone()[0])
    except (sqlite3.Error, UnicodeDecodeError):  # The doctor's check of all stores reports it.
        return 0
