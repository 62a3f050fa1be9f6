"""Converts paths and file names for another operating system."""

import re
from typing import Any

PATH_FIELDS = ("cwd", "workdir", "path", "paths", "filePath", "outPath")


def for_platform(path: str, platform: str) -> str:
    if "://" in path:
        return path
    if platform.lower().startswith("win"):
        return path.replace("/", "\\")
    # A backslash is an ordinary character in a path that is plainly POSIX.
    is_posix = "/" in path and not re.match(r"[A-Za-z]:[\\/]|\\\\", path)
    return path if is_posix else path.replace("\\", "/")


def convert_fields(params: Any, platform: str) -> Any:
    """Convert the fields that hold paths. Commands and prose stay as they were written."""

    def convert(value: Any) -> Any:
        return for_platform(value, platform) if isinstance(value, str) else value

    if not isinstance(params, dict):
        return params
    found = ((name, params[name]) for name in PATH_FIELDS if name in params)
    return params | {
        name: list(map(convert, value)) if isinstance(value, list) else convert(value)
        for name, value in found
    }


def file_name(path: str) -> str:
    """Return the last part of a path from any system, fit to be saved on any other."""
    name = re.sub(r'[\x00-\x1f\x7f:*?"<>|]', "_", re.split(r"[/\\]", path)[-1]).strip(" .")
    tail = name.encode(errors="replace")[-200:]  # File systems limit bytes, not characters.
    return tail.decode(errors="ignore") or "file"
