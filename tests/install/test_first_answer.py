"""The README's one command, in a fresh clone with no key, no Ollama and an empty cache.

It downloads the built-in model, 3 GB or more, so it runs in CI or with CLAW_TEST_MODELS set.
"""

import asyncio
import os
import re
import shutil
import signal
from contextlib import suppress

import pytest

from openclaw_testkit.gateway import Daemon

pytestmark = [pytest.mark.heavy("install"), pytest.mark.timeout(1800)]

FOR_DOWNLOADS = re.compile(r"HF_ENDPOINT|SSL_CERT_.*|.*_PROXY|PIP_.*|UV_(?!PROJECT).*", re.I)


async def test_the_readmes_command_leads_to_a_model_that_reads_and_remembers(
    claw, repository, sh, tmp_path
):
    if not (os.environ.get("CI") or os.environ.get("CLAW_TEST_MODELS")):
        pytest.skip("it downloads a model of 3 GB; set CLAW_TEST_MODELS to run it")
    clone = tmp_path / "clone"
    await asyncio.to_thread(sh, "git", "clone", "-q", repository, clone)
    command = re.search(r"^python3 -m venv .* claw up$", (clone / "README.md").read_text(), re.M)[0]
    del claw.env["OPENCLAW_BUILTIN_MODEL"]
    claw.env.pop("PYTHONPATH", None)
    claw.env |= {name: each for name, each in os.environ.items() if FOR_DOWNLOADS.fullmatch(name)}
    claw.env["UV_CACHE_DIR"] = sh("uv", "cache", "dir").strip()  # Of libraries, not of models.
    pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.PIPE}
    daemon = Daemon(
        await asyncio.create_subprocess_shell(
            command, cwd=clone, env=claw.env, start_new_session=True, **pipes
        )
    )
    claw.python = clone / ".venv/bin/python"

    async def ask(text):
        done = await claw.run("agent", "--message", text)
        assert done.code == 0, done.stderr
        return done.stdout

    try:
        await daemon.wait_for(r"Downloading the built-in model, .* \(\d\.\d GB\)")
        assert "Paris" in await ask("What is the capital of France?")

        (claw.workspace / "ticket.txt").write_text("Lyon to Nice, coach 7, seat 58")
        assert "58" in await ask("Read ticket.txt. Which seat do I have?")

        await ask("Remember that my plumber is called Haddad.")
        assert "Haddad" in (claw.workspace / "MEMORY.md").read_text()
        await ask("/new")
        assert "Haddad" in await ask("What is my plumber called?")
    finally:
        with suppress(ProcessLookupError):
            os.killpg(daemon.pid, signal.SIGTERM)
        await daemon.wait()
        shutil.rmtree(claw.paths.cache, ignore_errors=True)  # pytest keeps the last runs' folders.
