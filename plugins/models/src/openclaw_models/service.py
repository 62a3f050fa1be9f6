"""The `MODELS` service."""

import logging
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from operator import is_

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
from openclaw_models.agents import AgentProviders
from openclaw_models.call import call_model
from openclaw_models.catalogue import ModelCatalogue
from openclaw_models.credentials import AgentCredentials
from openclaw_models.failover import Failover
from openclaw_models.listings import ListingCache
from openclaw_models.servers import ModelServer
from openclaw_models.settings import ModelSettings

log = logging.getLogger(__name__)


class ModelService:
    """Implements `Models`. After `agents.load` it also works on a host that is not started."""

    def __init__(self, host: Host) -> None:
        self.agents = AgentProviders(host)
        self._host = host
        self._listings = ListingCache(host)
        self._catalogues: dict[object, tuple[tuple[object, ...], ModelCatalogue]] = {}
        """Each agent's, with the objects that it was built from."""

    def resolve(self, ref: str | None, agent_id: str | None = None) -> ModelInfo:
        self.agents.require_registry(agent_id)
        return self.catalogue_of(agent_id).resolve(ref)

    async def current(self, ref: str | None, agent_id: str | None = None) -> ModelInfo:
        with suppress(ClawError):
            model = self.resolve(ref, agent_id)
            server = self.agents.servers(agent_id)[model.provider]
            if self._listings.is_due(server):  # The prompt depends on whether the model is small.
                await self._listings.update([(server, self.agents.credentials(agent_id))])
                return self.resolve(ref, agent_id)
            if ref or not server.is_last_resort:
                return model
        await self.refresh()
        return self.resolve(ref, agent_id)

    async def find(self, ref: str, agent_id: str | None = None) -> ModelInfo:
        await self.agents.load()
        self.agents.require_registry(agent_id)
        if not self.catalogue_of(agent_id).lookup(ref):
            await self.refresh()  # Its server may not have been asked yet.
        return self.catalogue_of(agent_id).find(ref)

    def catalogue(self, agent_id: str | None = None) -> Sequence[ModelInfo]:
        return self.catalogue_of(agent_id).models

    def catalogue_of(self, agent_id: str | None) -> ModelCatalogue:
        registry = self.agents.registry(agent_id)
        credentials = self.agents.credentials(agent_id) if registry else None
        sources = (
            self.agents.shared_servers,
            self._listings.version,
            registry and registry.servers,
            credentials and credentials.store.profiles,
        )
        cached = self._catalogues.get(registry)
        if not (cached and all(map(is_, cached[0], sources))):
            self._listings.keep_only(self.agents.all_servers())
            servers = self.agents.servers(agent_id)
            catalogue = ModelCatalogue(
                servers,
                self._host.config.get(ModelSettings).agents.defaults.models,
                self._listings.of(servers),
                {name for name, each in servers.items() if _has_credential(each, credentials)},
            )
            cached = self._catalogues[registry] = sources, catalogue
        return cached[1]

    async def find_defaults(self) -> None:
        """Like `refresh`, but ask only the servers that a default model could come from."""
        await self._list_models(lambda catalogue: catalogue.default_sources)

    async def refresh(self) -> None:
        await self._list_models(lambda catalogue: catalogue.usable)

    async def endpoint(self, provider: str, agent_id: str | None = None) -> Endpoint:
        await self.agents.load()
        self.agents.require_registry(agent_id)
        credentials = self.agents.credentials(agent_id)
        server = self._server(provider, agent_id, f"models.providers has no {provider!r}.")
        return await credentials.endpoint(server)

    async def stream(
        self,
        models: Sequence[ModelInfo],
        request: ModelRequest,
        *,
        run: Run | None = None,
        purpose: str = "reply",
        caller: Caller | None = None,
    ) -> AsyncGenerator[TextDelta | ThinkingDelta | DraftDropped | AssistantMessage]:
        agent_id = run.agent_id if run else None
        caller, message_id = (run.caller, run.id) if run else (caller, None)
        await self.agents.load(agent_id)
        self.agents.require_registry(agent_id)
        credentials = self.agents.credentials(agent_id)
        failover = await self._plan_failover(credentials, models, run)
        has_draft = False
        while option := await failover.next():
            if has_draft:
                has_draft = False
                yield DraftDropped()
            server, model, credential = option.server, option.model, option.credential
            use = ModelUse(purpose, caller, message_id, run, model, request)
            if block := await self._host.hooks.veto("before_model_call", use=use):
                raise ModelRefused(block.reason)
            credentials.record_use(credential)
            secret = None
            try:
                endpoint = await credentials.endpoint(server, credential, option.refused)
                secret = endpoint.credential
                items = call_model(
                    self._host, server.api, endpoint, model, request, purpose, run, caller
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
                    await self._listings.update([(server, credentials)])
                continue
            await credentials.cooldowns.succeeded(credential.identity, model.id)
            if run:
                # A summary replaces the cached prompt, so the session may then change credential.
                pinned = None if purpose == "compaction" else credential
                credentials.pin(run.session_id, server.id, pinned)
            yield reply
            return
        raise failover.error()

    async def _plan_failover(
        self, credentials: AgentCredentials, models: Sequence[ModelInfo], run: Run | None
    ) -> Failover:
        failover = Failover(self._host.clock, credentials.cooldowns)
        agent_id, session_id = (run.agent_id, run.session_id) if run else (None, None)
        for model in {model.ref: model for model in models}.values():
            try:
                server = self._server(model.provider, agent_id, "its provider is gone.")
                candidates = credentials.require_candidates(server, session_id)
            except ModelError as error:
                failover.rule_out(model, error)
                continue
            if self._listings.is_due(server):
                is_unmodified = model == self.resolve(model.ref, agent_id)
                await self._listings.update([(server, credentials)])
                model = self.resolve(model.ref, agent_id) if is_unmodified else model
            failover.add(server, model, candidates)
        return failover

    def _server(self, provider: str, agent_id: str | None, if_missing: str) -> ModelServer:
        server = self.agents.servers(agent_id).get(provider)
        if server is None or server.problem:
            raise ModelError("invalid", (server and server.problem) or if_missing)
        return server

    async def _list_models(self, choose: Callable[[ModelCatalogue], Iterable[ModelServer]]) -> None:
        await self.agents.load()
        await self._listings.update(
            (server, self.agents.credentials(agent_id))
            for agent_id in self.agents.homes
            for server in choose(self.catalogue_of(agent_id))
        )


@asynccontextmanager
async def open_models(host: Host) -> AsyncIterator[ModelService]:
    service = ModelService(host)
    await service.find_defaults()
    async with aclosing(service.agents):
        yield service


def _has_credential(server: ModelServer, credentials: AgentCredentials | None) -> bool:
    if credentials is None:
        return bool(server.key) or not server.needs_key
    if server.is_last_resort and credentials.store.problem:
        return False  # Unreadable keys are to be reported, not hidden by the built-in model.
    return bool(credentials.candidates(server))
