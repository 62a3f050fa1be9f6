import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from openclaw import RpcError
from openclaw_testkit import Scratch

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it looks at the socket's file")

SOCKET = {"gateway": {"bind": "socket"}}
COMMAND = """
import click
from openclaw import ClawError, Command, hookimpl

class Extra:
    @hookimpl
    async def gateway_stop(self):
        print("stopped", flush=True)

async def work(host):
    from openclaw_gateway.api import connect

    async with connect() as client:
        print(client.options.url)
    raise ClawError("the work is done")

@click.command()
def mine():
    from openclaw_gateway.api import serve

    serve(bind="socket", plugins={"extra": Extra()}, work=work)

@hookimpl
def register_commands():
    return [Command("mine", "", mine)]
"""


async def test_hosts_side_by_side_need_no_port_and_no_token(claw, tmp_path):
    deep = Scratch(tmp_path / ("é" * 60) / ("deep " * 30))
    claw.cleanups.push_async_callback(deep.aclose)
    for each in (claw, deep):
        del each.env["OPENCLAW_GATEWAY_TOKEN"], each.env["OPENCLAW_GATEWAY_PORT"]
        await each.start(SOCKET)
    for each in (claw, deep):
        file = each.paths.data / "gateway.sock"
        state = (await (await each.connect()).gateway.status()).gateway
        assert (state.urls, state.auth_mode) == ((f"socket:{file}",), "socket")
        assert file.stat().st_mode == stat.S_IFSOCK | 0o600
        assert "token" not in each.paths.config.read_text()
    await deep.aclose()
    assert not file.exists()


@pytest.mark.heavy("kill")
async def test_a_killed_hosts_socket_is_not_in_the_way(claw):
    daemon = await claw.up("--bind", "socket")
    if sys.platform == "linux":
        process = Path(f"/proc/{daemon.pid}")
        own = set()
        for each in (process / "fd").iterdir():
            with suppress(FileNotFoundError):  # It has been closed meanwhile.
                own.add(str(each.readlink()))
        rows = [(process / "net" / name).read_text().splitlines()[1:] for name in ("tcp", "tcp6")]
        assert not own & {f"socket:[{row.split()[9]}]" for row in rows[0] + rows[1]}
    await daemon.kill()
    await claw.start(SOCKET)
    assert (await (await claw.connect()).call("health"))["ok"]


async def test_an_edit_of_bind_does_not_open_the_port_that_is_still_served(claw):
    await claw.start()
    claw.configure(SOCKET)
    claw.env["OPENCLAW_GATEWAY_TOKEN"] = "wrong"
    with pytest.raises(RpcError, match="mismatch"):
        await claw.connect()


async def test_a_command_can_serve_with_a_plugin_and_work_of_its_own(claw):
    claw.add_plugin("mine", COMMAND)
    result = await claw.run("mine")
    assert result.stdout == f"socket:{claw.paths.data / 'gateway.sock'}\nstopped\n"
    assert (result.code, result.stderr) == (1, "Error: the work is done\n")
