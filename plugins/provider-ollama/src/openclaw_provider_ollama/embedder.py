"""Embeddings from Ollama."""

from typing import Any

from openclaw import EmbedderOptions, Endpoint, Host
from openclaw_commons.model_api.address import preset_url
from openclaw_commons.model_api.embedding import HttpEmbedder, Limits
from openclaw_commons.model_api.transport import Target
from openclaw_provider_ollama.presets import API, PRESETS
from openclaw_provider_ollama.request import target_for

DEFAULT_MODEL = "nomic-embed-text"

# What these models were trained to find before a query and before a document. Ollama adds neither.
_PREFIXES = {
    "nomic-embed-text": ("search_query: ", "search_document: "),
    "mxbai-embed-large": ("Represent this sentence for searching relevant passages: ", ""),
    "embeddinggemma": ("task: search result | query: ", "title: none | text: "),
}


class OllamaEmbedder(HttpEmbedder):
    """Embeds text with `/api/embed`."""

    # The server sets no limit. These keep a request short, so that a query is not stuck behind it.
    limits = Limits(text=8192, request=16_384)

    def __init__(self, host: Host, options: EmbedderOptions) -> None:
        super().__init__(host, API, (options.model or DEFAULT_MODEL).removeprefix(f"{API}/"))
        url = options.base_url or host.config.value(f"models.providers.{API}.baseUrl")
        endpoint = Endpoint(url or preset_url(PRESETS[0], host.env), options.credential)
        self._target = target_for(endpoint, "/api/embed")
        family = self.name.rpartition("/")[2]
        self._prefixes = next((p for n, p in _PREFIXES.items() if family.startswith(n)), ("", ""))

    def request(self, texts: list[str], *, is_query: bool) -> tuple[Target, dict[str, Any]]:
        prefix = self._prefixes[0 if is_query else 1]
        inputs = [prefix + text for text in texts]
        return self._target, {"model": self.name, "input": inputs, "truncate": True}

    def read(self, answer: Any) -> list[list[float]]:
        return list(answer["embeddings"])
