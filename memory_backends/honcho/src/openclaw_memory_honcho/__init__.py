"""A model of the user, and search over OpenClaw's memory, with Honcho."""

from __future__ import annotations

from typing import TYPE_CHECKING

from openclaw import hookimpl

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from contextlib import AbstractAsyncContextManager
    from typing import Any

    from openclaw import (
        Check,
        Finding,
        Host,
        MemoryBackend,
        MemoryIndex,
        MemorySpace,
        Message,
        Outcome,
        PromptSection,
        Run,
        Service,
        SessionInfo,
        Settings,
        Tool,
    )
    from openclaw_memory_honcho.service import Link
    from openclaw_memory_honcho.settings import HonchoSettings


def _settings(host: Host) -> HonchoSettings:
    from openclaw_memory_honcho.settings import HonchoSettings

    return host.config.get(HonchoSettings)


def _link(host: Host) -> Link | None:
    if "honcho" not in host.registry.services:
        return None
    from openclaw_memory_honcho.service import LINK

    return host.services.get(LINK)


def _open(host: Host, space: MemorySpace) -> AbstractAsyncContextManager[MemoryIndex]:
    from openclaw_memory_honcho.backend import open_index

    return open_index(host, space)


async def _check(host: Host) -> Sequence[Finding]:
    from openclaw_memory_honcho.checks import check

    return await check(host)


@hookimpl
def register_config() -> type[Settings]:
    from openclaw_memory_honcho.settings import HonchoSettings

    return HonchoSettings


@hookimpl
async def register_memory_backends() -> Iterable[MemoryBackend]:
    from openclaw import MemoryBackend

    return [MemoryBackend("honcho", _open)]


@hookimpl
async def register_checks() -> Iterable[Check]:
    from openclaw import Check
    from openclaw_commons.versions import version_check

    return [
        Check("honcho", _check),
        version_check("honcho.sqlite", "openclaw_memory_honcho.store:MIGRATIONS"),
    ]


@hookimpl
async def register_services(host: Host) -> Iterable[Service[Any]]:
    if not _settings(host).is_on:
        return []
    from openclaw_memory_honcho.service import SERVICE

    return [SERVICE]


@hookimpl
async def register_prompt_sections(host: Host) -> Iterable[PromptSection]:
    if not _settings(host).shares_conversations:
        return []
    from openclaw_memory_honcho.service import SECTION

    return [SECTION]


@hookimpl
async def register_tools(host: Host) -> Iterable[Tool]:
    if not _settings(host).shares_conversations:
        return []
    from openclaw_memory_honcho.tools import honcho_ask, honcho_context, honcho_search_messages

    return [honcho_ask, honcho_context, honcho_search_messages]


@hookimpl
async def agent_end(host: Host, run: Run, outcome: Outcome, messages: tuple[Message, ...]) -> None:
    if link := _link(host):
        await link.record(run, outcome, messages)


@hookimpl
async def session_end(host: Host, session: SessionInfo, reason: str) -> None:
    if reason == "deleted" and (link := _link(host)):
        await link.outbox.forget(session.key)
