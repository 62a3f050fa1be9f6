"""One model's table of vectors, by the digest of the text. Everything here blocks."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa  # type: ignore[import-untyped]
from lancedb.index import IvfSq
from numpy.typing import NDArray

from openclaw import ClawError
from openclaw_memory_lancedb.tables import Table, among, key_of, maintain, select

PREFIX = "vectors-"

Vector = Sequence[float]


class VectorTable:
    """One model's vectors. The table is made with the first, which tells how wide it must be."""

    def __init__(self, database: Any, model: str) -> None:
        self._database, self._name = database, PREFIX + key_of(model)
        self._table: Table = None
        for name in database.list_tables().tables:
            if name == self._name:
                self._table = database.open_table(name)
            elif name.startswith(PREFIX):
                database.drop_table(name)

    def digests(self, only: Collection[str] | None = None) -> set[str]:
        if self._table is None:
            return set()
        where = "true" if only is None else among("digest", only)
        return {row["digest"] for row in select(self._table, where, "digest")}

    def add(self, parts: Mapping[str, Sequence[Vector]]) -> None:
        """Store each chunk's vector, the mean of its parts', and theirs to rank the nearest by."""
        units = [self._unit(each) for each in parts.values()]
        wholes = self._unit([each.mean(axis=0) for each in units])
        rows = pa.table(
            {
                "digest": list(parts),
                "vector": pa.FixedSizeListArray.from_arrays(wholes.ravel(), wholes.shape[1]),
                "parts": [each.astype("<f2").tobytes() if each[1:].size else b"" for each in units],
            }
        )
        if self._table is None:
            self._table = self._database.create_table(self._name, schema=rows.schema, exist_ok=True)
        self._table.add(rows)

    def remove(self, digests: Collection[str]) -> None:
        if digests and self._table is not None:
            self._table.delete(among("digest", digests))

    def cosines(self, query: Vector, count: int, also: Collection[str]) -> dict[str, float]:
        """Score the nearest chunks and `also`, half by the whole and half by the best part."""
        if self._table is None:
            return {}
        (unit,) = self._unit([query])
        nearest = self._table.search(unit, "vector").distance_type("cosine").limit(count)
        digests = {row["digest"] for row in nearest.select(["digest", "_distance"]).to_list()}
        rows = self._table.search().where(among("digest", {*digests, *also})).limit(None).to_arrow()
        wholes = rows["vector"].combine_chunks().flatten().to_numpy().reshape(-1, len(unit)) @ unit
        scores = {}
        for row, whole in zip(rows.drop_columns("vector").to_pylist(), wholes, strict=True):
            parts = np.frombuffer(row["parts"], "<f2").reshape(-1, len(unit)) @ unit
            scores[row["digest"]] = float(whole + max(parts, default=whole)) / 2
        return scores

    def maintain(self) -> None:
        if self._table is not None:
            maintain(self._table, "digest", vector=IvfSq(distance_type="cosine"))

    def read_all(self) -> None:
        if self._table is not None:
            for _ in self._table.search().limit(None).to_batches():
                pass
            self.cosines([1.0] * self._width, 1, ())

    @property
    def _width(self) -> int:
        return int(self._table.schema.field("vector").type.list_size)

    def _unit(self, vectors: Sequence[Vector]) -> NDArray[np.float32]:
        if len({*map(len, vectors), *([] if self._table is None else [self._width])}) > 1:
            fix = "run `claw memory index --force`"
            raise ClawError(f"the model's vectors have changed in size; {fix}")
        rows = np.asarray(vectors, np.float32)
        if not rows.size or not np.isfinite(rows).all():
            raise ClawError("the embedder gave vectors that are not numbers")
        lengths = np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(1e-9))
        return np.asarray(rows / lengths, np.float32)
