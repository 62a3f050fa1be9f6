"""Each message's story, what it cost, and budgets."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from openclaw import Command, hookimpl

if TYPE_CHECKING:
    from collections.abc import Iterable

    from openclaw import (
        Block,
        Check,
        Extension,
        Host,
        Method,
        ModelUse,
        Service,
        Settings,
        Topic,
    )


@hookimpl
def register_commands() -> Iterable[Command]:
    return [
        Command("why", "Tell what became of a message, and why.", "openclaw_ledger.cli:why"),
        Command("usage", "Show tokens, cost and budgets.", "openclaw_ledger.cli:usage"),
    ]


@hookimpl
def register_config() -> type[Settings]:
    from openclaw_ledger.settings import LedgerSettings

    return LedgerSettings


@hookimpl
async def register_services() -> Iterable[Service[Any]]:
    from openclaw import Service
    from openclaw_ledger.service import LEDGER, open_ledger

    return [Service(LEDGER, open_ledger)]


@hookimpl
async def register_methods() -> Iterable[Method[Any]]:
    from openclaw import Method
    from openclaw_ledger.service import LEDGER

    return [
        Method(
            f"ledger.{name}",
            f"openclaw_ledger.methods:{name}",
            scope="operator.read",
            needs=LEDGER,
            for_accounts=True,
        )
        for name in ("why", "recent", "usage")
    ]


@hookimpl
async def register_events() -> Iterable[Topic[Any]]:
    from openclaw_ledger.service import BUDGET_SPENT

    return [BUDGET_SPENT]


@hookimpl
async def register_extensions() -> Iterable[Extension]:
    from pathlib import Path

    from openclaw_webchat.api import Panel

    folder = Path(__file__).parent / "panels"
    return [
        Panel(
            "why",
            {"en": "Messages", "zh": "消息记录"},
            folder / "why",
            for_accounts=True,
            icon="info",
        ),
        Panel(
            "usage",
            {"en": "Usage", "zh": "用量"},
            folder / "usage",
            for_accounts=True,
            icon="chart",
        ),
    ]


@hookimpl
async def register_checks() -> Iterable[Check]:
    from openclaw import Check
    from openclaw_commons.deferred import deferred

    return [Check("budgets", deferred(f"{__name__}.checks:check"))]


@hookimpl
async def before_model_call(host: Host, use: ModelUse) -> Block | None:
    from openclaw_ledger.service import LEDGER

    ledger = host.services.optional(LEDGER, "ledger")
    return await ledger.judge(use) if ledger else None
