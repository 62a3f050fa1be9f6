"""Picks the files to back up, by name, since the state directory may also be upstream's."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from openclaw import Paths
from openclaw_commons.agent_files import guest_folders
from openclaw_commons.roster import Roster
from openclaw_commons.text import well_formed

UPSTREAM_CONFIG = "openclaw.json"
DATABASES = (".sqlite", ".db")
IN_AGENT_DIR = "claw-*.json"
EARLIER_BACKUPS = "claw-backup-*.zip"
SCRATCH_PREFIX = ".claw-backup-"

# They mean something only to a running process, or are part of a database's own copy.
_TRANSIENT = (".lock", ".tmp", "-wal", "-shm", "-journal")
_RUNNING_GATEWAY = "gateway.json"


class BackupContents:
    """The files, folders and databases to copy, by their names in the backup. No transcripts."""

    def __init__(self, paths: Paths, roster: Roster, *, with_workspaces: bool) -> None:
        self.files: dict[str, Path] = {}
        self.databases: dict[str, Path] = {}
        self.moved: dict[str, str] = {}
        self.left_out: dict[Path, str] = {}
        self._paths = paths
        # A workspace may hold any of these, as a home folder would.
        self._avoid = {each.resolve() for each in (paths.state, paths.cache)}
        self._add_own_stores()
        self._add_user_files()
        self._add_agents(roster, with_workspaces)

    def _add_own_stores(self) -> None:
        state, data = self._paths.state, self._paths.data
        for path in self._walk(data):
            is_transient = path.name.endswith(_TRANSIENT) and path.is_file()
            if not is_transient and path != data / _RUNNING_GATEWAY:
                is_database = path.suffix in DATABASES and path.is_file()
                (self.databases if is_database else self.files)[_name(path, state)] = path
        for path in state.glob(f"agents/*/agent/{IN_AGENT_DIR}"):
            self.files[_name(path, state)] = path
        for folder in guest_folders(self._paths):
            self._add_folder(folder, _name(folder, state))

    def _add_user_files(self) -> None:
        state = self._paths.state
        for path in (self._paths.config, *self._paths.plugins.glob("*.py")):
            if path.is_file():
                self.files[_name(path, state)] = path
        is_shared = (state / UPSTREAM_CONFIG).exists()
        for path in filter(Path.exists, (state / ".env", state / "skills")):
            if is_shared:
                self.left_out[path] = "it is also the TypeScript OpenClaw's; copy it yourself"
            elif path.is_dir():
                self._add_folder(path, path.name)
            else:
                self.files[path.name] = path

    def _add_agents(self, roster: Roster, with_workspaces: bool) -> None:
        names: dict[Path, str] = {}
        for index, home in enumerate(roster.homes(self._paths).values()):
            entry, key = roster.list[index] if roster.list else None, f"agents.list[{index}]"
            if entry and entry.agent_dir:
                usual = f"agents/{home.id}/agent"
                name = self._relocate(f"{key}.agentDir", entry.agent_dir, usual)
                for path in home.agent_dir.glob(IN_AGENT_DIR):
                    self.files[f"{name}/{path.name}"] = path
            if not with_workspaces:
                continue
            name = names.get(home.workspace, f"restored/{home.id}")
            if entry and entry.workspace:
                name = self._relocate(f"{key}.workspace", entry.workspace, name)
            elif home.is_default and roster.defaults.workspace:
                name = self._relocate("agents.defaults.workspace", roster.defaults.workspace, name)
            else:
                name = _name(home.workspace, self._paths.state)
            if home.workspace.resolve() == self._paths.state.resolve():
                self.left_out[home.workspace] = "a workspace that is the state directory itself"
            elif home.workspace not in names:
                names[home.workspace] = name
                self._add_folder(home.workspace, name)

    def _relocate(self, key: str, configured: str, if_outside: str) -> str:
        """Return a configured folder's name, and note a setting that would lead back here."""
        state = Path(os.path.normpath(self._paths.state))
        folder = Path(os.path.normpath(self._paths.resolve(configured)))
        name = _name(folder, state) if folder.is_relative_to(state) else if_outside
        if Path(configured) != Path(name):
            self.moved[key] = name
        return name

    def _add_folder(self, folder: Path, name: str) -> None:
        for path in self._walk(folder):
            self.files[f"{name}/{_name(path, folder)}"] = path

    def _walk(self, root: Path) -> Iterator[Path]:
        """Yield all below a folder but links, which a guest or a model may have made."""
        folders = [root]
        while folders:
            with suppress(FileNotFoundError):
                for path in sorted(folders.pop().iterdir()):
                    if path.is_symlink():
                        self.left_out[path] = f"a link to {path.readlink()}"
                    elif well_formed(path.name) != path.name:
                        self.left_out[path] = "its name is not UTF-8"
                    elif path.match(EARLIER_BACKUPS):  # Or each would be twice the last one.
                        self.left_out[path] = "an earlier backup"
                    elif path.is_file():
                        yield path
                    elif path.is_dir() and not (path.resolve() in self._avoid or is_scratch(path)):
                        folders.append(path)
                        yield path


def is_scratch(folder: Path) -> bool:
    """Whether a backup is being made in it, or was when it was killed."""
    with suppress(OSError):
        return folder.name.startswith(SCRATCH_PREFIX) and all(
            re.fullmatch(r"draft|lock|\d+(-\w+)?", path.name) for path in folder.iterdir()
        )
    return False


def _name(path: Path, root: Path) -> str:
    return path.relative_to(root).as_posix()
