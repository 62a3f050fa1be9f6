"""What `claw doctor` says of the files that the gateway holds for nodes."""

from __future__ import annotations

import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path

from openclaw import Finding, Host
from openclaw_nodes.records import FILE


async def check(host: Host) -> list[Finding]:
    return [
        Finding(
            "ok",
            f"{count:,} files on their way between machines take {size / 2**20:,.1f} MiB ({store})",
        )
        for store, count, size in await asyncio.to_thread(_by_store, host.paths.data / FILE)
    ]


def _by_store(path: Path) -> list[tuple[str, int, float]]:
    totals = "SELECT store, count(*), total(size) FROM blobs WHERE is_stored GROUP BY store"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
            return connection.execute(totals).fetchall()
    except sqlite3.Error:  # There is none yet, or the check of the stores reports its damage.
        return []
