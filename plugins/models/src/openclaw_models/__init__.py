"""Model catalogue, credentials and failover for OpenClaw."""

from __future__ import annotations

from typing import Any

from openclaw import Command, hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Check, Host, Method, Service, Settings
    from openclaw_models import contract, service, settings
    from openclaw_models.checks import check_models
    from openclaw_models.cli.auth import auth
    from openclaw_models.cli.models import models
    from openclaw_models.cli.setup import setup
    from openclaw_models.methods import list_models


@hookimpl
def register_commands() -> list[Command]:
    return [
        Command("setup", "Choose a model and test it.", setup),
        Command("auth", "Manage an agent's keys and sign-ins.", auth),
        Command("models", "See which models there are.", models),
    ]


@hookimpl
def register_config() -> type[Settings]:
    return settings.ModelSettings


@hookimpl
async def register_services() -> list[Service[Any]]:
    return [Service(contract.MODELS, service.open_models)]


@hookimpl
async def register_methods() -> list[Method[Any]]:
    return [Method("models.list", list_models, scope="operator.read", needs=contract.MODELS)]


@hookimpl
async def register_checks() -> list[Check]:
    return [Check("models", check_models)]


@hookimpl
async def config_changed(host: Host) -> None:
    if isinstance(running := host.services.get(contract.MODELS), service.ModelService):
        await running.find_defaults()
