"""Search in qmd's modes that need models, and embedding in the background."""

import asyncio
import logging
from contextlib import suppress

from openclaw import ClawError, Host, MemorySpace
from openclaw_commons.tasks import cancel_and_wait
from openclaw_memory_qmd.program import QmdProgram
from openclaw_memory_qmd.queries import QmdRanking, blend, by_keywords, by_meaning
from openclaw_memory_qmd.store import QmdProgress, QmdStore

log = logging.getLogger(__name__)

RETRY_SECONDS = 300.0

_EMBEDDING = "embed"
_VECTORS = "vectors"


class SemanticSearch:
    """Searches in the configured mode, and falls back on vectors alone and then on keywords."""

    def __init__(
        self, host: Host, space: MemorySpace, program: QmdProgram, store: QmdStore
    ) -> None:
        self._host, self._space, self._program, self._store = host, space, program, store
        self._task: asyncio.Task[None] | None = None
        self._failures: dict[str, tuple[float, str]] = {}

    @property
    def mode(self) -> str:
        """The search mode. One conversation's few notes are not worth loading models for."""
        return "search" if self._space.scope == "session" else self._program.settings.search_mode

    @property
    def failures(self) -> list[str]:
        methods = () if self.mode == "search" else (_EMBEDDING, self.mode, _VECTORS)
        return [cause for method in methods if (cause := self._failure(method))]

    async def catch_up(self) -> None:
        """Begin to embed what is new, and return at once."""
        if self.mode == "search" or self._failure(_EMBEDDING):
            return
        if self._is_behind(await self._store.progress()) and (not self._task or self._task.done()):
            self._task = self._host.tasks.spawn("qmd embed", self._embed())

    async def settle(self) -> None:
        self._failures.clear()
        await self.catch_up()
        if self._task:
            await asyncio.shield(self._task)
        if cause := self._failure(_EMBEDDING):
            raise ClawError(cause)

    async def search(self, query: str, limit: int) -> QmdRanking:
        program, timeout_ms = self._program, self._program.settings.limits.timeout_ms
        if self.mode == "search":
            return await by_keywords(program, query, limit, timeout_ms)
        progress, found, used = await self._store.progress(), QmdRanking({}), None
        for method in (self.mode, _VECTORS) if progress.embedded_by == self._model else ():
            if not self._failure(method):
                try:
                    found, used = (
                        await by_meaning(program, method, query, limit, timeout_ms),
                        method,
                    )
                    break
                except ClawError as error:
                    self._fail(method, error)
        # Keywords find what is not embedded yet.
        if used != self.mode or not found.scores or self._is_behind(progress):
            found = blend(found, await by_keywords(program, query, limit, timeout_ms))
        causes = [*self.failures, *found.warnings]
        if used != self.mode:
            instead = "no query expansion or reranking" if used else "keywords only"
            causes = [f"{instead}: {'; '.join(causes) or 'qmd is still preparing its models'}"]
        return found._replace(warnings=tuple(causes))

    async def close(self) -> None:
        await cancel_and_wait(self._task)

    @property
    def _model(self) -> str:
        return self._program.models.get("embed", "default")

    def _is_behind(self, progress: QmdProgress) -> bool:
        return (progress.embedded, progress.embedded_by) != (progress.indexed, self._model)

    async def _embed(self) -> None:
        self._space.report("embedding", 0, 1)
        try:
            while self._is_behind(progress := await self._store.progress()):
                model, timeout_ms = self._model, self._program.settings.update.embed_timeout_ms
                force = ["--force"] if progress.embedded_by not in (None, model) else []
                output = await self._program.run(timeout_ms, "embed", *force)
                # In both cases qmd ends with status 0.
                if "still failed" in output.text:
                    raise ClawError("qmd embed failed for some chunks")
                if "already running" in output.text:
                    raise ClawError("another qmd is embedding this index")
                if progress.embedded_by != model:
                    # The first search fetches the other models, which no search has time for.
                    with suppress(ClawError):
                        await by_meaning(self._program, self.mode, "first search", 1, timeout_ms)
                await self._store.mark_embedded(progress.indexed, model)
        except ClawError as error:
            self._fail(_EMBEDDING, error)
        finally:
            self._space.report("embedding", 1, 1)

    def _fail(self, method: str, error: ClawError) -> None:
        log.warning("%s", self._host.secrets.redact(str(error)))
        self._failures[method] = (self._host.clock.monotonic() + RETRY_SECONDS, str(error))

    def _failure(self, method: str) -> str | None:
        until, cause = self._failures.get(method, (0, None))
        return cause if self._host.clock.monotonic() < until else None
