"""Which files make up a scope, and who may see it. All access to memory starts here."""

import os
import re
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from openclaw import ClawError, MemoryScope, Paths
from openclaw_memory_core import files
from openclaw_memory_core.agents import MemoryAgent
from openclaw_memory_core.api import Reader

LASTING_FILE = "MEMORY.md"
DAILY_FOLDER = "memory"
DIARY_FILE = "DREAMS.md"


@dataclass(frozen=True)
class MemoryArea:
    """One agent's files in one scope. Only links in `base` itself and in `extras` are trusted."""

    agent_id: str
    scope: MemoryScope
    base: Path
    folder: str = ""
    prefix: str = ""
    """Put before its paths when they are cited."""
    extras: tuple[Path, ...] = ()

    @property
    def root(self) -> Path:
        return self.base / self.folder

    @property
    def id(self) -> str:
        return f"{self.agent_id}-{self.scope}-{_digest(str(self.root))}"

    @property
    def sources(self) -> list[Path]:
        """The files and folders that are indexed."""
        return [*(self.root / name for name in self._own_names), *self.extras]

    def name_of(self, file: Path) -> str:
        return (file.relative_to(self.root) if file.is_relative_to(self.root) else file).as_posix()

    def contains(self, path: str) -> bool:
        """Whether a path names one of this area's notes. The disk is not looked at."""
        if self.scope == "account" and path == DIARY_FILE:
            return True
        return "\0" not in path and _is_note(self.root / path, self.sources)

    def locate(self, path: str) -> Path:
        """Return the real file, unless links lead out of the scope. This blocks."""
        real = Path(os.path.realpath(self.root / path))
        root = self.base.resolve() / self.folder
        allowed = [root / name for name in self._own_names] + [
            each.resolve() for each in self.extras
        ]
        if not (_is_note(real, allowed) or (self.scope == "account" and real == root / DIARY_FILE)):
            raise ClawError(f"{self.prefix}{path} is a link that leads out of this memory")
        return real

    def read(self, path: str) -> str | None:
        """Return a note's text, or None if there is no such file. This blocks."""
        return files.read(self.locate(path), self.prefix + path)

    def is_extra(self, place: Path) -> bool:
        """Whether it is, or leads to, somewhere within `extras`. This blocks."""
        real = Path(os.path.realpath(place))
        return any(real.is_relative_to(os.path.realpath(each)) for each in self.extras)

    @property
    def _own_names(self) -> tuple[str, ...]:
        return (
            (LASTING_FILE, "USER.md", DAILY_FOLDER)
            if self.scope == "account"
            else (LASTING_FILE, DAILY_FOLDER)
        )


def areas_for(paths: Paths, agent: MemoryAgent, reader: Reader) -> list[MemoryArea]:
    areas = [] if reader.caller.is_guest else [account_area(paths, agent)]
    org = reader.caller.org_id
    if org and re.fullmatch(r"\w([\w.@-]{0,126}\w)?", org):
        folder = f"orgs/{org}"
        areas.append(
            MemoryArea(agent.home.id, "enterprise", agent.home.workspace, folder, f"{folder}/")
        )
    if reader.session_key:
        areas.append(session_area(paths, agent.home.id, reader.session_key))
    return areas


def account_area(paths: Paths, agent: MemoryAgent) -> MemoryArea:
    workspace = agent.home.workspace
    extras = (
        Path(os.path.normpath(paths.resolve(each) if each.startswith("~") else workspace / each))
        for each in agent.options.memory_search.extra_paths
    )
    return MemoryArea(agent.home.id, "account", workspace, extras=tuple(extras))


def session_area(paths: Paths, agent_id: str, key: str) -> MemoryArea:
    folder = f"memory/sessions/{agent_id}/{_digest(key)}"
    return MemoryArea(agent_id, "session", paths.data, folder, "session/")


def _is_note(file: Path, sources: list[Path]) -> bool:
    return file.suffix.lower() == ".md" and any(
        file.is_relative_to(source)
        and not any(part.startswith(".") for part in file.parts[len(source.parts) :])
        for source in sources
    )


def _digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:24]
