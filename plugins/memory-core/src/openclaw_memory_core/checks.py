"""What `claw doctor` checks of memory. It opens no index, and sends no note anywhere."""

import asyncio
from collections.abc import Iterator

from openclaw import ClawError, Finding, Host, did_you_mean
from openclaw_memory_core.agents import MemoryAgent, all_agents
from openclaw_memory_core.embedders import choose_embedder
from openclaw_memory_core.scanner import NoteScanner
from openclaw_memory_core.scopes import LASTING_FILE, account_area


async def check_memory(host: Host) -> list[Finding]:
    findings: list[Finding] = []
    for agent in all_agents(host):
        findings += await asyncio.to_thread(list, _check_notes(host, agent))
        findings.append(await _check_search(host, agent))
    return findings


def _check_notes(host: Host, agent: MemoryAgent) -> Iterator[Finding]:
    area, who = account_area(host.paths, agent), f"agent {agent.home.id}"
    stamps, problems = NoteScanner(area).scan()
    budget = agent.options.bootstrap_max_chars
    for path in stamps:
        try:
            size = len(area.read(path) or "")
        except ClawError as error:
            problems.append(str(error))
            continue
        if path == LASTING_FILE and size > budget:
            message = f"{who}: {LASTING_FILE} has {size:,} characters; the prompt gets {budget:,}"
            fix = "Move some of it into memory/, or raise agents.defaults.bootstrapMaxChars."
            yield Finding("warning", message, fix)
    for problem in problems:
        fix = "Mend it, or for a link add its target to memorySearch.extraPaths."
        yield Finding("warning", f"{who}: not searched: {problem}", fix)


async def _check_search(host: Host, agent: MemoryAgent) -> Finding:
    who, search = f"agent {agent.home.id}", agent.options.memory_search
    backends = host.registry.memory_backends
    if not search.enabled:
        return Finding("ok", f"{who}: memory search is switched off")
    if agent.backend not in backends:
        hint = did_you_mean(agent.backend, backends)
        fix = f"Install openclaw-memory-{agent.backend}, or change memory.backend.{hint}"
        return Finding("error", f"{who}: no plugin offers the backend {agent.backend!r}", fix)
    try:
        choice = await choose_embedder(host, agent)
        model = choice and choice.source.create(host, choice.options).model
    except ClawError as error:
        fix = "Mend agents.defaults.memorySearch. Until then, only keywords are searched."
        return Finding("error", f"{who}: {error}", fix)
    how = f"keywords and {model}" if model else "keywords alone"
    return Finding("ok", f"{who}: {agent.backend} searches memory by {how}")
