"""Chooses an agent's embedder and finds its key."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from openclaw import ClawError, Embedder, EmbedderOptions, EmbedderSource, Host, did_you_mean
from openclaw_memory_core.agents import MemoryAgent
from openclaw_models.api import api_keys, chat_presets


class EmbedderChoice(NamedTuple):
    """An embedder's source, with the options to create it."""

    source: EmbedderSource
    options: EmbedderOptions


async def choose_embedder(host: Host, agent: MemoryAgent) -> EmbedderChoice | None:
    """Return the embedder that is named, or else the first that is detected."""
    search = agent.options.memory_search
    sources, name = host.registry.embedders, search.provider.lower()
    if name == "none":
        return None
    # The agent's keys go to their own services, and never to an address that is named here.
    agent_keys = {} if search.remote.base_url else await api_keys(host, agent.home.id)
    if name == "auto":
        source = await _detect(host, agent, agent_keys)
        # A key must not go to whichever service happens to be detected.
        if search.remote.api_key or (search.remote.base_url and not source):
            raise ClawError("memorySearch.remote is set, so memorySearch.provider must say whose")
        if not source:
            return None
    elif not (source := sources.get(name)):
        hint = did_you_mean(name, sources)
        if name == "local":
            hint = " Install openclaw-embeddings-local."
        raise ClawError(f"memorySearch.provider: no plugin offers the embedder {name!r}.{hint}")
    key = search.remote.api_key
    credential = (
        key.get_secret_value() if key else _env_key(host, source) or agent_keys.get(source.name)
    )
    if credential:
        host.secrets.add(credential)
    options = EmbedderOptions(
        model=search.model, base_url=search.remote.base_url, credential=credential
    )
    return EmbedderChoice(source, options)


async def _detect(
    host: Host, agent: MemoryAgent, agent_keys: Container[str]
) -> EmbedderSource | None:
    """Return the first embedder that has its key.

    A key that can also chat is no consent to send notes, unless the agent does chat with it.
    """
    presets = [each for api in host.registry.providers.values() for each in api.presets]
    sources = (each for each in host.registry.embedders.values() if each.detect is not None)
    for source in sorted(sources, key=lambda each: (each.detect, each.name)):
        if not source.env_keys:
            return source
        if _env_key(host, source) or source.name in agent_keys:
            keys = set(source.env_keys)
            uses = {p.id for p in presets if p.id == source.name or keys & set(p.env_keys)}
            if not uses or uses & await chat_presets(host, agent.home.id):
                return source
    return None


def register_secrets(host: Host) -> None:
    """Keep every embedder's key from logs and child processes, whether or not it is in use."""
    for source in host.registry.embedders.values():
        for name in source.env_keys:
            host.secrets.add(host.env.get(name, "").strip())


class CachingEmbedder:
    """Remembers the last query's vector, since a search embeds it for each scope in turn."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._last: tuple[Sequence[str], Sequence[Sequence[float]]] = ((), ())

    @property
    def model(self) -> str:
        return self._embedder.model

    def clear_cache(self) -> None:
        self._last = ((), ())

    async def embed(self, texts: Sequence[str], *, is_query: bool) -> Sequence[Sequence[float]]:
        if is_query and texts == self._last[0]:
            return self._last[1]
        vectors = await self._embedder.embed(texts, is_query=is_query)
        if len(vectors) != len(texts):
            raise ClawError(f"{self.model} gave {len(vectors)} vectors for {len(texts)} texts")
        if is_query:
            self._last = (texts, vectors)
        return vectors


def _env_key(host: Host, source: EmbedderSource) -> str | None:
    return next(filter(None, (host.env.get(name, "").strip() for name in source.env_keys)), None)
