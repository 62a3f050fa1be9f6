"""Unpacks a backup, which may be damaged or not ours, into a folder that holds nothing."""

import os
import shutil
import stat
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import ceil
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile, ZipInfo

from filelock import FileLock, Timeout
from pydantic import ValidationError

from openclaw import ClawError, Config, ConfigError, Paths, Value, explain_invalid, write_atomically
from openclaw_backup import manifest
from openclaw_backup.manifest import Manifest
from openclaw_commons.private import make_folder

MAX_MANIFEST_BYTES = 2**20

# The last is how zipfile refuses encryption and unknown kinds of compression.
_DAMAGE = (BadZipFile, EOFError, ValueError, zlib.error, RuntimeError)
_DRAFT, _DONE_FILE = "state", "whole.json"


class _Unpacked(Value):
    about: Manifest
    is_config_set: bool


def restore(source: Path, target: Path) -> tuple[Manifest, bool]:
    """Unpack a backup. Return its manifest, and whether its config names the new folders."""
    try:
        with ZipFile(source) as archive:
            about = _manifest(archive)
            members = [each for each in archive.infolist() if each.filename != manifest.NAME]
            _check(members, about)
            with _scratch_in(target) as scratch:
                if earlier := _unpacked(scratch):
                    _move_in(scratch, target)
                    if earlier.about == about:
                        return about, earlier.is_config_set
                _clear_for_restore(scratch, target)
                _check_free_space(members, target)
                make_folder(scratch / _DRAFT)
                for member in members:
                    _unpack(archive, member, scratch / _DRAFT)
                is_config_set = _update_config_paths(scratch / _DRAFT, about)
                whole = _Unpacked(about=about, is_config_set=is_config_set)
                write_atomically(scratch / _DONE_FILE, whole.model_dump_json().encode())
                _move_in(scratch, target)
    except _DAMAGE as error:
        raise ClawError(
            f"{source} is damaged or is no backup of claw's: {error}. Nothing was restored"
        ) from None
    except OSError as error:
        raise ClawError(
            f"{error.filename or target}: {error.strerror or error}. Nothing was restored"
        ) from None
    return about, is_config_set


@contextmanager
def _scratch_in(target: Path) -> Iterator[Path]:
    """Make and lock the scratch folder, whose presence keeps a gateway from starting.

    It stays after a kill or an unfinished move. It is inside the target, since that may be a
    mount point, which cannot be renamed onto.
    """
    if os.path.lexists(target) and not target.is_dir():
        raise _not_empty(target)
    scratch = Paths({**os.environ, "OPENCLAW_STATE_DIR": str(target)}).restoring
    if target.is_dir() and not scratch.exists() and _has_other_files(scratch, target):
        raise _not_empty(target)
    make_folder(scratch)
    try:
        lock = FileLock(scratch / "lock", timeout=0, mode=0o600).acquire()
    except Timeout:
        raise ClawError(f"another restore into {target} is under way") from None
    try:
        with lock:
            yield scratch
    finally:
        if not ((scratch / _DONE_FILE).exists() and (scratch / _DRAFT).exists()):
            shutil.rmtree(scratch)


def _unpacked(scratch: Path) -> _Unpacked | None:
    """Return what an earlier restore had unpacked whole when it was cut off."""
    with suppress(FileNotFoundError):
        return _Unpacked.model_validate_json((scratch / _DONE_FILE).read_bytes())
    return None


def _move_in(scratch: Path, target: Path) -> None:
    if (draft := scratch / _DRAFT).exists():
        for path in sorted(draft.iterdir()):
            if os.path.lexists(target / path.name):
                raise ClawError(f"{target / path.name} is in the way. Move it, and restore again")
            path.rename(target / path.name)
        draft.rmdir()


def _clear_for_restore(scratch: Path, target: Path) -> None:
    if _has_other_files(scratch, target):
        raise _not_empty(target)
    target.chmod(0o700)
    for piece in filter(Path.exists, (scratch / _DRAFT, *target.glob(f"{scratch.name}-*"))):
        shutil.rmtree(piece)


def _has_other_files(scratch: Path, target: Path) -> bool:
    return any(not path.name.startswith(scratch.name) for path in target.iterdir())


def _not_empty(target: Path) -> ClawError:
    return ClawError(
        f"{target} is not empty, and nothing is ever overwritten. "
        "Move it aside, or name a new folder with --to"
    )


def _manifest(archive: ZipFile) -> Manifest:
    if manifest.NAME not in archive.namelist():
        raise ValueError(f"it has no {manifest.NAME}")
    with archive.open(manifest.NAME) as file:
        try:
            about = Manifest.model_validate_json(file.read(MAX_MANIFEST_BYTES))
        except ValidationError as error:
            raise ValueError(explain_invalid(error)) from None
    if about.version > manifest.VERSION:
        raise ClawError(f"{archive.filename} was written by a newer release; upgrade claw")
    return about


def _check(members: list[ZipInfo], about: Manifest) -> None:
    if len(members) != about.members:
        raise ValueError(f"it lists {len(members)} of {about.members} files")
    for member in members:
        name = member.filename
        if not name.startswith(manifest.STATE) or _escapes(name.removeprefix(manifest.STATE)):
            raise ValueError(f"{name!r} leads outside the state directory")
        if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            raise ValueError(f"{name!r} is a link or a device")
    for name in about.moved.values():
        if _escapes(name) or name.startswith("~") or "${" in name:
            raise ValueError(f"{name!r} leads outside the state directory")


def _escapes(name: str) -> bool:
    """Whether a name leads outside. On Windows a backslash, or a drive in any part, counts too."""
    parts = [Path(each) for each in PurePosixPath(name).parts]
    return any(part.anchor or ".." in part.parts for part in parts)


def _check_free_space(members: list[ZipInfo], target: Path) -> None:
    """Refuse a backup that does not fit. zipfile reads no more than a member's stated size."""
    needed, free = sum(each.file_size for each in members), shutil.disk_usage(target).free
    if needed > free:
        sizes = f"it takes {ceil(needed / 2**20):,} MiB, and {target} has {free >> 20:,} MiB free"
        raise ClawError(f"the disk is full: {sizes}")


def _unpack(archive: ZipFile, member: ZipInfo, root: Path) -> None:
    path = root / member.filename.removeprefix(manifest.STATE)
    make_folder(path if member.is_dir() else path.parent)
    if member.is_dir():
        return
    path.touch(mode=0o600 | (member.external_attr >> 16 & stat.S_IXUSR), exist_ok=False)
    with archive.open(member) as source, path.open("wb") as file:
        shutil.copyfileobj(source, file)
        file.flush()
        os.fsync(file.fileno())
    changed_at = time.mktime((*member.date_time, 0, 0, -1))
    os.utime(path, (changed_at, changed_at))


def _update_config_paths(state: Path, about: Manifest) -> bool:
    """Point the config at the restored folders, or the copy would work in the original's."""
    if about.moved:
        env = {**os.environ, "OPENCLAW_STATE_DIR": str(state)}
        paths = Paths(env)
        paths.last_good.unlink(missing_ok=True)
        try:
            Config(paths, env).set(about.moved)
        except ConfigError:  # It was copied with a fault, which must not cost the whole backup.
            return False
    return True
