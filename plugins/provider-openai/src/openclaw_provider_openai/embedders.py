"""Embeddings from OpenAI, Gemini, Voyage and Mistral."""

from typing import Any, ClassVar
from urllib.parse import quote

from openclaw import EmbedderOptions, Endpoint, Host, ModelError
from openclaw_commons.model_api.embedding import HttpEmbedder, Limits
from openclaw_commons.model_api.transport import Target, bearer

IDLE_SECONDS = 120.0


class OpenAIEmbedder(HttpEmbedder):
    """Embeds text with OpenAI's `/embeddings`. The other services vary it."""

    provider: ClassVar = "openai"
    url: ClassVar = "https://api.openai.com/v1"
    default_model: ClassVar = "text-embedding-3-small"
    limits = Limits(text=8192, request=300_000)

    def __init__(self, host: Host, options: EmbedderOptions, env_key: str) -> None:
        name = (options.model or self.default_model).removeprefix(f"{self.provider}/")
        super().__init__(host, self.provider, name)
        if options.base_url:
            self.name = options.model or name  # At a router, `openai/` is part of the name.
        elif not options.credential:
            fix = f"set {env_key} or memorySearch.remote.apiKey"
            raise ModelError("auth", f"the {self.provider} embedder has no key; {fix}")
        url = options.base_url or self.url
        self.endpoint = Endpoint(url, options.credential, idle_seconds=IDLE_SECONDS)

    def request(self, texts: list[str], *, is_query: bool) -> tuple[Target, dict[str, Any]]:
        target = Target(self.endpoint, "/embeddings", bearer(self.endpoint))
        return target, {"model": self.name, "input": texts}

    def read(self, answer: Any) -> list[list[float]]:
        # Some compatible servers leave out an index of 0, or all of them.
        rows = {row.get("index", place): row for place, row in enumerate(answer["data"])}
        return [rows[place]["embedding"] for place in range(len(answer["data"]))]


class MistralEmbedder(OpenAIEmbedder):
    """Embeds text at Mistral."""

    provider = "mistral"
    url = "https://api.mistral.ai/v1"
    default_model = "mistral-embed"
    limits = Limits(text=8192, request=16_384)


class VoyageEmbedder(OpenAIEmbedder):
    """Embeds text at Voyage, which tells queries from documents."""

    provider = "voyage"
    url = "https://api.voyageai.com/v1"
    default_model = "voyage-4"
    limits = Limits(text=32_000, request=120_000)  # The strictest model's limit on a request.

    def request(self, texts: list[str], *, is_query: bool) -> tuple[Target, dict[str, Any]]:
        target, body = super().request(texts, is_query=is_query)
        kind = "query" if is_query else "document"
        return target, body | {"input_type": kind, "truncation": True}


class GeminiEmbedder(OpenAIEmbedder):
    """Embeds text with Google's own API: its OpenAI one cannot tell a query from a document."""

    provider = "gemini"
    url = "https://generativelanguage.googleapis.com/v1beta"
    default_model = "gemini-embedding-001"
    limits = Limits(text=2048, request=100 * 2048)

    def request(self, texts: list[str], *, is_query: bool) -> tuple[Target, dict[str, Any]]:
        name, key = self.name.removeprefix("models/"), self.endpoint.credential
        path = f"/models/{quote(name, safe='')}:batchEmbedContents"
        task = "RETRIEVAL_QUERY" if is_query else "RETRIEVAL_DOCUMENT"
        requests = [
            {"model": f"models/{name}", "taskType": task, "content": {"parts": [{"text": text}]}}
            for text in texts
        ]
        headers = {"x-goog-api-key": key} if key else {}
        return Target(self.endpoint, path, headers), {"requests": requests}

    def read(self, answer: Any) -> list[list[float]]:
        return [each["values"] for each in answer["embeddings"]]


EMBEDDERS = {
    kind.provider: kind
    for kind in (OpenAIEmbedder, GeminiEmbedder, VoyageEmbedder, MistralEmbedder)
}
