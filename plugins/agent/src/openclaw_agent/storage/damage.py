"""The doctor's check that each transcript can be opened, and says whose it is."""

from __future__ import annotations

import asyncio
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from openclaw import Finding, Host, Paths, write_atomically
from openclaw_agent.sessions.entries import VERSION, Header, header_of
from openclaw_agent.sessions.locations import index_path, transcript_path
from openclaw_agent.sessions.session import Session


async def check(host: Host) -> list[Finding]:
    return await asyncio.to_thread(lambda: list(_findings(host.paths)))


def _findings(paths: Paths) -> Iterator[Finding]:
    in_use = {transcript_path(paths, each.key, each.session_id): each for each in _sessions(paths)}
    for path in sorted(paths.state.glob("agents/*/sessions/*.jsonl")):
        try:
            path.open("rb").close()
        except FileNotFoundError:
            continue
        except OSError as error:
            fix = "See that it is a file of yours, and that its disk works."
            yield Finding("error", f"{path} cannot be read: {error.strerror}", fix)
            continue
        if header := header_of(path):
            if header.version > VERSION:
                yield Finding("error", f"{path} was written by a newer release", "Upgrade claw.")
        elif session := in_use.get(path):  # Any other may be upstream's.
            yield Finding(
                "error",
                f"{path} is damaged: it has lost its first line, and perhaps more",
                "Restore a backup, or stop the gateway and run `claw doctor --fix`.",
                partial(asyncio.to_thread, _restore_header, path, session),
            )


def _sessions(paths: Paths) -> list[Session]:
    """Read-only, since the index may be damaged too. Another check reports that."""
    try:
        with closing(sqlite3.connect(f"{index_path(paths).as_uri()}?mode=ro", uri=True)) as index:
            rows = index.execute("SELECT record FROM sessions")
            return [Session.model_validate_json(record) for (record,) in rows]
    except (sqlite3.Error, UnicodeDecodeError, ValidationError):
        return []


def _restore_header(path: Path, session: Session) -> str:
    header = Header(id=session.session_id, **vars(session)).model_dump_json(exclude_none=True)
    write_atomically(path, header.encode() + b"\n" + path.read_bytes())
    return f"{path} has its first line again. Lines that cannot be read are skipped"
