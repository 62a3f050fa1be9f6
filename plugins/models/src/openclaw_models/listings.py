"""Asking servers which models they have."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from openclaw import Endpoint, Host, ModelError, ModelInfo
from openclaw_models.call import as_model_error
from openclaw_models.credentials import AgentCredentials
from openclaw_models.servers import ModelServer

ASK_SECONDS = 2.0
ASK_AGAIN_SECONDS = 60.0


@dataclass(frozen=True)
class ModelListing:
    """What a server said when it was asked for its models."""

    asked_at: float
    models: Sequence[ModelInfo] = ()
    error: str | None = None


class ListingCache:
    """The last listing of each server, which all agents share."""

    def __init__(self, host: Host) -> None:
        self.version = object()
        """Replaced whenever a listing is stored."""
        self._host = host
        self._listings: dict[tuple[str, str], ModelListing] = {}

    def of(self, servers: Mapping[str, ModelServer]) -> dict[str, ModelListing]:
        found = {name: self._listings.get(_key(server)) for name, server in servers.items()}
        return {name: listing for name, listing in found.items() if listing}

    def is_due(self, server: ModelServer) -> bool:
        """Whether the server has never been asked, or listed nothing a while ago."""
        if not (server.needs_listing and (last := self._listings.get(_key(server)))):
            return server.needs_listing
        return not last.models and self._host.clock.monotonic() - last.asked_at > ASK_AGAIN_SECONDS

    async def update(self, servers: Iterable[tuple[ModelServer, AgentCredentials]]) -> None:
        """Ask each of the servers that needs a listing, once and all at the same time."""
        wanted = {_key(server): (server, keys) for server, keys in servers if server.needs_listing}
        listings = await asyncio.gather(*(self._fetch(*each) for each in wanted.values()))
        for key, listing in zip(wanted, listings, strict=True):
            last = self._listings.get(key)
            # A server that is busy for a moment keeps the models that it had.
            if not (listing.error and last and last.models):
                self._listings[key], self.version = listing, object()

    def keep_only(self, servers: Iterable[ModelServer]) -> None:
        known = set(map(_key, servers))
        self._listings = {key: each for key, each in self._listings.items() if key in known}

    async def _fetch(self, server: ModelServer, credentials: AgentCredentials) -> ModelListing:
        endpoint = partial(credentials.endpoint, server)
        try:
            models = await fetch_models(self._host, server, endpoint, ASK_SECONDS)
        except ModelError as error:
            return ModelListing(self._host.clock.monotonic(), error=str(error))
        return ModelListing(self._host.clock.monotonic(), models)


async def fetch_models(
    host: Host, server: ModelServer, endpoint: Callable[[], Awaitable[Endpoint]], seconds: float
) -> Sequence[ModelInfo]:
    """Ask a server for its models, or raise a `ModelError` that holds no secret."""
    try:
        async with host.clock.timeout(seconds):
            return tuple(await host.registry.providers[server.api].list_models(await endpoint()))
    except Exception as cause:
        raise as_model_error(host, cause, seconds) from None


def _key(server: ModelServer) -> tuple[str, str]:
    return server.id, server.base_url  # Two agents may mean different servers by one id.
