"""The embedder that runs a model on this machine."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import Future

from openclaw import ClawError, EmbedderOptions, Host, describe_error, lazy_imports
from openclaw_embeddings_local.files import find_model

with lazy_imports():  # ONNX Runtime is imported by the thread that loads the model.
    from openclaw_embeddings_local.encoder import OnnxEncoder

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
RETRY_SECONDS = 60.0
BATCH_SIZE = 8


class LocalEmbedder:
    """Implements `Embedder`. Its model is fetched and loaded at first use."""

    def __init__(self, host: Host, options: EmbedderOptions) -> None:
        self._host = host
        self._name = options.model or DEFAULT_MODEL
        self._loading: Future[OnnxEncoder] | None = None
        self._retry_at = 0.0
        self.model = f"local/{self._name}"

    async def embed(self, texts: Sequence[str], *, is_query: bool) -> list[list[float]]:
        encoder = await self._encoder()
        vectors: list[list[float]] = []
        for start in range(0, len(texts), BATCH_SIZE):  # In batches, so that it can be cancelled.
            batch = texts[start : start + BATCH_SIZE]
            vectors += await asyncio.to_thread(encoder.encode, batch, is_query=is_query)
        return vectors

    async def _encoder(self) -> OnnxEncoder:
        now, loading = self._host.clock.monotonic(), self._loading
        if not loading or (loading.done() and loading.exception() and now >= self._retry_at):
            loading = self._loading = Future()
            loading.set_running_or_notify_cancel()  # It goes on if whoever began it stops waiting.
            self._retry_at = now + RETRY_SECONDS
            # A daemon, so that a download never holds up the exit.
            threading.Thread(target=self._load, args=(loading,), daemon=True).start()
        return loading.result() if loading.done() else await asyncio.wrap_future(loading)

    def _load(self, loading: Future[OnnxEncoder]) -> None:
        try:
            loading.set_result(OnnxEncoder(self._name, find_model(self._host.paths, self._name)))
        except Exception as error:
            cause = describe_error(error).partition("\n")[0]
            loading.set_exception(ClawError(f"the model {self._name} cannot be loaded: {cause}"))
