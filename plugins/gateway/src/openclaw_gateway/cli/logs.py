"""The daemon's log: briefly on stderr, and in full in a file of bounded size."""

import logging
import queue
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import TextIOWrapper
from logging.handlers import QueueHandler, QueueListener, RotatingFileHandler
from pathlib import Path

from openclaw import Host, describe_error
from openclaw_commons.console import inert
from openclaw_commons.private import make_folder

MAX_FILE_BYTES = 5 * 1024 * 1024
OLD_FILES = 2
MAX_BACKLOG = 10_000


class _RedactingQueueHandler(QueueHandler):
    """Hands records to the writing thread, already cleared of secrets."""

    def __init__(self, backlog: queue.SimpleQueue[logging.LogRecord], host: Host) -> None:
        super().__init__(backlog)
        self._backlog = backlog
        self._host = host

    def prepare(self, record: logging.LogRecord) -> logging.LogRecord:
        cause = record.exc_info[1] if record.exc_info else None
        brief = record.getMessage() + (f": {describe_error(cause)}" if cause else "")
        prepared: logging.LogRecord = super().prepare(record)
        prepared.msg = self._clean(prepared.msg)
        prepared.brief = self._clean(brief)
        # What the host has to say as it starts is in the banner.
        prepared.is_for_console = record.name != "openclaw.host" or self._host.ready.is_set()
        return prepared

    def enqueue(self, record: logging.LogRecord) -> None:
        if self._backlog.qsize() < MAX_BACKLOG:
            self._backlog.put(record)

    def _clean(self, text: str) -> str:
        # Indented, so that no text can pass for a record of its own.
        return inert(self._host.secrets.redact(text)).replace("\n", "\n  ")


class _LogFile(RotatingFileHandler):
    """On a full disk the console still has the warnings, and needs no traceback for each."""

    def _open(self) -> TextIOWrapper:
        Path(self.baseFilename).touch(mode=0o600)
        return super()._open()

    def handleError(self, record: logging.LogRecord) -> None:
        if not isinstance(sys.exception(), OSError):
            super().handleError(record)

    def close(self) -> None:
        with suppress(OSError):
            super().close()


@contextmanager
def logging_for(host: Host, *, verbose: bool) -> Iterator[Path | None]:
    """Yield the log file, or None if there is nowhere to write one."""
    console = logging.StreamHandler()
    console.setLevel(logging.INFO if verbose else logging.WARNING)
    shown = "message" if verbose else "brief"
    console.setFormatter(logging.Formatter(f"%(asctime)s %(levelname)s %({shown})s", "%H:%M:%S"))
    console.addFilter(lambda record: verbose or vars(record)["is_for_console"])
    handlers: list[logging.Handler] = [console]
    path = None
    with suppress(OSError):
        make_folder(host.paths.logs)
        wanted = host.paths.logs / "gateway.log"
        file = _LogFile(wanted, "a", MAX_FILE_BYTES, OLD_FILES, encoding="utf-8")
        layout = "%(asctime)s %(levelname)s %(name)s: %(message)s"
        formatter = logging.Formatter(layout, "%Y-%m-%dT%H:%M:%SZ")
        formatter.converter = time.gmtime
        file.setFormatter(formatter)
        handlers.append(file)
        path = wanted

    backlog: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    writer = QueueListener(backlog, *handlers, respect_handler_level=True)
    redactor, root = _RedactingQueueHandler(backlog, host), logging.getLogger()
    root.addHandler(redactor)
    root.setLevel(logging.INFO)
    logging.captureWarnings(True)
    writer.start()
    try:
        yield path
    finally:
        root.removeHandler(redactor)
        writer.stop()
        for handler in handlers:
            handler.close()
