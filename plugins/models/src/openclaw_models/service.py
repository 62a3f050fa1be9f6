"""The `MODELS` service."""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from openclaw import (
    AssistantMessage,
    Caller,
    ClawError,
    DraftDropped,
    Endpoint,
    Host,
    ModelError,
    ModelInfo,
    ModelRefused,
    ModelRequest,
    ModelUse,
    Run,
    TextDelta,
    ThinkingDelta,
)
from openclaw_commons.roster import AgentHome, Roster, pick
from openclaw_models.api import NoModel
from openclaw_models.attempt import as_model_error, attempt
from openclaw_models.catalogue import Catalogue, Listing
from openclaw_models.failover import Failover
from openclaw_models.keyring import Keyring
from openclaw_models.servers import Server, find_servers
from openclaw_models.settings import ModelSettings

if TYPE_CHECKING:
    from openclaw_models.registry import Registry

log = logging.getLogger(__name__)

ASK_SECONDS = 2.0
ASK_AGAIN_SECONDS = 60.0


@asynccontextmanager
async def open_models(host: Host) -> AsyncIterator[ModelService]:
    service = ModelService(host)
    await service.catch_up()
    try:
        yield service
    finally:
        await service.aclose()


class ModelService:
    """It also works on a host that is only loaded, once `load` has been awaited."""

    def __init__(self, host: Host) -> None:
        self.homes: dict[str, AgentHome] = {}
        self._host = host
        self._roster: Roster | None = None
        self._settings: ModelSettings | None = None
        self._servers: dict[str, Server] = {}
        self._listings: dict[tuple[str, str], Listing] = {}
        """By provider id and URL, since two agents may mean different servers by one id."""
        self._keyrings: dict[Path, Keyring] = {}
        self._registries: dict[Keyring, Registry] = {}
        self._catalogues: dict[Keyring | None, tuple[object, Catalogue]] = {}

    @property
    def servers(self) -> Mapping[str, Server]:
        """Those that all agents share."""
        settings = self._host.config.get(ModelSettings)
        if settings is not self._settings:
            servers = find_servers(self._host, settings.models.providers)
            self._settings, self._servers = settings, servers
            self._drop_outdated()
        return self._servers

    def servers_of(self, agent_id: str | None) -> Mapping[str, Server]:
        """The agent's own come first, and replace shared ones with the same id."""
        if (registry := self.registry(agent_id)) and (own := registry.servers):
            return {**own, **self.servers, **own}
        return self.servers

    def registry(self, agent_id: str | None) -> Registry | None:
        if not self._registries or (agent_id and agent_id not in self.homes):
            return None
        return self._registries.get(self.keyring(agent_id))

    def resolve(self, ref: str | None, agent_id: str | None = None) -> ModelInfo:
        self._require_registry(agent_id)
        return self.view(agent_id).resolve(ref)

    async def current(self, ref: str | None, agent_id: str | None = None) -> ModelInfo:
        with suppress(ClawError):
            model = self.resolve(ref, agent_id)
            server = self.servers_of(agent_id)[model.provider]
            if self._is_worth_asking(server):  # The prompt depends on whether it is small.
                await self._ask([(agent_id, server)])
                return self.resolve(ref, agent_id)
            if ref or not server.is_last_resort:
                return model
        await self.refresh()
        return self.resolve(ref, agent_id)

    async def find(self, ref: str, agent_id: str | None = None) -> ModelInfo:
        await self.load()
        self._require_registry(agent_id)
        if not self.view(agent_id).lookup(ref):
            await self.refresh()  # Its server may not have been asked yet.
        return self.view(agent_id).find(ref)

    def catalogue(self, agent_id: str | None = None) -> Sequence[ModelInfo]:
        return self.view(agent_id).models

    def view(self, agent_id: str | None = None) -> Catalogue:
        servers = self.servers_of(agent_id)
        # An agent that was added a moment ago has no keyring yet.
        keyring = self.keyring(agent_id) if not agent_id or agent_id in self.homes else None
        profiles = keyring.store.profiles if keyring else None
        cached = self._catalogues.get(keyring)
        if cached is None or cached[0] is not profiles:
            with_credential = {
                name
                for name, server in servers.items()
                if (keyring.candidates(server) if keyring else server.key or not server.needs_key)
                # Keys that cannot be read are a fault to report, not a want of keys.
                and not (server.is_last_resort and keyring and keyring.store.problem)
            }
            tunings = self._host.config.get(ModelSettings).agents.defaults.models
            listings = {
                name: listing
                for (name, url), listing in self._listings.items()
                if name in servers and servers[name].base_url == url
            }
            catalogue = Catalogue(servers, tunings, listings, with_credential)
            cached = self._catalogues[keyring] = profiles, catalogue
        return cached[1]

    def keyring(self, agent_id: str | None = None) -> Keyring:
        return self._keyrings[pick(self.homes, agent_id).agent_dir]

    async def load(self) -> None:
        """Read every agent's credentials and registry. No server is asked."""
        await self._follow_roster()
        for home in self.homes.values():
            await self._sync(self.keyring(home.id))

    async def catch_up(self) -> None:
        """Load, and ask only the servers that a default model could come from."""
        await self.load()
        await self._ask((name, s) for name in self.homes for s in self.view(name).deciding)

    async def refresh(self) -> None:
        await self.load()
        await self._ask((name, s) for name in self.homes for s in self.view(name).usable)

    async def endpoint(self, provider: str, agent_id: str | None = None) -> Endpoint:
        await self.load()
        self._require_registry(agent_id)
        keyring, server = self.keyring(agent_id), self.servers_of(agent_id).get(provider)
        if server is None or server.problem:
            problem = server and server.problem
            raise ModelError("invalid", problem or f"models.providers has no {provider!r}.")
        if not (credentials := keyring.candidates(server)):
            raise ModelError("auth", " ".join(keyring.why_none(server)).strip())
        return await keyring.endpoint(server, credentials[0])

    async def aclose(self) -> None:
        await asyncio.gather(*(keyring.aclose() for keyring in self._keyrings.values()))

    async def stream(
        self,
        models: Sequence[ModelInfo],
        request: ModelRequest,
        *,
        run: Run | None = None,
        purpose: str = "reply",
        caller: Caller | None = None,
    ) -> AsyncGenerator[TextDelta | ThinkingDelta | DraftDropped | AssistantMessage]:
        await self._follow_roster()
        agent_id = run.agent_id if run else None
        caller, message_id = (run.caller, run.id) if run else (caller, None)
        keyring = self.keyring(agent_id)
        await self._sync(keyring)
        self._require_registry(agent_id)
        failover = await self._plan(keyring, models, run)
        has_draft = False
        while option := await failover.next():
            if has_draft:
                has_draft = False
                yield DraftDropped()
            server, model, credential = option.server, option.model, option.credential
            use = ModelUse(purpose, caller, message_id, run, model, request)
            if block := await self._host.hooks.veto("before_model_call", use=use):
                raise ModelRefused(block.reason)
            keyring.note_use(credential)
            secret = None
            try:
                endpoint = await keyring.endpoint(server, credential, refused=option.refused)
                secret = endpoint.credential
                items = attempt(
                    self._host, server.api, endpoint, model, request, run, purpose, caller
                )
                async with aclosing(items):
                    async for item in items:
                        if isinstance(item, AssistantMessage):
                            reply = item
                        else:
                            has_draft = True
                            yield item
            except ModelError as error:
                if error.kind == "overflow":
                    raise
                log.warning("%s failed with %s: %s", model.ref, credential.id, error)
                await failover.failed(option, error, secret)
                if error.kind == "invalid":  # The model may have been deleted from the server.
                    await self._ask([(agent_id, server)])
                continue
            await keyring.cooldowns.succeeded(credential.identity, model.id)
            if run:
                # A summary replaces the cached prompt, so nothing then ties the session down.
                keyring.pin(
                    run.session_id, server.id, None if purpose == "compaction" else credential
                )
            yield reply
            return
        raise failover.error()

    async def _plan(
        self, keyring: Keyring, models: Sequence[ModelInfo], run: Run | None
    ) -> Failover:
        failover = Failover(self._host.clock, keyring.cooldowns)
        agent_id = run.agent_id if run else None
        for model in {model.ref: model for model in models}.values():
            server = self.servers_of(agent_id).get(model.provider)
            if server is None or server.problem:
                reason = server.problem if server else None
                failover.rule_out(model, ModelError("invalid", reason or "its provider is gone."))
            elif credentials := keyring.candidates(server, run.session_id if run else None):
                if self._is_worth_asking(server):
                    is_plain = model == self.resolve(model.ref, agent_id)
                    await self._ask([(agent_id, server)])
                    model = self.resolve(model.ref, agent_id) if is_plain else model
                failover.add(server, model, credentials)
            else:
                reason = " ".join(keyring.why_none(server)).strip()
                failover.rule_out(model, ModelError("auth", reason))
        return failover

    async def _sync(self, keyring: Keyring) -> None:
        await keyring.store.sync()
        if keyring not in self._registries:
            if not os.access(keyring.registry_file, os.F_OK):
                return
            from openclaw_models.registry import Registry

            self._registries[keyring] = Registry(self._host, keyring.registry_file)
        if await self._registries[keyring].sync():
            self._drop_outdated()

    def _require_registry(self, agent_id: str | None) -> None:
        """Chats that are meant for an agent's own server must not go to a shared one instead."""
        if (registry := self.registry(agent_id)) and registry.problem and not registry.servers:
            raise NoModel(registry.problem)

    def _drop_outdated(self) -> None:
        tables = [self._servers, *(each.servers or {} for each in self._registries.values())]
        known = {(server.id, server.base_url) for table in tables for server in table.values()}
        self._listings = {key: each for key, each in self._listings.items() if key in known}
        self._catalogues = {}

    def _is_worth_asking(self, server: Server) -> bool:
        if not server.is_asked:
            return False
        listing = self._listings.get((server.id, server.base_url))
        now = self._host.clock.monotonic()
        return not listing or (not listing.models and now - listing.asked_at > ASK_AGAIN_SECONDS)

    async def _ask(self, wanted: Iterable[tuple[str | None, Server]]) -> None:
        """Ask those of the servers that have more to say than the config, each once."""
        askers = {(s.id, s.base_url): (agent_id, s) for agent_id, s in wanted if s.is_asked}
        listings = await asyncio.gather(*(self._listing(*each) for each in askers.values()))
        for key, listing in zip(askers, listings, strict=True):
            last = self._listings.get(key)
            # A server that is busy for a moment keeps the models that it had.
            if not (listing.error and last and last.models):
                self._listings[key] = listing
                self._drop_outdated()  # This one too, if its server has moved meanwhile.

    async def _listing(self, agent_id: str | None, server: Server) -> Listing:
        clock, keyring = self._host.clock, self.keyring(agent_id)
        try:
            async with clock.timeout(ASK_SECONDS):
                endpoint = await keyring.endpoint(server, keyring.candidates(server)[0])
                models = await self._host.registry.providers[server.api].list_models(endpoint)
            return Listing(server.base_url, clock.monotonic(), tuple(models))
        except Exception as cause:
            error = as_model_error(self._host, cause, ASK_SECONDS)
            return Listing(server.base_url, clock.monotonic(), error=str(error))

    async def _follow_roster(self) -> None:
        roster = self._host.config.get(Roster)
        if roster is self._roster:
            return
        homes = await asyncio.to_thread(roster.homes, self._host.paths)
        for home in homes.values():
            if home.agent_dir not in self._keyrings:
                keyring = Keyring(self._host, home.agent_dir)
                await asyncio.to_thread(keyring.cooldowns.load)
                self._keyrings.setdefault(home.agent_dir, keyring)
        self._roster, self.homes = roster, homes
