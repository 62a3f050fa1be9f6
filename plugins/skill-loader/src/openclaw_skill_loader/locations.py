"""Where skills are looked for, and which folders there may count as one. All of this blocks."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from openclaw import Host
from openclaw_skill_loader.manifest import InvalidSkill, printable
from openclaw_skill_loader.settings import SkillSettings

FILE = "SKILL.md"
MAX_FOLDERS = 2000


@dataclass(frozen=True)
class SkillLocation:
    """A folder that is searched for skills."""

    source: str
    path: Path
    boundary: Path | None = None
    """Where links must stay, in a place that the agent itself can write to."""


def locations(host: Host, workspace: Path) -> list[SkillLocation]:
    """Return them by precedence, the highest first."""
    paths, workspace = host.paths, workspace.resolve()
    extra = host.config.get(SkillSettings).skills.load.extra_dirs
    return [
        SkillLocation("workspace", workspace / "skills", workspace),
        SkillLocation("project", workspace / ".agents" / "skills", workspace),
        SkillLocation("personal", paths.home / ".agents" / "skills"),
        SkillLocation("managed", paths.state / "skills"),
        *(SkillLocation("bundled", folder.path) for folder in host.registry.skills.values()),
        *(SkillLocation("extra", paths.resolve(folder)) for folder in extra),
    ]


def skill_files(location: SkillLocation) -> Iterator[Path]:
    """Yield each SKILL.md in the location, or in a group one level down, its folder resolved."""
    root = Path(os.path.realpath(location.path))
    if location.source == "extra" and os.path.lexists(root / FILE):
        yield root / FILE
        return
    pending = [(folder, True) for folder in _subfolders(root)]
    for count, (folder, may_be_group) in enumerate(pending, 1):
        if count > MAX_FOLDERS:
            raise InvalidSkill(f"it holds over {MAX_FOLDERS} folders, and the rest are left out")
        if os.path.lexists(file := folder / FILE):
            yield file
        elif may_be_group:
            pending += ((inner, False) for inner in _subfolders(folder))


def check_folder(file: Path, location: SkillLocation, private: tuple[Path, ...]) -> None:
    """Refuse a skill whose folder holds more than a skill, since it becomes readable."""
    if printable(text := str(file)) != text or "\n" in text:
        raise InvalidSkill("its path holds unprintable characters; rename the folder")
    folder = file.parent
    if location.boundary and not folder.is_relative_to(location.boundary):
        raise InvalidSkill(
            f"a link in {location.path} leads here, out of the workspace; copy the skill in, "
            "or name its folder in skills.load.extraDirs"
        )
    if folder in private:
        raise InvalidSkill("its folder holds the home or state directory; give it one of its own")
    if file.is_symlink() and not Path(os.path.realpath(file)).is_relative_to(folder):
        raise InvalidSkill("it is a link that leaves its folder; link the whole folder instead")


def private_folders(host: Host) -> tuple[Path, ...]:
    ours = (host.paths.home.resolve(), host.paths.state.resolve())
    return tuple(folder for each in ours for folder in (each, *each.parents))


def _subfolders(parent: Path) -> list[Path]:
    try:
        with os.scandir(parent) as entries:
            found = sorted(islice(filter(_may_hold_skills, entries), MAX_FOLDERS + 1), key=_name)
    except OSError:
        return []
    return [
        Path(os.path.realpath(each)) if each.is_symlink() else parent / each.name for each in found
    ]


def _name(entry: os.DirEntry[str]) -> str:
    return entry.name


def _may_hold_skills(entry: os.DirEntry[str]) -> bool:
    if entry.name.startswith(".") or entry.name in ("node_modules", "__pycache__"):
        return False
    return entry.is_symlink() or entry.is_dir()
