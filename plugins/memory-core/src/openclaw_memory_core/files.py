"""Reading and changing notes. Everything here blocks."""

import os
import stat
from codecs import BOM_UTF8
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout

from openclaw import ClawError, write_atomically
from openclaw_commons.private import make_folder

MAX_BYTES = 16 * 1024 * 1024
LOCK_SECONDS = 30


def read(file: Path, name: str) -> str | None:
    """Return the text with `\\n` line ends, or None if there is no such file."""
    raw = _read_bytes(file, name)
    return None if raw is None else _decode(raw, name)


def rewrite(file: Path, name: str, lock: Path, change: Callable[[str], str]) -> str:
    """Apply `change`, keeping the file's BOM and line ends, and return the new text."""
    try:
        make_folder(lock.parent)
        with FileLock(lock, timeout=LOCK_SECONDS, mode=0o600):
            raw = _read_bytes(file, name) or b""
            old = _decode(raw, name)
            if (new := change(old)) != old:
                _write(file, name, raw, old, new)
            return new
    except Timeout:
        raise ClawError(f"{name} is being changed by another process; try again") from None
    except OSError as error:
        raise ClawError(f"{name} cannot be written: {error.strerror}") from None


def append_lines(old: str, lines: str) -> str:
    gap = "\n" if old and not old.endswith("\n") else ""
    return old + gap + normalise_newlines(lines).removesuffix("\n") + "\n"


def normalise_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _write(file: Path, name: str, raw: bytes, old: str, new: str) -> None:
    if "\0" in new:
        raise ClawError("a note cannot hold a NUL character")
    only_adds = new.startswith(old)
    text = new[len(old) :] if only_adds else new
    data = (text.replace("\n", "\r\n") if b"\r\n" in raw else text).encode(errors="replace")
    if len(data) + (len(raw) if only_adds else 0) > MAX_BYTES:
        raise ClawError(f"{name} would be larger than 16 MiB; move some of it to another file")
    make_folder(file.parent)
    if only_adds and raw:  # An editor that takes no lock then loses nothing either.
        _append(file, data)
    else:
        write_atomically(file, (BOM_UTF8 if raw.startswith(BOM_UTF8) else b"") + data)


def _append(file: Path, data: bytes) -> None:
    """Append all or nothing: half a character at the end would make the note unreadable."""
    with file.open("ab", buffering=0) as stream:
        size = stream.tell()
        try:
            while data:
                data = data[stream.write(data) :]
            os.fsync(stream.fileno())
        except OSError:
            stream.truncate(size)
            raise


def _read_bytes(file: Path, name: str) -> bytes | None:
    try:
        info = file.stat()
        if not stat.S_ISREG(info.st_mode):
            raise ClawError(f"{name} is not a plain file")
        if info.st_size > MAX_BYTES:
            raise ClawError(f"{name} is larger than 16 MiB; split it")
        return file.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ClawError(f"{name} cannot be read: {error.strerror}") from None


def _decode(raw: bytes, name: str) -> str:
    try:
        if b"\0" not in raw:
            return normalise_newlines(raw.decode("utf-8-sig"))
    except UnicodeDecodeError:
        pass
    raise ClawError(f"{name} is not UTF-8 text, or holds a NUL; save it again as plain UTF-8")
