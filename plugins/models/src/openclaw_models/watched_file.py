"""Reloading a file that another process may rewrite."""

import asyncio
import logging
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Generic, TypeVar

from openclaw import ClawError, Host

log = logging.getLogger(__name__)

T = TypeVar("T")


class WatchedFile(ABC, Generic[T]):
    """A file that `sync` reloads if it has changed. An invalid one leaves the last good content."""

    _PROBLEM = "{error}"

    def __init__(self, host: Host, file: Path) -> None:
        self.file = file
        self.problem: str | None = None
        self._host = host
        self._version: object = None
        self._lock = asyncio.Lock()

    async def sync(self) -> None:
        # Each model call checks, and the kernel answers from its cache: a thread would cost more.
        if self._current_version() == self._version:
            return
        async with self._lock:
            version = self._current_version()
            try:
                self._apply(await asyncio.to_thread(self._read))
                self.problem = None
            except ClawError as error:
                self.problem = self._PROBLEM.format(file=self.file, error=error)
                log.error("%s", self.problem)
            self._version = version

    @abstractmethod
    def _read(self) -> T:
        """Parse the file, or raise `ClawError`. This blocks."""

    @abstractmethod
    def _apply(self, content: T) -> None:
        """Put the content into use, or raise `ClawError`."""

    def _current_version(self) -> object:
        try:
            status = self.file.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size
