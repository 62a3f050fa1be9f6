"""The gateway's `memory.*` methods."""

from typing import Any

from pydantic import Field

from openclaw import MemoryScope, MethodCall, RpcError, Value
from openclaw_memory_core.api import MEMORY, Reader, Results
from openclaw_memory_core.settings import MAX_RESULTS


class MemoryStatusParams(Value):
    agent_id: str | None = None


class MemorySearchParams(MemoryStatusParams):
    query: str
    max_results: int | None = Field(default=None, ge=1, le=MAX_RESULTS)
    scope: MemoryScope | None = None
    session_key: str | None = None
    """A full key, to search that conversation's notes as well."""


class MemoryGetParams(MemoryStatusParams):
    path: str


class MemoryFiles(Value):
    files: tuple[str, ...]


class MemoryFile(Value):
    text: str


async def search_notes(call: MethodCall, params: MemorySearchParams) -> Results:
    reader = _reader(call, params.agent_id, params.session_key)
    return await call.host.services[MEMORY].search(
        reader, params.query, scope=params.scope, limit=params.max_results, is_recall=False
    )


async def get_status(call: MethodCall, params: MemoryStatusParams) -> dict[str, Any]:
    return {"spaces": await call.host.services[MEMORY].status(_reader(call, params.agent_id, None))}


async def list_files(call: MethodCall, params: MemoryStatusParams) -> MemoryFiles:
    reader = _reader(call, params.agent_id, None)
    return MemoryFiles(files=tuple(await call.host.services[MEMORY].notes(reader.agent_id)))


async def get_file(call: MethodCall, params: MemoryGetParams) -> MemoryFile:
    reader = _reader(call, params.agent_id, None)
    return MemoryFile(text=await call.host.services[MEMORY].get(reader, params.path))


def _reader(call: MethodCall, agent_id: str | None, session_key: str | None) -> Reader:
    # An account holder has no way into the gateway's own agents, and could name any session.
    if call.caller.is_guest:
        raise RpcError("only the gateway's owner may look into its memory")
    key = session_key and session_key.strip().lower()
    if key and not agent_id and key.startswith("agent:"):
        agent_id = key.split(":")[1]
    return Reader(caller=call.caller, agent_id=agent_id, session_key=key)
