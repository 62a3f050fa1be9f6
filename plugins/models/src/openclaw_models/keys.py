"""Access to an agent's keys, for plugins that reuse or import them."""

import re
from typing import Literal

from openclaw import ClawError, Host
from openclaw_commons.roster import Roster
from openclaw_models.contract import MODELS, NoModel
from openclaw_models.profiles import AuthProfile, ProfileStore
from openclaw_models.servers import find_presets, find_servers, origin_of
from openclaw_models.service import ModelService
from openclaw_models.settings import ModelSettings, chosen_models
from openclaw_models.subscriptions import require_usable


async def api_keys(host: Host, agent_id: str) -> dict[str, str]:
    """Return the agent's stored or configured key for each preset that is at its usual address.

    A key that was given for a proxy is left out. The host need only be loaded.
    """
    agents = (await _loaded_service(host)).agents
    credentials, servers = agents.credentials(agent_id), agents.servers(agent_id)
    orders = host.config.get(ModelSettings).auth.order
    keys = {}
    for _, preset in find_presets(host).values():
        server = servers[preset.id]
        if server.origin != origin_of(preset.base_url):
            continue
        # Not by last use, as for chats: the answer must stay the same from call to call.
        is_ordered = orders.get(server.id)
        found = credentials.candidates(server) if is_ordered else credentials.usable_for(server)
        if key := next((c.secret for c in found if c.kind in ("api_key", "config")), None):
            keys[server.id] = key
    return keys


async def chat_presets(host: Host, agent_id: str) -> set[str]:
    """Return the ids of the presets at whose usual address the agent's primary model is.

    For a model behind a proxy there is none. The host need only be loaded.
    """
    service, primary = await _loaded_service(host), chosen_models(host.config, agent_id)[1]
    try:
        model = service.catalogue_of(agent_id).lookup(primary) if primary else None
    except NoModel:
        return set()
    if not model and service is not host.services.get(MODELS):
        await service.find_defaults()  # A local server may have the default model.
    if not (model := model or service.catalogue_of(agent_id).default):
        return set()
    origin = service.agents.servers(agent_id)[model.provider].origin
    return {name for name, (_, p) in find_presets(host).items() if origin_of(p.base_url) == origin}


async def add_credential(
    host: Host,
    agent_id: str,
    name: str,
    *,
    provider: str,
    kind: Literal["api_key", "token"],
    secret: str,
    expires_at: int | None = None,
    dry_run: bool = False,
) -> bool:
    """Store a secret for the provider's server. Return False if the agent has one of that name."""
    host.secrets.add(secret)
    servers = find_servers(host, host.config.get(ModelSettings).models.providers)
    if (server := servers.get(provider.lower())) is None:
        raise ClawError(f"there is no provider {provider!r}; declare it under models.providers")
    if server.problem:
        raise ClawError(server.problem)
    if not re.fullmatch(r"[!-~]+", secret):
        raise ClawError("a key or token is one word of ASCII, and this is not")
    require_usable(server, kind, secret)
    store = ProfileStore(host, host.config.get(Roster).home(host.paths, agent_id).agent_dir)
    if dry_run:
        await store.sync()
        return name not in store.profiles
    now = host.clock.now_ms()
    profile = AuthProfile.for_server(server, now, type=kind, secret=secret, expires_at=expires_at)
    async with store.editing() as profiles:
        return profiles.setdefault(name, profile) is profile


async def _loaded_service(host: Host) -> ModelService:
    running = host.services.get(MODELS)
    service = running if isinstance(running, ModelService) else ModelService(host)
    await service.agents.load()
    return service
