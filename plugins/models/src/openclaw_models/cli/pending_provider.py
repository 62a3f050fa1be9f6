"""The provider that `claw setup` is configuring."""

import re
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from dataclasses import asdict, replace
from itertools import count
from textwrap import shorten
from typing import Any
from urllib.parse import urlsplit

from pydantic import SecretStr
from pydantic.alias_generators import to_camel

from openclaw import (
    AssistantMessage,
    ClawError,
    Endpoint,
    ModelError,
    ModelInfo,
    ModelRequest,
    Text,
    UserMessage,
    tool,
)
from openclaw_commons.console import echo
from openclaw_models.call import call_model
from openclaw_models.catalogue import ModelCatalogue
from openclaw_models.cli.context import CliContext
from openclaw_models.listings import ModelListing, fetch_models
from openclaw_models.profiles import AuthProfile
from openclaw_models.servers import ModelServer, find_servers
from openclaw_models.settings import ModelSettings, ProviderEntry, own_model_key
from openclaw_models.subscriptions import require_usable

LIST_SECONDS = 20.0
WORKSPACE_HEADER = "anthropic-workspace-id"


@tool
def ping() -> str:
    """Check the connection."""
    return "pong"


class PendingProvider:
    """A provider's settings and key while they are tested. Only `save` writes to the disk."""

    def __init__(
        self, cli: CliContext, name: str, changes: Mapping[str, object], variable: str | None
    ) -> None:
        self.cli = cli
        self._host = cli.host
        self._before = cli.servers.get(name)
        entry = self._before.entry if self._before else ProviderEntry()
        self.server = find_servers(self._host, {name: entry.replace(**changes)})[name]
        self._variable = variable
        self._key: str | None = None
        self._workspace_id: str | None = None
        if self.server.problem:
            raise ClawError(self.server.problem)
        if self.server.entry != entry:
            self._require_shared()
        moves = self._before and self._before.origin != self.server.origin
        if moves and (entry.api_key or entry.headers):
            raise ClawError(
                f"models.providers.{name} has an apiKey or headers for another server. "
                "Choose another id with --provider, or edit the config."
            )

    @property
    def has_credential(self) -> bool:
        return bool(self._key or self.cli.credentials.candidates(self.server))

    def use_key(self, key: str) -> None:
        self._host.secrets.add(key)
        require_usable(self.server, "api_key", key)
        self._key = key

    def use_workspace(self, workspace_id: str) -> None:
        if not re.fullmatch(r"[\w-]{1,128}", workspace_id := workspace_id.strip(), re.ASCII):
            raise ClawError("a workspace's id is one word, such as wrkspc_01ABC")
        self._require_shared()
        entry = self.server.entry
        headers = {**entry.headers, WORKSPACE_HEADER: SecretStr(workspace_id)}
        self.server = replace(self.server, entry=entry.replace(headers=headers))
        self._workspace_id = workspace_id

    def offered_models(self) -> Sequence[ModelInfo]:
        return self.server.models or self.cli.run(self._list())

    def model(self, model_id: str, offered: Sequence[ModelInfo]) -> ModelInfo:
        """Return the model as the gateway will see it, with the config's parameters."""
        name = self.server.id
        listing = ModelListing(0, offered)
        overrides = self._host.config.get(ModelSettings).agents.defaults.models
        if all(each.id != model_id for each in offered):
            model_id = model_id.removeprefix(f"{name}/")
        catalogue = ModelCatalogue({name: self.server}, overrides, {name: listing}, {name})
        return catalogue.resolve(f"{name}/{model_id}")

    def test_model(self, model: ModelInfo) -> str:
        """Return the start of the model's answer."""
        reply = self.cli.run(self._call(model))
        if not reply.content:
            raise ModelError("invalid", "the model's answer was empty")
        return shorten(reply.text, 100, placeholder=" ...") or "(with no text)"

    def save(self, model: ModelInfo) -> None:
        server = self.server
        if self._key:  # First, so that a running gateway never has the model without its key.
            now = self._host.clock.now_ms()
            profile = AuthProfile.for_server(server, now, type="api_key", secret=self._key)
            self.cli.store(f"{server.id}:default", profile, server)
        changes = {**self._provider_changes(model), self._model_key(): model.ref}
        for warning in self._host.config.set(changes):
            echo(warning, err=True)
        if not self._key and (variable := self._variable or server.key_variable):
            echo(f"The key stays in {variable}, which the gateway needs in its environment too.")

    def _require_shared(self) -> None:
        """Refuse to change a provider that the agent's own registry defines."""
        registry = self.cli.service.agents.registry(self.cli.home.id)
        if registry and self.server.id in registry.servers:
            raise ClawError(f"{self.server.id} is defined in {registry.file}; change it there.")

    async def _endpoint(self) -> Endpoint:
        if self._key or self._variable:
            return self.server.endpoint(self._key or self.server.key)
        return await self.cli.credentials.endpoint(self.server)

    async def _list(self) -> Sequence[ModelInfo]:
        try:
            return await fetch_models(self._host, self.server, self._endpoint, LIST_SECONDS)
        except ModelError as error:
            if error.kind == "invalid" and WORKSPACE_HEADER not in str(error):
                return ()  # Not every server has a list.
            raise

    async def _call(self, model: ModelInfo) -> AssistantMessage:
        # With a tool, since an agent's requests have tools and some servers refuse those.
        question = UserMessage(content=(Text(text="Say hello in five words or fewer."),))
        request = ModelRequest("Be brief.", [question], [ping])
        endpoint = await self._endpoint()
        items = call_model(self._host, self.server.api, endpoint, model, request, "setup")
        async with aclosing(items):
            return [item async for item in items if isinstance(item, AssistantMessage)][-1]

    def _provider_changes(self, model: ModelInfo) -> dict[str, Any]:
        server, before = self.server, self._before
        changes: dict[str, Any] = {}
        if not before or before.api != server.api:
            changes["api"] = server.api
        if not before or before.base_url != server.base_url:
            changes["baseUrl"] = server.base_url
        if self._variable and not self._key:
            is_found = before and before.key_variable == self._variable and "baseUrl" not in changes
            if not is_found:
                changes["apiKey"] = f"${{{self._variable}}}"
        if self._workspace_id:
            changes[f'headers["{WORKSPACE_HEADER}"]'] = self._workspace_id
        if not before:  # Written down, so that the gateway need not ask at each start.
            changes["models"] = [_entry(model)]
        return {f'models.providers["{server.id}"].{key}': value for key, value in changes.items()}

    def _model_key(self) -> str:
        config = self._host.config
        key, own = "agents.defaults.model", own_model_key(config, self.cli.home.id)
        # The other agents may not have this one's key.
        if own and (len(self.cli.service.agents.homes) > 1 or config.value(own)):
            key = own
        return f"{key}.primary" if isinstance(config.value(key), dict) else key


def unused_id(url: str, servers: Mapping[str, ModelServer]) -> str:
    """Return the id of the provider at this URL, or a new one."""
    if known := next((each for each in servers.values() if each.base_url == url), None):
        return known.id
    stem = "local" if urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1") else "custom"
    names = (stem if number == 1 else f"{stem}{number}" for number in count(1))
    return next(name for name in names if name not in servers)


def _entry(model: ModelInfo) -> dict[str, Any]:
    entry = {
        "id": model.id,
        "contextWindow": model.context_window,
        "maxTokens": model.max_tokens,
        "reasoning": model.reasoning or None,
        "input": None if model.images else ["text"],
        "compat": dict(model.compat) or None,
        "cost": model.prices and {to_camel(k): v for k, v in asdict(model.prices).items()},
    }
    return {name: value for name, value in entry.items() if value is not None}
