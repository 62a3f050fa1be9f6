"""What became of each message, what it cost, and budgets."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from openclaw import Command, hookimpl, lazy_imports

with lazy_imports():
    from openclaw import Block, Check, Extension, Host, Method, ModelUse, Service, Settings, Topic
    from openclaw_ledger import service, settings
    from openclaw_ledger.checks import check_budgets
    from openclaw_ledger.cli import usage, why
    from openclaw_ledger.methods import ledger_recent, ledger_usage, ledger_why


@hookimpl
def register_commands() -> list[Command]:
    return [
        Command("why", "Tell what became of a message, and why.", why),
        Command("usage", "Show tokens, cost and budgets.", usage),
    ]


@hookimpl
def register_config() -> type[Settings]:
    return settings.LedgerSettings


@hookimpl
async def register_services() -> list[Service[Any]]:
    return [Service(service.LEDGER, service.open_ledger)]


@hookimpl
async def register_methods() -> list[Method[Any]]:
    access: dict[str, Any] = {"scope": "operator.read", "for_accounts": True}
    return [
        Method("ledger.why", ledger_why, needs=service.LEDGER, **access),
        Method("ledger.recent", ledger_recent, needs=service.LEDGER, **access),
        Method("ledger.usage", ledger_usage, needs=service.LEDGER, **access),
    ]


@hookimpl
async def register_events() -> list[Topic[Any]]:
    return [service.BUDGET_SPENT]


@hookimpl
async def register_extensions() -> list[Extension]:
    try:
        from openclaw_webchat.api import Panel  # noqa: PLC0415
    except ModuleNotFoundError:  # The web page is an extra.
        return []
    folder = Path(__file__).parent / "panels"
    return [
        Panel(name, title, folder / name, for_accounts=True, icon=icon)
        for name, title, icon in (
            ("why", {"en": "Messages", "zh": "消息记录"}, "info"),
            ("usage", {"en": "Usage", "zh": "用量"}, "chart"),
        )
    ]


@hookimpl
async def register_checks() -> list[Check]:
    return [Check("budgets", check_budgets)]


@hookimpl
async def before_model_call(host: Host, use: ModelUse) -> Block | None:
    ledger = host.services.optional(service.LEDGER, "ledger")
    return await ledger.check_budgets(use) if ledger else None
