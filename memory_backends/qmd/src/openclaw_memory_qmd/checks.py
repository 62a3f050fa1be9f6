"""What `claw doctor` checks of QMD. It loads no model and changes no index."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from openclaw import ClawError, Finding, Host
from openclaw_commons.roster import Roster
from openclaw_memory_qmd.program import INSTALL, MODELS, QmdProgram
from openclaw_memory_qmd.queries import by_keywords
from openclaw_memory_qmd.sources import list_files, sources_of


async def check_qmd(host: Host) -> list[Finding]:
    chosen = host.config.value("memory.backend") or host.config.value("plugins.slots.memory")
    if not str(chosen).lower().endswith("qmd"):
        return []
    with TemporaryDirectory() as folder:
        program = QmdProgram(host, Path(folder))
        try:
            # Unlike --version, a search needs qmd's native modules and the options that we use.
            await by_keywords(program, "doctor", 1, program.settings.limits.timeout_ms)
        except ClawError as error:
            cause = str(error).removesuffix(f". {INSTALL}")
            return [Finding("error", f"{cause}, so SQLite stands in", INSTALL)]
    ready = Finding("ok", f"qmd runs; its mode is {program.settings.search_mode}")
    return [ready, *await asyncio.to_thread(list, _check_files(host, program))]


def _check_files(host: Host, program: QmdProgram) -> Iterator[Finding]:
    for role, model in program.models.items() if program.settings.search_mode != "search" else ():
        if not model.startswith(("hf:", "http:", "https:")) and not Path(model).is_file():
            fix = "Give the full path of a GGUF file, or unset it to have qmd download its own."
            yield Finding("error", f"{MODELS[role]} names {model}, which is no file", fix)
    for agent_id in host.config.get(Roster).homes(host.paths):
        for source in sources_of(host, agent_id):
            for problem in list_files(host, source).problems:
                fix = "Mend it, or its entry in memory.qmd.paths or extraCollections."
                yield Finding("warning", f"agent {agent_id}: not searched: {problem}", fix)
