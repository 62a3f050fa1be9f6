"""Search over OpenClaw's memory, with QMD."""

from __future__ import annotations

import time

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    import asyncio

    from openclaw import Check, Host, MemoryBackend, SessionInfo, Settings
    from openclaw_memory_qmd import settings
    from openclaw_memory_qmd.checks import check_qmd
    from openclaw_memory_qmd.index import open_index
    from openclaw_memory_qmd.transcripts import mark_deleted


@hookimpl
def register_config() -> type[Settings]:
    return settings.QmdSettings


@hookimpl
async def register_memory_backends() -> list[MemoryBackend]:
    return [MemoryBackend("qmd", open_index)]


@hookimpl
async def register_checks() -> list[Check]:
    return [Check("qmd", check_qmd)]


@hookimpl
async def session_end(host: Host, session: SessionInfo, reason: str) -> None:
    """Keep a deleted conversation out of search, whatever the backend: QMD may be chosen later."""
    if reason == "deleted" and session.kind == "direct" and not session.spawned_by:
        # Files' times are the system's, not those of `host.clock`.
        await asyncio.to_thread(mark_deleted, host.paths, session, time.time())
