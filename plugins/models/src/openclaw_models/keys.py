"""An agent's keys, for the other APIs of the services that they were given for."""

from __future__ import annotations

from openclaw import Host, Preset
from openclaw_models.api import MODELS, NoModel
from openclaw_models.checks import chosen_models
from openclaw_models.servers import origin_of
from openclaw_models.service import ModelService
from openclaw_models.settings import ModelSettings


async def find_keys(host: Host, agent_id: str) -> dict[str, str]:
    service = await _loaded_service(host)
    keyring, servers = service.keyring(agent_id), service.servers_of(agent_id)
    orders = host.config.get(ModelSettings).auth.order
    keys = {}
    for preset in _presets(host):
        server = servers[preset.id]
        if server.origin != origin_of(preset.base_url):
            continue
        # Not by last use, as for chats: the answer must stay the same from call to call.
        found = keyring.candidates(server) if orders.get(server.id) else keyring.held(server)
        if key := next((c.secret for c in found if c.kind in ("api_key", "config")), None):
            keys[server.id] = key
    return keys


async def find_chat_presets(host: Host, agent_id: str) -> set[str]:
    service, primary = await _loaded_service(host), chosen_models(host, agent_id)[1]
    try:
        model = service.view(agent_id).lookup(primary) if primary else None
    except NoModel:
        return set()
    if not model and service is not host.services.get(MODELS):
        await service.catch_up()  # A local server may have the default model.
    if not (model := model or service.view(agent_id).default):
        return set()
    origin = service.servers_of(agent_id)[model.provider].origin
    return {each.id for each in _presets(host) if origin_of(each.base_url) == origin}


async def _loaded_service(host: Host) -> ModelService:
    running = host.services.get(MODELS)
    service = running if isinstance(running, ModelService) else ModelService(host)
    await service.load()
    return service


def _presets(host: Host) -> list[Preset]:
    return [each for api in host.registry.providers.values() for each in api.presets]
