"""Cutting a text into chunks that cite their lines."""

from collections.abc import Iterator

from openclaw import MemoryChunk


def chunks_of(path: str, text: str, limit: int, overlap: int) -> list[MemoryChunk]:
    """Return runs of whole lines, and pieces of a long one, of up to `limit` bytes.

    Each run repeats up to `overlap` bytes of the one before. Appending changes only the last.
    """
    lines = text.split("\n")
    sizes = [len(line.encode()) + 1 for line in lines]
    chunks: list[MemoryChunk] = []
    start = done = 0
    while start < len(lines):
        if not lines[start].strip():
            start += 1
            continue
        if sizes[start] > limit:
            chunks += (
                MemoryChunk(path, start + 1, start + 1, p) for p in _pieces(lines[start], limit)
            )
            start += 1
            continue
        end, size = start, 0
        while end < len(lines) and size + sizes[end] <= limit:
            size, end = size + sizes[end], end + 1
        last = end
        while not lines[last - 1].strip():
            last -= 1
        if last > done:
            chunks.append(MemoryChunk(path, start + 1, last, "\n".join(lines[start:last])))
            done = last
        if end == len(lines):
            break
        room, first, start = min(overlap, limit - sizes[end]), start, end
        while start - 1 > first and sizes[start - 1] <= room:
            room, start = room - sizes[start - 1], start - 1
    return chunks


def _pieces(line: str, limit: int) -> Iterator[str]:
    """Cut at a space where there is one. Elsewhere overlap, so that no word is lost in the cut."""
    start = 0
    while start < len(line):
        piece = line[start : start + limit].encode()[:limit].decode(errors="ignore")
        step = len(piece)
        if start + step < len(line):
            if (space := piece.rfind(" ", step // 2)) > 0:
                piece, step = piece[:space], space + 1
            else:
                step -= step // 8
        if piece.strip():
            yield piece
        start += step
