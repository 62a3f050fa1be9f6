"""What `claw doctor` says of stored conversations."""

from __future__ import annotations

import asyncio
from functools import partial

from openclaw import Finding, Host
from openclaw_agent.sessions.locations import index_path
from openclaw_agent.sessions.rebuilding import rebuild_if_new
from openclaw_agent.sessions.store import MIGRATIONS, Store
from openclaw_agent.storage.report import sizes
from openclaw_agent.storage.survey import megabytes
from openclaw_commons.database import Database


async def check(host: Host) -> list[Finding]:
    agents, index = await sizes(host), index_path(host.paths)
    findings = [
        Finding(
            "ok",
            f"agent {each.agent_id}: transcripts take {megabytes(each.transcripts)}, and files "
            f"{megabytes(each.attachments + each.guest_files)}; `claw storage` has more",
        )
        for each in agents
    ]
    if any(each.conversations for each in agents) and not await asyncio.to_thread(index.exists):
        fix = "`claw up` or `claw doctor --fix` rebuilds the session index from the transcripts."
        findings.append(Finding("warning", f"{index} is missing", fix, partial(_rebuild, host)))
    return findings


async def _rebuild(host: Host) -> str:
    async with Database(index_path(host.paths), MIGRATIONS) as database:
        count = await rebuild_if_new(host, Store(database))
    return f"the session index is rebuilt from the transcripts. Conversations found: {count}"
