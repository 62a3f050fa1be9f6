"""Writes a backup, which appears under its name only once it is whole and on disk."""

import os
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from filelock import FileLock

from openclaw import ClawError, Paths
from openclaw_backup import manifest
from openclaw_backup.contents import SCRATCH_PREFIX, BackupContents, is_scratch
from openclaw_backup.snapshot_store import take_snapshot
from openclaw_commons.agent_files import is_transcript, transcript_sizes
from openclaw_commons.private import make_folder
from openclaw_commons.roster import Roster

BLOCK_BYTES = 2**20


def create(paths: Paths, roster: Roster, target: Path, *, with_workspaces: bool) -> dict[Path, str]:
    """Write a backup, and return what was left out and why."""
    if not paths.data.is_dir():
        raise ClawError(f"there is nothing to back up in {paths.state}")
    _refuse_to_replace(target)
    try:
        make_folder(target.parent)
        _remove_leftovers(target.parent)
        with (
            TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=target.parent) as name,
            FileLock(Path(name, "lock"), mode=0o600),
        ):
            scratch = Path(name)
            contents = BackupContents(paths, roster, with_workspaces=with_workspaces)
            draft = scratch / "draft"
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                with ZipFile(file, "w") as archive:
                    _fill(archive, paths, contents, scratch)
                file.flush()
                os.fsync(file.fileno())
            _refuse_to_replace(target)
            draft.rename(target)
    except OSError as error:
        is_draft = SCRATCH_PREFIX in str(error.filename)
        place = target if is_draft or not error.filename else error.filename
        raise ClawError(f"{place}: {error.strerror}. No backup was made") from None
    return contents.left_out


def _remove_leftovers(folder: Path) -> None:
    """Remove the scratch folders of backups that were killed. One under way holds its lock."""
    for scratch in filter(is_scratch, folder.glob(f"{SCRATCH_PREFIX}*")):
        with suppress(OSError):  # The lock's timeout is an OSError.
            FileLock(scratch / "lock", timeout=0, mode=0o600).acquire().lock.release()
            shutil.rmtree(scratch)


def _refuse_to_replace(target: Path) -> None:
    if os.path.lexists(target):
        raise ClawError(f"{target} is already there. Choose another name")


def _fill(archive: ZipFile, paths: Paths, contents: BackupContents, scratch: Path) -> None:
    now = datetime.now(UTC).replace(microsecond=0)
    copies = {path: scratch / str(n) for n, path in enumerate(contents.databases.values())}
    sizes = take_snapshot(copies, lambda: transcript_sizes(paths))
    for name, path in contents.databases.items():
        _add(archive, name, copies[path])
        copies[path].unlink()
    for path in filter(is_transcript, sizes):
        _add(archive, path.relative_to(paths.state).as_posix(), path, sizes[path])
    for name, path in contents.files.items():
        _add(archive, name, path)
    about = manifest.Manifest(
        version=manifest.VERSION,
        created_at=now,
        members=len(archive.infolist()),
        moved=contents.moved,
    )
    archive.writestr(manifest.NAME, about.model_dump_json())


def _add(archive: ZipFile, name: str, path: Path, size: int | None = None) -> None:
    with suppress(FileNotFoundError):  # It has been deleted meanwhile.
        info = ZipInfo.from_file(path, manifest.STATE + name, strict_timestamps=False)
        info.external_attr &= ~(0o077 << 16)  # Private also if another program unpacks it.
        if info.is_dir():
            archive.writestr(info, b"")
            return
        info.compress_type = ZIP_DEFLATED
        with path.open("rb") as source:
            # Measured again, since another file may have taken its place.
            left = info.file_size = os.fstat(source.fileno()).st_size if size is None else size
            with archive.open(info, "w") as member:
                while piece := source.read(min(left, BLOCK_BYTES)):
                    left -= member.write(piece)
