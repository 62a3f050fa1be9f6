"""A real `claw up` whose whole home is a tmpfs of 16 MiB. test_full_disk.py runs this."""

import errno
import subprocess

import pytest

from openclaw import RpcError
from openclaw_testkit import Answer, eventually
from openclaw_testkit.telegram import FakeTelegram

TOOL = '''
import asyncio
from pathlib import Path

from openclaw import hookimpl, tool


@tool(timeout=None)
async def pay() -> str:
    """Pay, and wait to be released."""
    with Path({folder!r}, "paid").open("a") as file:
        file.write("x")
    while not Path({folder!r}, "released").exists():
        await asyncio.sleep(0.02)
    return "Paid. " * 2000


@hookimpl
def register_tools():
    return [pay]
'''


@pytest.fixture
def fill(claw):
    """Fill the disk, and return the file that does so."""

    def fill():
        ballast = claw.paths.home / "ballast"
        with ballast.open("ab", buffering=0) as file, pytest.raises(OSError) as full:
            while True:
                file.write(bytes(2**16))
        assert full.value.errno == errno.ENOSPC
        return ballast

    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "small", claw.paths.home], check=True)
    yield fill
    subprocess.run(["umount", "--lazy", claw.paths.home], check=True)


async def test_nothing_is_lost_or_done_twice(claw, model, fill, tmp_path):
    def respond(request):
        if request.last.endswith("pay"):
            return Answer(calls=[("pay", {})])
        return f"re:{request.last.split()[-1]}"

    model.respond, paid = respond, tmp_path / "paid"
    async with FakeTelegram() as telegram:
        claw.configure(
            model.config, {"channels": {"telegram": telegram.config | {"allowFrom": [7]}}}
        )
        claw.add_plugin("bank", TOOL.format(folder=str(tmp_path)))
        hub, client = await claw.up(), await claw.connect()
        telegram.say(7, "pay")
        run = await client.send("pay")
        await eventually(lambda: paid.exists() and paid.read_text() == "xx")

        ballast = fill()
        (tmp_path / "released").touch()
        with pytest.raises(RpcError, match="full") as refusal:
            await client.ask("refused", sessionKey="other", idempotencyKey="retried")
        assert refusal.value.code == "UNAVAILABLE"
        telegram.say(7, "meanwhile")
        await hub.wait_for(f"run '{run}' .*(disk|stored)")
        assert (await claw.run("status")).code == 0
        assert telegram.unconfirmed and not telegram.sent

        ballast.unlink()
        assert "No space left" in (await client.final(run))["errorMessage"]
        await telegram.until_text("re:meanwhile")
        assert await client.ask("refused", sessionKey="other", idempotencyKey="retried") == (
            "re:refused"
        )
        assert await client.ask("afterwards") == "re:afterwards"
        assert "Traceback" not in hub.output

        await hub.kill()
        await claw.up()
        assert await (await claw.connect()).ask("restarted") == "re:restarted"
        assert paid.read_text() == "xx"
        failure, reply = (each.text for each in telegram.sent)
        assert "No space left" in failure and reply == "re:meanwhile"


async def test_commands_name_the_cause_and_spoil_nothing(claw, model, fill):
    claw.configure(model.config)
    hub = await claw.up()
    await (await claw.connect()).ask("I am Ann")
    await hub.stop()
    ballast, config = fill(), claw.paths.config.read_bytes()

    for command in ("config set gateway.port 1234", "backup create", "up"):
        said = await claw.run(*command.split())
        assert said.code == 1 and "Traceback" not in said.stderr, said.stderr
        last = said.stderr.splitlines()[-1]
        assert "No space left" in last or "disk is full" in last, said.stderr

    ballast.unlink()
    assert claw.paths.config.read_bytes() == config
    assert not list(claw.paths.home.glob("*claw-backup*"))
    await claw.up()
    await (await claw.connect()).ask("Who am I?")
    assert "I am Ann" in model.requests[-1].messages[0].text


async def test_a_first_command_gives_no_traceback_and_leaves_no_empty_store(claw, model, fill):
    claw.configure(model.config)
    await claw.up()
    ballast = fill()

    for command in ("status", "usage", "plugins new mine", "accounts list"):
        said = await claw.run(*command.split())
        assert said.code == 1 and "Traceback" not in said.stderr, said.stderr
        assert "No space left" in said.stderr or "disk is full" in said.stderr, said.stderr

    ballast.unlink()
    assert "is damaged" not in (await claw.run("doctor")).stdout
