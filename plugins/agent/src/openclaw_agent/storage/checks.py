"""What `claw doctor` checks of stored conversations."""

import asyncio
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from openclaw import Finding, Host, Paths, write_atomically
from openclaw_agent.sessions.entries import VERSION, HeaderEntry, encode_line, header_of
from openclaw_agent.sessions.locations import index_path, transcript_path
from openclaw_agent.sessions.rebuilding import rebuild_if_new
from openclaw_agent.sessions.session import SessionRecord
from openclaw_agent.sessions.store import open_store, readable_sessions
from openclaw_agent.storage.usage import megabytes, sizes
from openclaw_commons.agent_files import TRANSCRIPTS


async def check_conversations(host: Host) -> list[Finding]:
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
    async with open_store(host.paths) as store:
        count = await rebuild_if_new(host, store)
    return f"the session index is rebuilt from the transcripts. Conversations found: {count}"


async def check_transcripts(host: Host) -> list[Finding]:
    """Check that each transcript can be opened, and says whose it is."""
    return await asyncio.to_thread(lambda: list(_findings(host.paths)))


def _findings(paths: Paths) -> Iterator[Finding]:
    in_use = {
        transcript_path(paths, each.key, each.session_id): each for each in readable_sessions(paths)
    }
    for path in sorted(paths.state.glob(TRANSCRIPTS)):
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


def _restore_header(path: Path, session: SessionRecord) -> str:
    write_atomically(path, encode_line(HeaderEntry.of(session)) + path.read_bytes())
    return f"{path} has its first line again. Lines that cannot be read are skipped"
