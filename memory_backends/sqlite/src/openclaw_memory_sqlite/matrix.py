"""Vectors at a byte a dimension, and the arithmetic on them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from openclaw import ClawError

BLOCK_ROWS = 512

Floats = NDArray[np.float32]


class _Block(NamedTuple):
    ids: NDArray[np.int64]
    rows: NDArray[np.int8]
    lengths: Floats


class VectorMatrix(NamedTuple):
    """Every chunk's vector, in memory. It is immutable, so a search needs no lock."""

    blocks: tuple[_Block, ...] = ()

    @property
    def size(self) -> int:
        return sum(len(block.ids) for block in self.blocks)

    def with_added(self, vectors: Mapping[int, bytes]) -> VectorMatrix:
        blocks = list(self.blocks)
        widths = {*map(len, vectors.values()), *(block.rows.shape[1] for block in blocks[:1])}
        _check_widths(widths)
        ids = np.fromiter(vectors, np.int64)
        rows = np.frombuffer(b"".join(vectors.values()), np.int8).reshape(len(ids), -1)
        if blocks and len(blocks[-1].ids) < BLOCK_ROWS:
            last = blocks.pop()
            ids, rows = np.concatenate([last.ids, ids]), np.concatenate([last.rows, rows])
        for start in range(0, len(ids), BLOCK_ROWS):
            part = slice(start, start + BLOCK_ROWS)
            blocks.append(_Block(ids[part], rows[part], _lengths(rows[part].astype(np.float32))))
        return VectorMatrix(tuple(blocks))

    def without(self, gone: Collection[int]) -> VectorMatrix:
        low, high, blocks = min(gone), max(gone), []
        ids = np.fromiter(gone, np.int64)
        for block in self.blocks:
            if block.ids[0] <= high and low <= block.ids[-1]:
                kept = ~np.isin(block.ids, ids)
                block = _Block(block.ids[kept], block.rows[kept], block.lengths[kept])
            if len(block.ids):
                blocks.append(block)
        return VectorMatrix(tuple(blocks))

    def nearest(self, query: Floats, limit: int) -> list[int]:
        if not self.blocks:
            return []
        _check_widths({len(query), self.blocks[0].rows.shape[1]})
        # Block by block, so that the floats stay in the processor's cache.
        scores = np.concatenate(
            [np.vecdot(b.rows.astype(np.float32), query) / b.lengths for b in self.blocks]
        )
        best = np.argpartition(-scores, min(limit, len(scores) - 1))[:limit]
        return [int(each) for each in np.concatenate([b.ids for b in self.blocks])[best]]


def normalise(vectors: Sequence[Sequence[float]]) -> Floats:
    _check_widths(set(map(len, vectors)))
    rows = np.asarray(vectors, np.float32)
    if not rows.size or not np.isfinite(rows).all():
        raise ClawError("the embedder gave vectors that are not numbers")
    return rows / _lengths(rows)[:, None]


def pack(parts: Floats) -> tuple[bytes, bytes]:
    """Return a chunk's vector, which is the mean of its parts', and theirs if it has several."""
    return _quantise(parts.mean(axis=0, keepdims=True)), _quantise(parts) if len(parts) > 1 else b""


def cosines_of(query: Floats, packed: Mapping[int, bytes]) -> dict[int, float]:
    """Return the cosine of each chunk, half by its whole and half by its best part."""
    if not packed:
        return {}
    rows = np.frombuffer(b"".join(packed.values()), np.int8).reshape(-1, len(query))
    floats = rows.astype(np.float32)
    cosines = (np.vecdot(floats, query) / _lengths(floats)).tolist()
    scores, start = {}, 0
    for number, data in packed.items():
        whole, *parts = cosines[start : start + len(data) // len(query)]
        scores[number] = (whole + max(parts, default=whole)) / 2
        start += 1 + len(parts)
    return scores


def _quantise(rows: Floats) -> bytes:
    largest = np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-9)
    return bytes(np.rint(rows * (127 / largest)).astype(np.int8).tobytes())


def _lengths(rows: Floats) -> Floats:
    lengths: Floats = np.maximum(np.sqrt(np.vecdot(rows, rows)), np.float32(1e-9))
    return lengths


def _check_widths(widths: set[int]) -> None:
    if len(widths) > 1:
        raise ClawError("the model's vectors have changed in size; run `claw memory index --force`")
