"""The state that the steps of one import share."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

from openclaw import Host
from openclaw_migrate.config.variables import SecretResolver
from openclaw_migrate.report import ImportJournal, ImportReport
from openclaw_migrate.upstream.directory import UpstreamDirectory
from openclaw_migrate.upstream.files import Json


@dataclass(frozen=True)
class ImportContext:
    """The source, the target and the report of one import."""

    host: Host
    """Loaded and not started, with the config as it is after the import."""
    directory: UpstreamDirectory
    config: Json
    """Upstream's in our terms, also the parts that were left out."""
    workspaces: list[Path]
    resolver: SecretResolver
    report: ImportReport
    journal: ImportJournal
    dry_run: bool
    credentials: set[tuple[str, str, str]] = field(default_factory=set)
    """The agent, provider and name of each credential that is, or would be, carried over."""

    async def add_once(
        self, kind: str, name: str, add: Callable[[], Awaitable[str | None]], id: str = ""
    ) -> bool:
        """Call `add` unless an earlier import has, and return whether the item is here now.

        `add` returns a detail for the report, or None if we have the item already.
        """
        entry = f"{kind}/{id or name}"
        with self.report.skip_on_error(kind, name):
            detail = None if entry in self.journal else await add()
            self.journal.add(entry)
            self.report.note("present" if detail is None else "add", kind, name, detail or "")
        return entry in self.journal
