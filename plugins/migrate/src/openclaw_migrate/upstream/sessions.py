"""The session index of either layout, and the lines of each transcript."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath

from openclaw import ClawError
from openclaw_migrate.upstream.directory import UpstreamDirectory
from openclaw_migrate.upstream.files import Json, as_dict, read_if_exists


@dataclass(frozen=True)
class UpstreamSession:
    """An entry of the session index, and a way to read its transcript."""

    key: str
    entry: Json
    lines: Callable[[], Iterator[str | bytes]]

    @property
    def updated_at(self) -> int:
        moment = self.entry.get("updatedAt")
        return moment if isinstance(moment, int) and 0 < moment < 2**48 else 0

    @property
    def origin(self) -> Json:
        delivery = as_dict(self.entry.get("delivery"))
        return as_dict(self.entry.get("origin") or delivery.get("origin"))


def sessions_of(directory: UpstreamDirectory, agent_id: str) -> list[UpstreamSession]:
    """Return an agent's sessions, the most recently used first."""
    folder = directory.root / "agents" / agent_id / "sessions"
    found = []
    if database := directory.agent_store(agent_id):
        for key, entry in database.sessions():
            lines = partial(database.transcript_lines, entry["sessionId"], folder / "cold")
            found.append(UpstreamSession(key, entry, lines))
    if not found:
        store = as_dict(directory.config.get("session")).get("store")
        index = directory.find(str(store).replace("{agentId}", agent_id)) if store else None
        found = list(_in_files(index or folder / "sessions.json"))
    # One store may be shared by all agents.
    own = [s for s in found if s.key.startswith(f"agent:{agent_id}:") or s.key[:6] != "agent:"]
    return sorted(own, key=lambda session: -session.updated_at)


def _in_files(index: Path) -> Iterator[UpstreamSession]:
    for key, value in read_if_exists(index).items():
        entry = as_dict(value)
        # The path is absolute, so only its last part survives a move. It may hold an earlier id.
        names = (entry.get("sessionFile") or "", f"{entry.get('sessionId')}.jsonl")
        files = [index.parent / PureWindowsPath(str(name)).name for name in names]
        yield UpstreamSession(key, entry, partial(_file_lines, files))


def _file_lines(candidates: list[Path]) -> Iterator[bytes]:
    if not (file := next(filter(Path.is_file, candidates), None)):
        raise ClawError("its transcript is missing")
    with file.open("rb") as lines:
        yield from lines
