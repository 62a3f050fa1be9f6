"""Each way of installing gives a `claw` that holds a conversation outside the checkout."""

import asyncio
import os
import shutil
import sys
from zipfile import ZipFile

import pytest

from openclaw_testkit import Answer

pytestmark = [pytest.mark.heavy("install"), pytest.mark.timeout(900)]

BIN = "Scripts" if os.name == "nt" else "bin"


@pytest.fixture(params=["path", "git", "wheels"])
def source(request, repository, tmp_path):
    if request.param == "path":
        return [shutil.copytree(repository, tmp_path / "a checkout")]
    if request.param == "git":
        return [f"git+{repository.as_uri()}"]
    return ["--find-links", request.getfixturevalue("wheels"), "openclaw-suite"]


@pytest.fixture(params=["pip", "uv"])
def installed(request, sh, pip, offline, source, tmp_path):
    """The `claw` program of a new environment."""
    folder = tmp_path / "environment"
    sh(sys.executable, "-m", "venv", "--without-pip", folder)
    if request.param == "pip":
        sh(pip, "--python", folder, "install", "-q", "--no-compile", *offline, *source)
    else:
        sh("uv", "pip", "install", "-q", "--python", folder, *offline, *source)
    return folder / BIN / "claw"


async def test_an_installed_claw_holds_a_conversation(installed, claw, model):
    claw.env.pop("PYTHONPATH", None)
    claw.configure(model.config)
    model.add(Answer(calls=[("write", {"path": "note.txt", "content": "milk"})]), "I noted it.")

    def spawn(*arguments):
        pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
        return asyncio.create_subprocess_exec(
            installed, *arguments, env=claw.env, cwd=claw.paths.home, **pipes
        )

    async def run(*arguments):
        process = await spawn(*arguments)
        output = (await process.communicate())[0].decode()
        assert process.returncode == 0, output
        return output

    gateway = await spawn("up")
    try:
        await gateway.stdout.readuntil(b"ws://")
        assert "I noted it." in await run("agent", "--message", "Note: milk")
        assert "failed" not in await run("plugins", "list")
    finally:
        if gateway.returncode is None:
            gateway.terminate()
        await gateway.communicate()

    assert (claw.workspace / "note.txt").read_text() == "milk"
    assert "<available_skills>" in (await model.wait_for(2)).system  # The bundled ones came too.


def test_wheels_name_their_siblings_by_version_alone(wheels):
    lines = []
    for file in wheels.glob("*.whl"):
        with ZipFile(file) as wheel:
            (metadata,) = (name for name in wheel.namelist() if name.endswith("/METADATA"))
            lines += wheel.read(metadata).decode().splitlines()
    siblings = [line for line in lines if line.startswith("Requires-Dist: openclaw")]
    assert siblings and all("==" in line and "@" not in line for line in siblings)


def test_pip_finds_an_extra_and_what_it_needs_in_the_checkout(
    sh, pip, offline, repository, tmp_path
):
    layout = {"": ["a"], "plugins/a": [], "channels/b": ["c"], "memory_backends/c": ["a"]}
    shutil.copytree(repository / "build_backend", tmp_path / "build_backend")
    for folder, needs in layout.items():
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        name, backend = (folder[-1], "hatchling.build") if folder else ("suite", "siblings")
        backend_path = "" if folder else 'backend-path = ["build_backend"]'
        (tmp_path / folder / "pyproject.toml").write_text(f"""
            [project]
            name = "sample-{name}"
            version = "1"
            dependencies = {[f"sample-{name}==1" for name in needs]}
            optional-dependencies.chat = ["sample-b==1"]
            [tool]
            hatch.build.targets.wheel.bypass-selection = true
            uv.workspace.members = ["plugins/*", "channels/*", "memory_backends/*"]
            [build-system]
            requires = ["hatchling"]
            build-backend = "{backend}"
            {backend_path}
        """)

    plan = sh(pip, "install", "--dry-run", *offline, f"{tmp_path}[chat]")

    assert "Would install sample-a-1 sample-b-1 sample-c-1 sample-suite-1" in plan
