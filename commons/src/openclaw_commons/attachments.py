"""Where the files that a conversation receives are kept: `attachments/` in its workspace."""

from hashlib import sha256
from pathlib import Path

from openclaw import ClawError, Run, write_atomically
from openclaw_commons.private import make_folder

FOLDER = "attachments"


def folder_prefix(session_key: str) -> str:
    """Return how the names of a conversation's folders begin, by which they are deleted with it."""
    return f"{_digest(session_key)[:12]}-"


def save_attachment(run: Run, batch: str, name: str, data: bytes) -> str:
    """Save a file under a plain `name`, and return its path within the workspace. This blocks.

    Files with the same `batch`, such as a message's id, share a folder.
    """
    relative = Path(FOLDER, folder_prefix(run.session_key) + _digest(batch)[:8], name)
    target = (run.workspace / relative).resolve()
    if not target.is_relative_to(run.workspace.resolve()):
        raise ClawError("the workspace's attachments folder leads out of the workspace")
    make_folder(target.parent)
    write_atomically(target, data)
    return relative.as_posix()


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()
