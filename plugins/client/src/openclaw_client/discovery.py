"""Find a state directory's running gateway by its lock and `gateway.json`. Every call blocks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import ValidationError

from openclaw import ClawError, Paths, Value, write_atomically

# The gateway starts last and stops first, so its own lock would not keep out a second agent,
# which would take up the first one's inbox.
HOST_LOCK = "up.lock"
_FILE = "gateway.json"
_LOCK = "gateway.lock"
# `find_gateway` holds the lock for an instant, which must not turn a starting gateway away.
_LOCK_WAIT_SECONDS = 0.5

ANOTHER_GATEWAY = (
    "A second gateway needs its own OPENCLAW_STATE_DIR and --port; a node, only the directory."
)


class RunningGateway(Value):
    """What `gateway.json` says of the process that wrote it."""

    version: Literal[1] = 1
    url: str
    """Always on loopback, or a local socket."""
    pid: int
    tls_fingerprint: str | None = None


def acquire_lock(paths: Paths, name: str = _LOCK) -> BaseFileLock:
    """Take a lock that the system lets go of when this process ends, however it ends."""
    paths.create()
    lock = FileLock(paths.data / name, mode=0o600, thread_local=False)
    try:
        lock.acquire(timeout=_LOCK_WAIT_SECONDS)
    except Timeout:
        first = find_gateway(paths)
        who = f"pid {first.pid}, at {first.url}" if first else "it is starting or stopping"
        raise ClawError(
            f"a gateway already runs on {paths.state} ({who}). {ANOTHER_GATEWAY}"
        ) from None
    return lock


def publish(paths: Paths, gateway: RunningGateway) -> None:
    write_atomically(paths.data / _FILE, gateway.model_dump_json(exclude_none=True).encode())


def unpublish(paths: Paths) -> None:
    (paths.data / _FILE).unlink(missing_ok=True)


def find_gateway(paths: Paths) -> RunningGateway | None:
    """Return the gateway, if it is alive. After a crash, a stranger may have its port."""
    try:
        gateway = RunningGateway.model_validate_json((paths.data / _FILE).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
    try:
        with FileLock(paths.data / _LOCK, timeout=0, mode=0o600):
            return None
    except Timeout:
        return gateway


@contextmanager
def while_stopped(paths: Paths) -> Iterator[None]:
    """Keep a gateway from starting, for work on stores that it would hold in memory."""
    paths.create()  # Its errors must not pass for a running gateway.
    try:
        lock = acquire_lock(paths, HOST_LOCK)
    except ClawError:
        raise ClawError(f"a gateway runs on {paths.state}; stop it first") from None
    try:
        yield
    finally:
        lock.release()
