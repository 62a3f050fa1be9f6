"""One bounded page of a text file or a folder, or an image."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from openclaw import Image, Text, ToolError
from openclaw_commons.pictures import MAX_PICTURE_BYTES, as_image, picture_type

PAGE_LINES = 2000
PAGE_CHARS = 50_000
MAX_SKIPPED_CHARS = 64_000_000
MAX_FOLDER_ENTRIES = 50_000


def read_file(file: Path, path: str, offset: int, limit: int) -> str | list[Text | Image]:
    with file.open("rb") as stream:
        start = stream.read(4096)
    if picture_type(start):
        return _image(file, path)
    if b"\0" in start:
        raise ToolError(f"{file.name} is binary or UTF-16. Convert it to UTF-8 text to read it.")
    with file.open(encoding="utf-8-sig", errors="replace") as text:
        # A line longer than a page counts as several, so that all of it can be reached.
        page = _page(iter(partial(text.readline, PAGE_CHARS), ""), offset, limit)
    if "\ufffd" in page:
        page += "\n[\ufffd stands for bytes that are not UTF-8.]"
    return page or "[The file is empty.]"


def read_folder(folder: Path, offset: int, limit: int) -> str:
    with os.scandir(folder) as entries:
        names = sorted(_entry_name(entry) for entry in islice(entries, MAX_FOLDER_ENTRIES + 1))
    if len(names) > MAX_FOLDER_ENTRIES:
        raise ToolError(f"The folder has over {MAX_FOLDER_ENTRIES} entries. Name a file in it.")
    return _page(names, offset, limit) or "[The folder is empty.]"


def _entry_name(entry: os.DirEntry[str]) -> str:
    name = os.fsencode(entry.name).decode(errors="replace")
    return f"{name}/\n" if entry.is_dir(follow_symlinks=False) else f"{name}\n"


def _image(file: Path, path: str) -> list[Text | Image]:
    if file.stat().st_size > MAX_PICTURE_BYTES:
        raise ToolError(f"The image is over {MAX_PICTURE_BYTES >> 20} MiB. Read a smaller copy.")
    image = as_image(file.read_bytes(), path)
    return [image] if image else []


def _page(lines: Iterable[str], offset: int, limit: int) -> str:
    shown: list[str] = []
    size = 0
    for line in _from_line(lines, offset):
        size += len(line)
        if shown and (len(shown) >= min(limit, PAGE_LINES) or size > PAGE_CHARS):
            after = offset + len(shown)
            return f"{''.join(shown)}\n[Lines {offset}-{after - 1}. Read on with offset={after}.]"
        shown.append(line)
    return "".join(shown)


def _from_line(lines: Iterable[str], offset: int) -> Iterator[str]:
    number = skipped = 0
    for number, line in enumerate(lines, 1):
        if number >= offset:
            yield line
        elif (skipped := skipped + len(line)) > MAX_SKIPPED_CHARS:
            raise ToolError("That offset is too far into a huge file. Use a command such as tail.")
    if offset > max(number, 1):
        raise ToolError(f"offset {offset} is past the end: there are {number} lines.")
