"""Finds agents' transcripts and guests' files, which outlast the plugin that wrote them."""

import json
from contextlib import suppress
from pathlib import Path

from openclaw import Paths

TRANSCRIPTS = "agents/*/sessions/*.jsonl"
MAX_HEADER_BYTES = 2**16


def transcript_sizes(paths: Paths) -> dict[Path, int]:
    """Measure every file that may be a transcript, quickly and without opening any.

    Transcripts only grow, so these many bytes of each are its state at this moment. In a shared
    state directory upstream's files are among them, which `is_transcript` tells from ours.
    """
    sizes = {}
    for path in paths.state.glob(TRANSCRIPTS):
        with suppress(FileNotFoundError):
            sizes[path] = path.stat().st_size
    return sizes


def is_transcript(path: Path) -> bool:
    """Whether the file is ours. One with a damaged or missing header is: the rest is still read."""
    try:
        with path.open("rb") as file:
            first = json.loads(file.readline(MAX_HEADER_BYTES))
    except FileNotFoundError:
        return False
    except ValueError:
        return True
    return not isinstance(first, dict) or first.get("format") == "claw" or "seq" in first


def guest_folders(paths: Paths) -> list[Path]:
    """Return the folders that hold guests' files, also of agents that have left the config."""
    return list(paths.state.glob("agents/*/guests"))
