"""The qmd program: one process for each command, with no keys and a time limit."""

import asyncio
import json
import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from openclaw import ClawError, Host, write_atomically
from openclaw_commons.private import make_folder
from openclaw_commons.processes import run_process
from openclaw_commons.text import one_line
from openclaw_memory_qmd.settings import QmdOptions, QmdSettings

INSTALL = (
    "Install it with `npm install -g @tobilu/qmd` (Node.js 22 or newer), "
    "or set memory.qmd.command to its full path."
)
CHUNKS = "chunks"
INDEX = "index.sqlite"
MODELS = {
    "embed": "QMD_EMBED_MODEL",
    "generate": "QMD_GENERATE_MODEL",
    "rerank": "QMD_RERANK_MODEL",
}

_INHERITED = (
    *("HOME", "USERPROFILE", "SYSTEMROOT", "TMPDIR", "TEMP", "LANG", "XDG_CACHE_HOME"),
    *("LD_LIBRARY_PATH", "CUDA_PATH", "QMD_FORCE_CPU", "QMD_LLAMA_GPU", "QMD_EMBED_PARALLELISM"),
    *("QMD_EMBED_CONTEXT_SIZE", "QMD_EXPAND_CONTEXT_SIZE", "QMD_RERANK_CONTEXT_SIZE"),
)


class QmdOutput(NamedTuple):
    """What qmd printed."""

    text: str
    stderr: str


class QmdProgram:
    """Runs qmd, with its index and its own config in `folder`. Settings are read at each use."""

    def __init__(self, host: Host, folder: Path) -> None:
        self._host, self._folder = host, folder

    @property
    def settings(self) -> QmdOptions:
        return self._host.config.get(QmdSettings).qmd

    @property
    def models(self) -> dict[str, str]:
        """The models that the owner named. For the rest, qmd downloads its own."""
        if self.settings.search_mode == "search":  # Given a file's name, qmd downloads nothing.
            return dict.fromkeys(MODELS, str(self._folder / "no-model.gguf"))
        env = self._host.env
        return {role: env[name] for role, name in MODELS.items() if env.get(name)}

    async def version(self) -> str:
        return one_line((await self.run(self.settings.limits.timeout_ms, "--version")).text, 80)

    async def run(self, timeout_ms: int, command: str, *arguments: str) -> QmdOutput:
        seconds = timeout_ms / 1000
        try:
            argv, env = await asyncio.to_thread(self._prepare)
            # Unless an index is named, a .qmd folder above ours would take its place.
            argv += [command, "--index", "index", *arguments]
            code, out, err = await run_process(
                self._host.clock, argv, env=env, cwd=self._folder, seconds=seconds
            )
        except OSError as error:
            raise ClawError(f"qmd cannot be started: {error}") from None
        if code is None:
            raise ClawError(f"qmd {command} did not finish in {seconds:g} s")
        output = QmdOutput(out.decode(errors="replace"), err.decode(errors="replace"))
        if code:
            cause = _cause(output.stderr or output.text) or f"status {code}"
            raise ClawError(f"qmd {command} failed: {cause}")
        return output

    def _prepare(self) -> tuple[list[str], dict[str, str]]:
        host, command = self._host, self.settings.command
        path = host.env.get("PATH", os.defpath)
        is_path = Path(command).name != command
        found = shutil.which(host.paths.resolve(command) if is_path else command, path=path)
        if not found:
            raise ClawError(f"the program {command} was not found. {INSTALL}")
        program = Path(found).absolute()
        env = {name: host.env[name] for name in _INHERITED if name in host.env} | {
            # A service's PATH often lacks node, which version managers keep beside the program.
            "PATH": f"{program.parent}{os.pathsep}{path}",
            "QMD_CONFIG_DIR": str(self._folder),
            "INDEX_PATH": str(self._folder / INDEX),
            "NO_COLOR": "1",
        }
        chunks = self._folder / CHUNKS
        make_folder(chunks)
        collections = {CHUNKS: {"path": str(chunks), "pattern": "*.md"}}
        config = json.dumps({"collections": collections, "models": self.models}).encode()
        file = self._folder / "index.yml"
        if not file.exists() or file.read_bytes() != config:
            write_atomically(file, config)
        return _launcher(program), env


def _launcher(program: Path) -> list[str]:
    """On Windows, go round npm's batch file, since cmd.exe would read a query as commands."""
    if program.suffix.lower() not in (".cmd", ".bat"):
        return [str(program)]
    folder = program.parent
    modules = folder.parent if folder.name == ".bin" else folder / "node_modules"
    return ["node", str(modules / "@tobilu/qmd/bin/qmd")]


def _cause(text: str) -> str:
    """Pick the message out of a stack trace."""
    lines = re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", text).strip().splitlines() or [""]
    errors = [line for line in lines if re.search(r"\w*Error( \[\w+\])?: ", line)]
    return one_line(errors[0] if errors else lines[-1], 300)
