"""What every step works with."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from openclaw import Host
from openclaw_migrate.config.values import Values
from openclaw_migrate.report import Journal, Report
from openclaw_migrate.upstream.directory import Directory
from openclaw_migrate.upstream.files import Json


@dataclass(frozen=True)
class Move:
    host: Host
    """Loaded and not started, with the config as it is after the import."""
    directory: Directory
    config: Json
    """Upstream's in our terms, also the parts that were left out."""
    values: Values
    report: Report
    journal: Journal
    dry_run: bool
    credentials: set[tuple[str, str, str]] = field(default_factory=set)
    """The agent, provider and name of each credential that is, or would be, carried over."""

    async def carry(
        self, kind: str, name: str, add: Callable[[], Awaitable[str | None]], id: str = ""
    ) -> bool:
        """Do `add`, unless an earlier import has. It returns a detail, or None if ours has it.

        Return whether the item is here now.
        """
        entry = f"{kind}/{id or name}"
        with self.report.attempt(kind, name):
            detail = None if entry in self.journal else await add()
            self.journal.add(entry)
            self.report.note("present" if detail is None else "add", kind, name, detail or "")
        return entry in self.journal
