"""The config on its way over, with a note for each change."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from openclaw import ClawError
from openclaw_migrate.report import Report
from openclaw_migrate.upstream.files import Json, mapping

Key = tuple[str | int, ...]

WHOLE = (("channels",), ("models", "providers"), ("mcp", "servers"))
"""An entry of these is taken or left whole: a mix could misdirect a key, or trust a stranger."""


def spell(key: Key) -> str:
    """As `claw config` takes it."""
    return "".join(
        f"[{part}]"
        if isinstance(part, int)
        else f'["{part}"]'
        if not part or set(part) & set(".[]")
        else f".{part}"
        for part in key
    ).removeprefix(".")


def at(value: Any, key: Key) -> Any:
    for part in key:
        if isinstance(value, list) and isinstance(part, int):
            value = value[part] if part < len(value) else None
        else:
            value = mapping(value).get(str(part))
    return value


def _misshapen(key: Key, wanted: str) -> ClawError:
    return ClawError(f"upstream's {spell(key)}: expected {wanted} here. Nothing was imported.")


class Section:
    """A place in the config. It need not exist until something is put there."""

    def __init__(self, root: Json, report: Report, key: Key = ()) -> None:
        self.root, self.key, self._report = root, key, report

    @property
    def data(self) -> Json:
        return mapping(at(self.root, self.key))

    def __truediv__(self, path: str) -> Section:
        return self.child(*path.split("."))

    def child(self, *key: str | int) -> Section:
        return Section(self.root, self._report, (*self.key, *key))

    def each(self, path: str) -> Iterator[Section]:
        """Yield the sections in the list or mapping at `path`."""
        value = self.get(path)
        for name in range(len(value)) if isinstance(value, list) else list(mapping(value)):
            if isinstance(value[name], dict):
                yield (self / path).child(name)

    def get(self, path: str) -> Any:
        return at(self.root, (self / path).key)

    def items(self, path: str) -> list[Any]:
        """Return a list that sets limits, and so must not be mistaken for an empty one."""
        if not isinstance(value := self.get(path), list | None):
            raise _misshapen((self / path).key, "a list")
        return value or []

    def take(self, path: str) -> Any:
        """Remove a value that lives on in another form."""
        *parents, name = (self / path).key
        return mapping(at(self.root, tuple(parents))).pop(str(name), None)

    def put(self, path: str, value: Any, why: str = "") -> None:
        *parents, name = key = (self / path).key
        if why and at(self.root, key) != value:
            self._report.note("change", "config", spell(key), why)
        holder: Any = self.root
        for length, part in enumerate(parents, 1):
            holder = holder[part] if isinstance(part, int) else holder.setdefault(part, {})
            if not isinstance(holder, list if isinstance(key[length], int) else dict):
                raise _misshapen(key[:length], "keys and values")
        holder[name] = value

    def move(self, old: str, new: str) -> None:
        if (value := self.take(old)) is not None and self.get(new) is None:
            self.put(new, value)

    def leave(self, path: str, why: str) -> None:
        if self.take(path) is not None:
            self.warn(path, why)

    def drop(self, why: str) -> None:
        """Leave this whole section out. In a list, those after it move up."""
        at(self.root, self.key[:-1]).pop(self.key[-1])
        self._report.note("leave", "config", spell(self.key), why)

    def remark(self, path: str, how: str) -> None:
        """Note a setting that stays as it is written, and works differently."""
        self._report.note("change", "config", spell((self / path).key), how)

    def warn(self, path: str, why: str) -> None:
        self._report.note("leave", "config", spell((self / path).key), why)
