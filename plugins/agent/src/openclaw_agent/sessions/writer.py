"""The thread that writes transcripts."""

from collections.abc import Awaitable, Callable

from openclaw_commons.batches import BatchThread
from openclaw_commons.database import StorageError


class TranscriptWriter:
    """Runs all sessions' writes on one thread: a pool's would each take the GIL from the loop."""

    def __init__(self) -> None:
        self._thread = BatchThread[Callable[[], None]](lambda batch: [*map(_attempt, batch)])
        self._is_closed = False

    def __call__(self, write: Callable[[], None]) -> Awaitable[None]:
        if self._is_closed:
            raise StorageError("the agent has stopped")
        return self._thread.hand_in(write)

    async def aclose(self) -> None:
        self._is_closed = True
        await self._thread.close()


def _attempt(write: Callable[[], None]) -> Exception | None:
    try:
        write()
    except Exception as error:
        return error
    return None
