"""The skills of an agent: every copy found, which one won, and whether it is on."""

import asyncio
import re
import stat
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from openclaw import ClawError, Host, Run, Value, did_you_mean
from openclaw_skill_loader.gating import Obstacle, SkillGate, configured_env
from openclaw_skill_loader.locations import (
    SkillLocation,
    check_folder,
    locations,
    private_folders,
    skill_files,
)
from openclaw_skill_loader.manifest import InvalidSkill, SkillManifest, parse, printable
from openclaw_skill_loader.settings import SkillSettings

MAX_CACHED = 4096


class Copy(Value):
    """Where a copy of a skill is."""

    source: str
    file_path: str


class Problem(Copy):
    """A skill that cannot be loaded, and why."""

    reason: str


@dataclass(frozen=True)
class Skill:
    """The copy of a skill that won, and what keeps it off."""

    manifest: SkillManifest
    source: str
    file: Path
    obstacles: tuple[Obstacle, ...]
    shadowed: list[Copy] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.manifest.name

    def instructions(self) -> str:
        """Return the body of its SKILL.md. This blocks."""
        try:
            body = parse(self.file.read_bytes(), self.name)[1]
        except OSError as error:
            raise InvalidSkill(f"{self.file}: {error.strerror}") from None
        return body.replace("{baseDir}", str(self.file.parent))


@dataclass
class SkillCatalog:
    """The skills that one scan found for an agent."""

    agent_id: str
    workspace: Path
    skills: dict[str, Skill] = field(default_factory=dict)
    """The winners by `slug`, in order of precedence."""
    problems: list[Problem] = field(default_factory=list)

    @property
    def eligible(self) -> list[Skill]:
        return [skill for skill in self.skills.values() if not skill.obstacles]

    def find(self, name: str) -> Skill:
        if skill := self.skills.get(slug(name)):
            return skill
        for problem in self.problems:
            if slug(Path(problem.file_path).parent.name) == slug(name):
                raise ClawError(f"{problem.file_path} cannot be loaded: {problem.reason}")
        raise ClawError(f"There is no skill {name!r}.{did_you_mean(name, self.skills)}")


def slug(name: str) -> str:
    """Return the name as one word that is easy to type."""
    return re.sub(r"[\s_]+", "-", name.casefold())


class SkillLibrary:
    """Finds skills. It reads the disk at each call, but parses only what has changed."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._parsed = lru_cache(MAX_CACHED)(_parse_file)
        # Sessions that begin together would otherwise each parse the same files.
        self._scanning = threading.Lock()

    async def catalog(self, agent_id: str, workspace: Path) -> SkillCatalog:
        return await asyncio.to_thread(self._scan, agent_id, workspace)

    async def variables(self, run: Run) -> Mapping[str, str]:
        """Return what the owner has configured for the skills that are on."""
        settings = self._host.config.get(SkillSettings)
        if not any(entry.env or entry.api_key for entry in settings.skills.entries.values()):
            return {}
        skills = (await self.catalog(run.agent_id, run.workspace)).eligible
        given = (configured_env(skill.manifest, settings) for skill in reversed(skills))
        return {name: value for each in given for name, value in each.items()}

    def preview(self, file: Path, agent_id: str) -> Skill:
        """Load a skill that is not installed. This blocks."""
        try:
            manifest = self._manifest(file)
        except InvalidSkill as error:
            raise ClawError(printable(f"{file} cannot be loaded: {error}")) from None
        obstacles = SkillGate(self._host, agent_id).obstacles(manifest, "path")
        return Skill(manifest, "path", file, obstacles)

    def _scan(self, agent_id: str, workspace: Path) -> SkillCatalog:
        catalog = SkillCatalog(agent_id, workspace.resolve())
        gate = SkillGate(self._host, agent_id)
        with self._scanning:
            for source, file, manifest in self._copies(catalog):
                if not (winner := catalog.skills.get(key := slug(manifest.name))):
                    obstacles = gate.obstacles(manifest, source)
                    catalog.skills[key] = Skill(manifest, source, file, obstacles)
                elif winner.file != file:
                    winner.shadowed.append(Copy(source=source, file_path=str(file)))
        return catalog

    def _copies(self, catalog: SkillCatalog) -> Iterator[tuple[str, Path, SkillManifest]]:
        def note(location: SkillLocation, path: Path, error: InvalidSkill) -> None:
            problem = Problem(
                source=location.source, file_path=printable(str(path)), reason=str(error)
            )
            catalog.problems.append(problem)

        private = private_folders(self._host)
        for location in locations(self._host, catalog.workspace):
            try:
                for file in skill_files(location):
                    try:
                        check_folder(file, location, private)
                        yield location.source, file, self._manifest(file)
                    except InvalidSkill as error:
                        note(location, file, error)
            except InvalidSkill as error:
                note(location, location.path, error)

    def _manifest(self, file: Path) -> SkillManifest:
        limit = self._host.config.get(SkillSettings).skills.limits.max_skill_file_bytes
        try:
            status = file.stat()
            if not stat.S_ISREG(status.st_mode):
                raise InvalidSkill("it is not a regular file")
            if status.st_size > limit:
                raise InvalidSkill(f"it is over {limit} bytes (skills.limits.maxSkillFileBytes)")
            version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            parsed = self._parsed(file, version)
        except OSError as error:
            raise InvalidSkill(error.strerror) from None
        if isinstance(parsed, str):
            raise InvalidSkill(parsed)
        return parsed


def _parse_file(file: Path, version: tuple[int, ...]) -> SkillManifest | str:
    """Return the manifest or, so that it is cached too, the fault. `version` keys the cache."""
    try:
        return parse(file.read_bytes(), file.parent.name)[0]
    except InvalidSkill as error:
        return str(error)
