"""What both tables need: keys, filters and upkeep. Everything here blocks."""

import time
from collections.abc import Iterable
from datetime import timedelta
from hashlib import blake2b
from typing import Any

from lancedb.index import BTree

MAX_VERSIONS = 24
KEPT_VERSIONS = 6
MAX_UNINDEXED = 1000
MIN_INDEXED_ROWS = 5000
"""Below this many rows, a scan is as quick as an index."""

Table = Any  # LanceDB ships no complete type information.


def key_of(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=12).hexdigest()


def among(column: str, keys: Iterable[str]) -> str:
    """Filters hold only keys, which are hex digits, and never a path or a query."""
    listed = ", ".join(f"'{bytes.fromhex(key).hex()}'" for key in keys)
    return f"{column} IN ({listed})" if listed else "false"


def select(table: Table, where: str, *columns: str) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = (
        table.search().where(where).select(list(columns)).limit(None).to_list()
    )
    return rows


def maintain(table: Table, *lookups: str, **others: object) -> None:
    """Index a table that has grown large, and compact one that has had many changes."""
    indexes = {each.columns[0]: each.name for each in table.list_indices()}
    if table.count_rows() >= MIN_INDEXED_ROWS:
        for column, config in (dict.fromkeys(lookups, BTree()) | others).items():
            if column not in indexes:
                table.create_index(column, config=config)
    versions = table.list_versions()
    behind = (table.index_stats(name).num_unindexed_rows for name in indexes.values())
    if len(versions) >= MAX_VERSIONS or any(rows > MAX_UNINDEXED for rows in behind):
        # Every change leaves a version behind. A search may still be reading one of the last few.
        age = time.time() - versions[-KEPT_VERSIONS:][0]["timestamp"].timestamp()
        table.optimize(cleanup_older_than=timedelta(seconds=max(age, 0.001)))
