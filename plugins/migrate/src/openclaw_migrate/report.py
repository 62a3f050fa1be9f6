"""The report of one import, and the journal of all earlier ones."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from pydantic import ValidationError

from openclaw import ClawError, Host, Paths, Value, explain_invalid, write_atomically
from openclaw_migrate.file_names import JOURNAL

Fate = Literal["add", "change", "keep", "present", "leave"]
"""Carried over; in another form; ours differs and stays; nothing to do; not carried over."""


class ReportItem(Value):
    """One thing that was found, and what becomes of it."""

    kind: str
    name: str
    fate: Fate
    detail: str = ""


class ImportReport:
    """Collects names and reasons, never values. Known secrets are redacted all the same."""

    def __init__(self, host: Host) -> None:
        self._secrets = host.secrets
        self._items: dict[ReportItem, None] = {}

    @property
    def items(self) -> list[ReportItem]:
        redact = self._secrets.redact
        return [i.replace(name=redact(i.name), detail=redact(i.detail)) for i in self._items]

    def note(self, fate: Fate, kind: str, name: str, detail: str = "") -> None:
        self._items[ReportItem(kind=kind, name=name, fate=fate, detail=detail)] = None

    def skip(self, kind: str, name: str, why: str) -> None:
        self.note("leave", kind, name, why)

    @contextmanager
    def skip_on_error(self, kind: str, name: str) -> Iterator[None]:
        """Report an error as an item that was left out, so that the other items go ahead."""
        try:
            yield
        except ValidationError as error:
            self.skip(kind, name, explain_invalid(error))
        except ClawError as error:
            self.skip(kind, name, str(error))
        except OSError as error:
            self.skip(kind, name, f"{error.filename}: {error.strerror}")


class _Saved(Value):
    version: Literal[1] = 1
    done: tuple[str, ...] = ()


class ImportJournal(set[str]):
    """What has been imported. Nothing is imported twice, so a revoked device stays revoked."""

    def __init__(self, paths: Paths) -> None:
        self._file = paths.data / JOURNAL
        try:
            saved = _Saved.model_validate_json(self._file.read_bytes())
        except FileNotFoundError:
            saved = _Saved()
        except ValidationError:
            raise ClawError(
                f"{self._file} is damaged, or from a newer release. Without it, "
                "an import brings back what you have removed since the last one"
            ) from None
        super().__init__(saved.done)

    def save(self) -> None:
        saved = _Saved(done=tuple(sorted(self)))
        write_atomically(self._file, json.dumps(saved.to_json(), indent=1).encode())
