"""A provider that is being set up. Nothing reaches the disk before `save`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace
from itertools import count
from textwrap import shorten
from typing import Any
from urllib.parse import urlsplit

from pydantic import SecretStr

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
from openclaw_commons.roster import Roster
from openclaw_models.attempt import as_model_error, attempt
from openclaw_models.catalogue import Catalogue, Listing
from openclaw_models.cli.session import Session
from openclaw_models.profiles import Profile
from openclaw_models.servers import Server, find_servers
from openclaw_models.settings import ModelSettings, ProviderEntry
from openclaw_models.subscriptions import require_usable

LIST_SECONDS = 20.0
WORKSPACE_HEADER = "anthropic-workspace-id"


@tool
def ping() -> str:
    """Check the connection."""
    return "pong"


class Draft:
    def __init__(
        self, session: Session, name: str, changes: Mapping[str, object], variable: str | None
    ) -> None:
        self.session = session
        self._host = session.host
        self._before = session.servers.get(name)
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
        return bool(self._key or self.session.keyring.candidates(self.server))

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
        return self.server.models or self.session.run(self._list())

    def model(self, model_id: str, offered: Sequence[ModelInfo]) -> ModelInfo:
        """Return the model as the gateway will see it, with the config's parameters."""
        name = self.server.id
        listing = Listing(self.server.base_url, 0, tuple(offered))
        tunings = self._host.config.get(ModelSettings).agents.defaults.models
        if all(each.id != model_id for each in offered):
            model_id = model_id.removeprefix(f"{name}/")
        view = Catalogue({name: self.server}, tunings, {name: listing}, {name})
        return view.resolve(f"{name}/{model_id}")

    def try_out(self, model: ModelInfo) -> str:
        """Return the start of the model's answer."""
        reply = self.session.run(self._call(model))
        if not reply.content:
            raise ModelError("invalid", "the model's answer was empty")
        return shorten(reply.text, 100, placeholder=" ...") or "(with no text)"

    def save(self, model: ModelInfo) -> None:
        server = self.server
        if self._key:  # First, so that a running gateway never has the model without its key.
            profile = Profile(
                type="api_key",
                provider=server.id,
                origin=server.origin,
                secret=self._key,
                added_at=self._host.clock.now_ms(),
            )
            self.session.store(f"{server.id}:default", profile, server)
        changes = {**self._provider_changes(model), self._model_key(): model.ref}
        for warning in self._host.config.set(changes):
            echo(warning, err=True)
        if not self._key and (variable := self._variable or server.key_variable):
            echo(f"The key stays in {variable}, which the gateway needs in its environment too.")

    def _require_shared(self) -> None:
        registry = self.session.service.registry(self.session.home.id)
        if registry and self.server.id in (registry.servers or ()):
            raise ClawError(f"{self.server.id} is defined in {registry.file}; change it there.")

    async def _endpoint(self) -> Endpoint:
        if self._key or self._variable:
            return self.server.endpoint(self._key or self.server.key)
        keyring = self.session.keyring
        return await keyring.endpoint(self.server, keyring.candidates(self.server)[0])

    async def _list(self) -> Sequence[ModelInfo]:
        provider = self._host.registry.providers[self.server.api]
        try:
            async with self._host.clock.timeout(LIST_SECONDS):
                return await provider.list_models(await self._endpoint())
        except Exception as cause:
            error = as_model_error(self._host, cause, LIST_SECONDS)
        if error.kind == "invalid" and WORKSPACE_HEADER not in str(error):  # Not all have a list.
            return ()
        raise error

    async def _call(self, model: ModelInfo) -> AssistantMessage:
        # With a tool, since an agent's requests have tools and some servers refuse those.
        question = UserMessage(content=(Text(text="Say hello in five words or fewer."),))
        request = ModelRequest("Be brief.", [question], [ping])
        endpoint = await self._endpoint()
        items = attempt(self._host, self.server.api, endpoint, model, request, None, "setup")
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
        ids = [entry.id for entry in config.get(Roster).list]
        key = "agents.defaults.model"
        if ids:
            own = f"agents.list[{ids.index(self.session.home.id)}].model"
            # The other agents may not have this one's key.
            key = own if len(ids) > 1 or config.value(own) else key
        return f"{key}.primary" if isinstance(config.value(key), dict) else key


def unused_id(url: str, servers: Mapping[str, Server]) -> str:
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
        "cost": model.prices
        and {
            "input": model.prices.input,
            "output": model.prices.output,
            "cacheRead": model.prices.cache_read,
            "cacheWrite": model.prices.cache_write,
        },
    }
    return {name: value for name, value in entry.items() if value is not None}
