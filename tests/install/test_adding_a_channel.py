"""One `pip install` and a token add Telegram to an install that is already in use."""

import asyncio
import os
import sys
import tomllib
from contextlib import asynccontextmanager

import pytest

from openclaw_testkit.telegram import FakeTelegram

pytestmark = [pytest.mark.heavy("install"), pytest.mark.timeout(900)]


async def test_a_package_and_a_token_give_a_working_bot(
    sh, pip, offline, wheels, repository, claw, model, tmp_path
):
    folder, libraries = tmp_path / "environment", tmp_path / "libraries"
    program = folder / ("Scripts" if os.name == "nt" else "bin") / "claw"
    claw.env.pop("PYTHONPATH", None)

    def install(name, *more):
        options = ("-q", "--no-compile", *offline, "--find-links", wheels, *more)
        sh(pip, "--python", folder, "install", *options, name)

    @asynccontextmanager
    async def running(*arguments):
        pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
        process = await asyncio.create_subprocess_exec(
            program, *arguments, env=claw.env, cwd=claw.paths.home, **pipes
        )
        try:
            yield process
        finally:
            if process.returncode is None:
                process.terminate()
            await process.communicate()

    async def run(*arguments):
        async with running(*arguments) as process:
            return (await process.communicate())[0].decode()

    sh(sys.executable, "-m", "venv", "--without-pip", folder)
    install("openclaw-suite")
    claw.configure(model.config)
    assert "claw plugins install telegram" in await run("channels", "add", "telegram")

    settings = tomllib.loads((repository / "channels/telegram/pyproject.toml").read_text())
    needs = [each for each in settings["project"]["dependencies"] if "openclaw" not in each]
    sh(pip, "wheel", "-q", "--wheel-dir", libraries, *needs)
    install("openclaw-channel-telegram", "--find-links", libraries)

    async with FakeTelegram() as telegram:
        claw.configure({"channels": {"telegram": telegram.config}})
        model.add("Hello from the new install.")
        async with running("up"):
            telegram.say(11, "hello")
            [command] = (await telegram.until_text("pairing code")).marked("pre")
            await run(*command.split()[1:], "--owner")
            await telegram.until_text("You are paired")
            telegram.say(11, "hello again")
            assert (await telegram.until_text("Hello from the new install.")).chat == 11
