"""Editing upstream's config in place, with a report of each change."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from openclaw import ClawError
from openclaw_migrate.report import ImportReport
from openclaw_migrate.upstream.files import Json, as_dict

Key = tuple[str | int, ...]

ATOMIC_TABLES = (("channels",), ("models", "providers"), ("mcp", "servers"))
"""An entry of these is taken or left whole: a mix could misdirect a key, or trust a stranger."""


def format_key(key: Key) -> str:
    """Return a key in the form that `claw config` takes."""
    return "".join(map(_format_part, key)).removeprefix(".")


def _format_part(part: str | int) -> str:
    if isinstance(part, int):
        return f"[{part}]"
    return f'["{part}"]' if not part or set(part) & set(".[]") else f".{part}"


def value_at(value: Any, *key: str | int) -> Any:
    for part in key:
        if isinstance(value, list) and isinstance(part, int):
            value = value[part] if part < len(value) else None
        else:
            value = as_dict(value).get(str(part))
    return value


def _wrong_type(key: Key, wanted: str) -> ClawError:
    return ClawError(f"upstream's {format_key(key)}: expected {wanted} here. Nothing was imported.")


class ConfigSection:
    """A cursor into the config. Its key need not exist until something is put there."""

    def __init__(self, root: Json, report: ImportReport, key: Key = ()) -> None:
        self.root, self.key, self._report = root, key, report

    @property
    def data(self) -> Json:
        return as_dict(value_at(self.root, *self.key))

    def __truediv__(self, path: str) -> ConfigSection:
        return self.child(*path.split("."))

    def child(self, *key: str | int) -> ConfigSection:
        return ConfigSection(self.root, self._report, (*self.key, *key))

    def each(self, path: str) -> Iterator[ConfigSection]:
        """Yield the sections in the list or mapping at `path`."""
        value = self.get(path)
        for name in range(len(value)) if isinstance(value, list) else list(as_dict(value)):
            if isinstance(value[name], dict):
                yield (self / path).child(name)

    def get(self, path: str) -> Any:
        return value_at(self.root, *(self / path).key)

    def items(self, path: str) -> list[Any]:
        """Return a list that sets limits. Any other type is an error, since empty may allow all."""
        if not isinstance(value := self.get(path), list | None):
            raise _wrong_type((self / path).key, "a list")
        return value or []

    def pop(self, path: str) -> Any:
        """Remove a value without a report, since it is kept in another form."""
        *parents, name = (self / path).key
        return as_dict(value_at(self.root, *parents)).pop(str(name), None)

    def put(self, path: str, value: Any, why: str = "") -> None:
        """Set a value. With `why`, a change is reported."""
        *parents, name = key = (self / path).key
        if why and value_at(self.root, *key) != value:
            self._report.note("change", "config", format_key(key), why)
        holder: Any = self.root
        for length, part in enumerate(parents, 1):
            holder = holder[part] if isinstance(part, int) else holder.setdefault(part, {})
            if not isinstance(holder, list if isinstance(key[length], int) else dict):
                raise _wrong_type(key[:length], "keys and values")
        holder[name] = value

    def move(self, old: str, new: str) -> None:
        if (value := self.pop(old)) is not None and self.get(new) is None:
            self.put(new, value)

    def discard(self, path: str, why: str) -> None:
        """Remove a value, and report that it is not imported."""
        if self.pop(path) is not None:
            self.note_skip(path, why)

    def drop(self, why: str) -> None:
        """Leave this whole section out. In a list, those after it move up."""
        value_at(self.root, *self.key[:-1]).pop(self.key[-1])
        self._report.skip("config", format_key(self.key), why)

    def note_change(self, path: str, how: str) -> None:
        """Note a setting that stays as it is written, and works differently."""
        self._report.note("change", "config", format_key((self / path).key), how)

    def note_skip(self, path: str, why: str) -> None:
        self._report.skip("config", format_key((self / path).key), why)
