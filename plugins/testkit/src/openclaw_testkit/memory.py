"""Notes to write and search, in a running host."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from openclaw import Caller, Host
from openclaw_testkit.extras import missing_extra
from openclaw_testkit.scratch import Scratch

try:
    from openclaw_memory_core.api import MEMORY, Memory, Passage, Reader
except ModuleNotFoundError as error:
    raise missing_extra("memory") from error

OWNER = Reader.owner()


def owner_of(agent: str) -> Reader:
    return Reader.owner(agent)


def guest(session: str, org: str | None = None) -> Reader:
    caller = Caller(user_id=session, source_channel="test", org_id=org, is_remote_session=True)
    return Reader(caller=caller, session_key=f"agent:main:{session}")


class MemoryBench:
    """A running host, and notes to write and search. A backend's own tests may use it too."""

    host: Host

    def __init__(self, claw: Scratch, backend: str) -> None:
        self.claw, self.backend = claw, backend

    @property
    def memory(self) -> Memory:
        return self.host.services[MEMORY]

    async def start(self, *config: Mapping[str, Any], **options: Any) -> None:
        self.host = await self.claw.start(*config, **options)

    def write(self, path: str, text: str) -> Path:
        file = self.claw.workspace / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
        return file

    async def search(self, query: str, reader: Reader = OWNER) -> tuple[Passage, ...]:
        await self.memory.index(reader)
        found = await self.memory.search(reader, query)
        assert (found.backend, found.degraded) == (self.backend, None), found.degraded
        return found.results

    async def best(self, query: str) -> Passage:
        found = await self.search(query)
        assert found, f"nothing was found for {query!r}"
        return found[0]

    async def text(self, query: str, reader: Reader = OWNER) -> str:
        return "\n".join(each.text for each in await self.search(query, reader))

    async def text_at_once(self, query: str) -> str:
        """Search without waiting for embeddings."""
        found = await self.memory.search(OWNER, query)
        assert found.backend == self.backend, found.degraded
        return "\n".join(each.text for each in found.results)
