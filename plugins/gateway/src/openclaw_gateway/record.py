"""The lock and the record by which a state directory's running gateway is known. All block."""

from __future__ import annotations

from typing import Literal

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import ValidationError

from openclaw import ClawError, Paths, Value, write_atomically

_RECORD = "gateway.json"
_LOCK = "gateway.lock"
# `find` holds the lock for an instant, which must not turn a starting gateway away.
_PATIENCE_SECONDS = 0.5

ANOTHER_GATEWAY = (
    "A second gateway needs its own OPENCLAW_STATE_DIR and --port; a node, only the directory."
)


class Record(Value):
    version: Literal[1] = 1
    url: str
    """Always on loopback, or a local socket."""
    pid: int
    tls_fingerprint: str | None = None


def claim(paths: Paths, name: str = _LOCK) -> BaseFileLock:
    """Take a lock that the system lets go of when this process ends, however it ends."""
    paths.create()
    lock = FileLock(paths.data / name, mode=0o600, thread_local=False)
    try:
        lock.acquire(timeout=_PATIENCE_SECONDS)
    except Timeout:
        first = find(paths)
        who = f"pid {first.pid}, at {first.url}" if first else "it is starting or stopping"
        raise ClawError(
            f"a gateway already runs on {paths.state} ({who}). {ANOTHER_GATEWAY}"
        ) from None
    return lock


def publish(paths: Paths, record: Record) -> None:
    write_atomically(paths.data / _RECORD, record.model_dump_json(exclude_none=True).encode())


def withdraw(paths: Paths) -> None:
    (paths.data / _RECORD).unlink(missing_ok=True)


def find(paths: Paths) -> Record | None:
    """Return the record while its gateway lives. After a crash, a stranger may have its port."""
    try:
        record = Record.model_validate_json((paths.data / _RECORD).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
    try:
        with FileLock(paths.data / _LOCK, timeout=0, mode=0o600):
            return None
    except Timeout:
        return record


find_gateway = find  # Its name in `api`.
