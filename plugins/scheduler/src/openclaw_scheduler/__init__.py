"""Reminders, recurring jobs and the heartbeat."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import openclaw
from openclaw import Command, hookimpl, lazy_imports

with lazy_imports():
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
    from openclaw_commons.versions import version_check
    from openclaw_scheduler import events, service, settings, tool
    from openclaw_scheduler.cli import cron
    from openclaw_scheduler.heartbeat import check_heartbeats, report_heartbeat
    from openclaw_scheduler.methods import (
        cron_add,
        cron_get,
        cron_list,
        cron_remove,
        cron_run,
        cron_runs,
        cron_status,
        cron_update,
    )
    from openclaw_scheduler.store import MIGRATIONS


@hookimpl
def register_commands() -> list[Command]:
    return [Command("cron", "Schedule reminders and recurring jobs.", cron)]


@hookimpl
def register_config() -> type[Settings]:
    return settings.SchedulerSettings


@hookimpl
async def register_services() -> Sequence[Service[Any]]:
    return service.SERVICES


@hookimpl
async def register_tools() -> list[Tool]:
    return [tool.CRON]


@hookimpl
async def register_methods() -> list[Method[Any]]:
    needs = openclaw.CONVERSATIONS
    return [
        Method("cron.status", cron_status, scope="operator.read", needs=needs),
        Method("cron.list", cron_list, scope="operator.read", needs=needs),
        Method("cron.get", cron_get, scope="operator.read", needs=needs),
        Method("cron.runs", cron_runs, scope="operator.read", needs=needs),
        Method("cron.add", cron_add, needs=needs),
        Method("cron.update", cron_update, needs=needs),
        Method("cron.remove", cron_remove, needs=needs),
        Method("cron.run", cron_run, needs=needs),
    ]


@hookimpl
async def register_events() -> list[Topic[Any]]:
    return [events.CRON_EVENTS]


@hookimpl
async def register_extensions() -> list[Extension]:
    try:
        from openclaw_webchat.api import Panel  # noqa: PLC0415
    except ModuleNotFoundError:  # The web page is an extra.
        return []
    folder = Path(__file__).parent / "panel"
    return [Panel("jobs", {"en": "Jobs", "zh": "定时任务"}, folder, icon="clock")]


@hookimpl
async def register_checks() -> list[Check]:
    return [Check("heartbeat", check_heartbeats), version_check(settings.STORE_FILE, MIGRATIONS)]


@hookimpl
async def config_changed(host: Host) -> None:
    host.services[service.SCHEDULER].wake()


@hookimpl
async def agent_end(host: Host, run: Run, outcome: Outcome, messages: Sequence[Message]) -> None:
    if run.is_unattended:
        report_heartbeat(host, run, outcome, messages)
