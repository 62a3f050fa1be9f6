"""One place where things are shown: beside an agent's chat, or on a node."""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path

from openclaw import write_atomically
from openclaw_canvas.a2ui.state import ScreenState

log = logging.getLogger(__name__)


class CanvasScreen:
    """Keeps one screen's state on disk, and wakes its viewers when it changes."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._lock = asyncio.Lock()
        self._state: ScreenState | None = None
        self._is_saved = True
        self.viewers: set[asyncio.Event] = set()

    async def state(self) -> ScreenState:
        async with self._lock:
            return await self._current()

    async def change(
        self, make: Callable[[ScreenState], ScreenState], *, save: bool = True
    ) -> ScreenState:
        """Replace the state with `make`'s result. Keystrokes pass `save=False`, to save later."""
        async with self._lock:
            state = await asyncio.to_thread(make, await self._current())
            if save:
                await asyncio.to_thread(self._write, state)
            self._state, self._is_saved = state, save
        for viewer in self.viewers:
            viewer.set()
        return state

    async def save(self) -> None:
        async with self._lock:
            if self._state and not self._is_saved:
                await asyncio.to_thread(self._write, self._state)
                self._is_saved = True

    async def _current(self) -> ScreenState:
        self._state = self._state or await asyncio.to_thread(self._read)
        return self._state

    def _read(self) -> ScreenState:
        try:
            return ScreenState.parse(self._file.read_bytes())
        except FileNotFoundError:
            return ScreenState()
        except (ValueError, LookupError, TypeError) as error:
            aside = self._file.replace(self._file.with_suffix(".damaged"))
            log.warning("the canvas starts empty; its damaged state is in %s: %r", aside, error)
            return ScreenState()

    def _write(self, state: ScreenState) -> None:
        self._file.parent.mkdir(mode=0o700, exist_ok=True)
        write_atomically(self._file, state.dump())
