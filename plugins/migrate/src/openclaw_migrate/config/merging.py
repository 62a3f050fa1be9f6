"""Adding upstream's settings to ours. Whatever ours has stays."""

import json
from copy import deepcopy
from hashlib import sha256
from typing import Any

from openclaw_migrate.config.section import ATOMIC_TABLES, Key, format_key
from openclaw_migrate.report import ImportJournal, ImportReport
from openclaw_migrate.upstream.files import Json

_AUTH = ("gateway", "auth")
_ROSTER = ("agents", "list")
_AUTH_KEPT = "paired devices connect as before; clients that send upstream's secret need yours"


class ConfigMerge:
    """Our config with upstream's settings added, and the changes that lead to it."""

    def __init__(
        self, ours: Json, theirs: Json, journal: ImportJournal, report: ImportReport
    ) -> None:
        self.result = deepcopy(ours)
        self.changes: dict[str, Any] = {}
        """What `Config.set` needs to turn ours into the result."""
        self.done: set[str] = set()
        """For the journal, once the changes are written."""
        self._journal, self._report = journal, report
        self._merge(self.result, theirs, (), "config")

    def _merge(self, ours: Json, theirs: Json, key: Key, label: str) -> None:
        for name, value in theirs.items():
            here, named = (*key, name), f"{label}/{name}"
            mine = ours.get(name)
            if mine is None:
                if (fresh := self._new_parts(value, here, named)) is not None:
                    ours[name] = self.changes[format_key(here)] = fresh
                    inner = ", ".join(fresh) if isinstance(fresh, dict) else ""
                    self._report.note("add", "config", format_key(here), inner)
            elif _is_divisible(here, value) and isinstance(mine, dict) and isinstance(value, dict):
                self._merge(mine, value, here, named)
            elif _is_divisible(here, value) and isinstance(mine, list) and isinstance(value, list):
                self._extend(mine, value, here, named)
            elif mine == value:
                self.done.add(named)
                self._report.note("present", "config", format_key(here))
            else:
                why = _AUTH_KEPT if here == _AUTH else "upstream's differs"
                self._report.note("keep", "config", format_key(here), why)

    def _extend(self, ours: list[Any], theirs: list[Any], key: Key, label: str) -> None:
        for item in theirs:
            named = _label(label, key, item)
            twins = (n for n, mine in enumerate(ours) if _label(label, key, mine) == named)
            if (index := next(twins, None)) is not None and key != _ROSTER:
                self.done.add(named)
                continue
            if key == _ROSTER and item.get("default"):  # Ours has a default agent already.
                item = {name: value for name, value in item.items() if name != "default"}
            if index is not None:
                self._merge(ours[index], item, (*key, index), named)
            elif (fresh := self._new_parts(item, (*key, 0), named)) is not None:
                self.changes[format_key((*key, len(ours)))] = fresh
                self._report.note("add", "config", format_key((*key, len(ours))))
                ours.append(fresh)

    def _new_parts(self, value: Any, key: Key, label: str) -> Any:
        """Return the parts that were never imported, since the rest was removed on purpose."""
        if not _is_divisible(key, value):
            self.done.add(label)
            return None if label in self._journal else value
        if isinstance(value, list):
            items = (self._new_parts(each, (*key, 0), _label(label, key, each)) for each in value)
            return [each for each in items if each is not None] or None
        if key[:-1] == _ROSTER and f"{label}/id" in self._journal:
            return None
        parts = {n: self._new_parts(each, (*key, n), f"{label}/{n}") for n, each in value.items()}
        return {name: each for name, each in parts.items() if each is not None} or None


def _is_divisible(key: Key, value: object) -> bool:
    if isinstance(value, list):
        return key in (_ROSTER, ("bindings",)) or key[-1] in ("deny", "denyCommands")
    is_whole = key == _AUTH or key[:-1] in (*ATOMIC_TABLES, ("bindings",))
    return isinstance(value, dict) and bool(value) and not is_whole


def _label(label: str, key: Key, item: Any) -> str:
    if key == _ROSTER:
        return f"{label}/{str(item.get('id')).lower()}"
    identity = item.get("match") if isinstance(item, dict) else item
    return f"{label}/{sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]}"
