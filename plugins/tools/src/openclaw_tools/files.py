"""The `read`, `write` and `edit` tools. They block, so the core runs them in threads."""

import errno
import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from openclaw import Image, Text, Tool, ToolContext, ToolError, Value, write_atomically
from openclaw_commons.confinement import confine
from openclaw_commons.private import make_folder
from openclaw_tools.editing import apply_edits
from openclaw_tools.reading import PAGE_LINES, read_file, read_folder

MAX_EDIT_BYTES = 10_000_000
MAX_EDITS = 200

_READS = {"What does plan.md say?": {"path": "plan.md"}, "List my files": {"path": "."}}
# A small model that meant to add a line would replace the file, so it may only append.
_WRITES = {"Put milk in list.txt": {"path": "list.txt", "content": "milk", "append": True}}


class Edit(Value):
    old_text: str
    new_text: str


class FileTools:
    """The three tools, and the lock that they share."""

    def __init__(self) -> None:
        # Sessions share a workspace, and one's edit must not undo another's.
        self._write_lock = threading.Lock()

    def tools(self) -> list[Tool]:
        return [
            Tool(self.read, group="fs", guest_safe=True, read_only=True, examples=_READS),
            Tool(self.write, group="fs", guest_safe=True, examples=_WRITES),
            Tool(self.edit, group="fs", guest_safe=True),
        ]

    def read(
        self, context: ToolContext, path: str, offset: int | None = None, limit: int | None = None
    ) -> str | list[Text | Image]:
        """Read a text file or an image, or list a folder. Paths start at the workspace.
        offset (the first is 1) and limit count lines."""
        if min(offset or 0, limit or 0) < 0:
            raise ToolError("offset and limit cannot be negative.")
        with _as_tool_errors(path):
            target = confine(path, context, writing=False)
            if target.is_dir():
                return read_folder(target, offset or 1, limit or PAGE_LINES)
            _regular_size(target, path)
            return read_file(target, path, offset or 1, limit or PAGE_LINES)

    def write(self, context: ToolContext, path: str, content: str, append: bool = False) -> str:
        """Create a file, with its folders, or replace all that it holds, or append lines."""
        with self._write_lock, _as_tool_errors(path):
            target = confine(path, context, writing=True)
            data = content.encode()
            if target.exists():
                _regular_size(target, path)
                _replace(target, _whole_lines(target, path) + data if append else data)
            elif _would_be_exposed(target, context):
                make_folder(target.parent)
                write_atomically(target, data)
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(target, data, mode=_usual_mode(target.parent))
        return f"Wrote {len(data)} bytes to {path}."

    def edit(self, context: ToolContext, path: str, edits: list[Edit]) -> str:
        """Replace exact text in a file. Each oldText must occur once in the file as it is now,
        and overlap no other. All edits apply or none."""
        if not 0 < len(edits) <= MAX_EDITS:
            raise ToolError(f"Give between 1 and {MAX_EDITS} edits.")
        with self._write_lock, _as_tool_errors(path):
            target = confine(path, context, writing=True)
            pairs = [(edit.old_text, edit.new_text) for edit in edits]
            # As plain UTF-8, a BOM is one more character that no edit touches.
            _replace(target, apply_edits(_read_for_edit(target, path).decode(), pairs).encode())
        return f"Edited {path}."


@contextmanager
def _as_tool_errors(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ToolError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ToolError(f"{path} is not UTF-8, and an edit would damage it.") from None
    except UnicodeEncodeError:
        raise ToolError("The text holds half of a surrogate pair. Nothing was written.") from None


def _regular_size(file: Path, shown: str) -> int:
    """Refuse folders, and the pipes and devices that would never answer."""
    status = file.stat()
    if not stat.S_ISREG(status.st_mode):
        raise ToolError(f"{shown} is not a regular file.")
    return status.st_size


def _read_for_edit(file: Path, shown: str) -> bytes:
    if _regular_size(file, shown) > MAX_EDIT_BYTES:
        raise ToolError(f"{shown} is over {MAX_EDIT_BYTES} bytes, too large to edit.")
    return file.read_bytes()


def _whole_lines(file: Path, shown: str) -> bytes:
    data = _read_for_edit(file, shown)
    data.decode()  # Text in another encoding would be damaged by what is added.
    return data + b"\n" if data and not data.endswith(b"\n") else data


def _replace(file: Path, data: bytes) -> None:
    if not file.stat().st_mode & stat.S_IWUSR:  # A rename would take no notice of it.
        raise PermissionError(errno.EACCES, "the file is marked read-only")
    write_atomically(file, data)


def _would_be_exposed(file: Path, context: ToolContext) -> bool:
    """Return whether it is the agent's private file, in a workspace that others may enter."""
    workspace = context.run.workspace.resolve()
    is_own = file.is_relative_to(context.host.paths.state.resolve()) or any(
        file.is_relative_to(workspace / name) for name in ("MEMORY.md", "USER.md", "memory")
    )
    return is_own and not (workspace.exists() and workspace.stat().st_mode & 0o077 == 0)


def _usual_mode(folder: Path) -> int:
    """Return the mode that a new file gets. Asking for the umask would change it for a moment."""
    probe = folder / f".{os.urandom(6).hex()}.tmp"
    probe.touch(exist_ok=False)
    try:
        return stat.S_IMODE(probe.stat().st_mode)
    finally:
        probe.unlink()
