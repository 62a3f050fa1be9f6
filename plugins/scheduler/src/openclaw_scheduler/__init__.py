"""Reminders, recurring jobs and the heartbeat."""

from __future__ import annotations

from typing import TYPE_CHECKING

from openclaw import Command, hookimpl

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from openclaw import (
        Check,
        Extension,
        Host,
        Message,
        Method,
        Outcome,
        Run,
        Service,
        Settings,
        Tool,
        Topic,
    )

STORE = "scheduler.sqlite"


@hookimpl
def register_commands() -> Iterable[Command]:
    return [Command("cron", "Schedule reminders and recurring jobs.", f"{__name__}.cli:cron")]


@hookimpl
def register_config() -> type[Settings]:
    from openclaw_scheduler.settings import SchedulerSettings

    return SchedulerSettings


@hookimpl
async def register_services() -> Iterable[Service[Any]]:
    from openclaw_scheduler.service import SERVICES

    return SERVICES


@hookimpl
async def register_tools() -> Iterable[Tool]:
    from openclaw_scheduler.tool import CRON

    return [CRON]


@hookimpl
async def register_methods() -> Iterable[Method[Any]]:
    from openclaw import CONVERSATIONS, Method

    scopes = dict.fromkeys(("status", "list", "get", "runs"), "operator.read")
    scopes |= dict.fromkeys(("add", "update", "remove", "run"), "operator.admin")
    return [
        Method(f"cron.{name}", f"{__name__}.methods:cron_{name}", scope=scope, needs=CONVERSATIONS)
        for name, scope in scopes.items()
    ]


@hookimpl
async def register_events() -> Iterable[Topic[Any]]:
    from openclaw_scheduler.service import CRON_EVENTS

    return [CRON_EVENTS]


@hookimpl
async def register_extensions() -> Iterable[Extension]:
    from pathlib import Path

    from openclaw_webchat.api import Panel

    return [
        Panel(
            "jobs", {"en": "Jobs", "zh": "定时任务"}, Path(__file__).parent / "panel", icon="clock"
        )
    ]


@hookimpl
async def register_checks() -> Iterable[Check]:
    from openclaw import Check
    from openclaw_commons.versions import version_check
    from openclaw_scheduler.heartbeat import check

    return [Check("heartbeat", check), version_check(STORE, "openclaw_scheduler.store:MIGRATIONS")]


@hookimpl
async def config_changed(host: Host) -> None:
    from openclaw_scheduler.service import SCHEDULER

    host.services[SCHEDULER].wake()


@hookimpl
async def agent_end(host: Host, run: Run, outcome: Outcome, messages: Sequence[Message]) -> None:
    if run.is_unattended:
        from openclaw_scheduler.heartbeat import report

        await report(host, run, outcome, messages)
