"""The models that one agent can use, and what a reference to one means."""

import logging
from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile

from openclaw import ModelInfo, did_you_mean
from openclaw_models.contract import NoModel
from openclaw_models.listings import ModelListing
from openclaw_models.servers import ModelServer
from openclaw_models.settings import ModelOverrides

log = logging.getLogger(__name__)

MAX_REFERENCES = 256


class ModelCatalogue:
    """A snapshot of one agent's models, rebuilt when the config, a key or a listing changes."""

    def __init__(
        self,
        servers: Mapping[str, ModelServer],
        overrides: Mapping[str, ModelOverrides],
        listings: Mapping[str, ModelListing],
        with_credential: Container[str],
    ) -> None:
        self._servers = servers
        self._listings = listings
        self.usable = [s for s in servers.values() if not s.problem and s.id in with_credential]
        # If a configured server is broken, private chats must not go to a key that was only found.
        preferred = [each for each in self.usable if each.is_configured]
        if not (preferred or any(s.is_configured and s.problem for s in servers.values())):
            preferred = self.usable
        if any(each.is_configured for each in servers.values()):  # Report its fault instead.
            preferred = [each for each in preferred if not each.is_last_resort]
        self.default_sources = list(takewhile(lambda server: not server.models, preferred))
        """The servers that must be asked before the default model is known."""
        self._offered = {name: self._offer(server) for name, server in servers.items()}
        self.aliases = {t.alias.casefold(): ref for ref, t in overrides.items() if t.alias}
        for ref, override in overrides.items():
            provider, model_id = _split(ref)
            if provider in servers and model_id:
                model = self._model(provider, model_id)
                self._offered[provider][model_id] = _overridden(model, override)
        self.models = tuple(m for each in self.usable for m in self._offered[each.id].values())
        self.default = next((m for s in preferred for m in self._offered[s.id].values()), None)
        self.resolve = lru_cache(MAX_REFERENCES)(self._resolve)

    def lookup(self, ref: str) -> ModelInfo | None:
        """Return the model that `ref` names, or None if it is left to the default."""
        ref = ref.strip()
        if "/" not in ref:
            ref = self.aliases.get(ref.casefold(), ref)
        if "/" in ref:
            return self._qualified(ref)
        matches = [model for model in self.models if model.id == ref]
        if len(matches) > 1 and self.default:
            matches = [model for model in matches if model.provider == self.default.provider]
        return matches[0] if len(matches) == 1 else None

    def find(self, ref: str) -> ModelInfo:
        if model := self.lookup(ref):
            return model
        if not self.models:
            raise NoModel(self.how_to_add_one())
        if matches := [model.ref for model in self.models if model.id == ref.strip()]:
            raise NoModel(f"several providers have {ref!r}. Write {' or '.join(matches)}.")
        hint = did_you_mean(ref, [*self.aliases, *(model.id for model in self.models)])
        raise NoModel(f"there is no model {ref!r}.{hint or ' Write it as provider/model.'}")

    def problems(self) -> Iterator[str]:
        """Yield the reason for each provider that should offer models and does not."""
        for server in self._servers.values():
            listing = self._listings.get(server.id)
            if server.is_configured and server not in self.usable:
                yield server.problem or f"{server.id} has no credential. {server.how_to_sign_in}"
            elif not listing or self._offered[server.id]:
                continue
            elif not listing.error:
                yield f"{server.label} at {server.base_url} has no chat model yet."
            elif server.is_configured:
                yield f"{server.label} did not list its models: {listing.error}"

    def how_to_add_one(self) -> str:
        ways = ["Run `claw setup`"]
        if not any(each.is_configured for each in self.usable):
            running = {name for name, listing in self._listings.items() if not listing.error}
            local = (s for s in self.usable if not s.needs_key and s.id not in running)
            ways += (f"start {server.label}" for server in local if not server.is_last_resort)
            if variables := [s.env_keys[0] for s in self._servers.values() if s.env_keys]:
                ways.append(f"start again with one of these set: {', '.join(variables)}")
        return "\n".join([f"No model is set up. {', or '.join(ways)}.", *self.problems()])

    def _resolve(self, ref: str | None) -> ModelInfo:
        if ref and (model := self.lookup(ref)):
            return model
        if self.default is None:
            raise NoModel(self.how_to_add_one())
        if ref:
            log.warning("%r names no one model, so %s is used instead", ref, self.default.ref)
        return self.default

    def _qualified(self, ref: str) -> ModelInfo:
        provider, model_id = _split(ref)
        if provider not in self._servers:
            whole = next((model.ref for model in self.models if model.id == ref), None)
            hint = f" Did you mean {whole!r}?" if whole else None
            raise NoModel(f"{ref}: {unknown_provider(provider, self._servers, hint)}")
        if problem := self._servers[provider].problem:
            raise NoModel(f"{ref}: {problem}")
        if not model_id:
            raise NoModel(f"{ref}: the model's id is missing; write it as provider/model.")
        return self._model(provider, model_id)

    def _model(self, provider: str, model_id: str) -> ModelInfo:
        server, offered = self._servers[provider], self._offered[provider]
        if model_id in offered:
            return offered[model_id]
        if tagged := offered.get(f"{model_id}:latest"):  # People leave this tag out.
            return replace(tagged, id=model_id)
        return server.with_defaults(server.known.get(model_id) or ModelInfo(model_id))

    def _offer(self, server: ModelServer) -> dict[str, ModelInfo]:
        listing = self._listings.get(server.id)
        listed = {each.id: server.with_defaults(each) for each in listing.models} if listing else {}
        offered = {model.id: model for model in server.models}
        for entry in server.entry.models:
            if found := listed.get(entry.id) or listed.get(f"{entry.id}:latest"):
                model = offered[entry.id]
                small = found.small if entry.small is None else entry.small
                offered[entry.id] = replace(model, small=small, prices=model.prices or found.prices)
        return offered or listed


def unknown_provider(name: str, servers: Mapping[str, ModelServer], hint: str | None = None) -> str:
    hint = hint or did_you_mean(name, servers) or f" The providers are: {', '.join(servers)}."
    return f"there is no provider {name!r}.{hint}"


def _split(ref: str) -> tuple[str, str]:
    provider, _, model_id = ref.partition("/")
    return provider.strip().lower(), model_id.strip()


def _overridden(model: ModelInfo, override: ModelOverrides) -> ModelInfo:
    params = {**model.params, **override.params}
    # Each API has its own name for this one, so it cannot go into the request as it is.
    if isinstance(params.get("maxTokens"), int):
        model = replace(model, max_tokens=params.pop("maxTokens"))
    return replace(model, params=params)
