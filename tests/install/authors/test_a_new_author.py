"""With only the built wheels: write each kind, test it, install it, see it act, and remove it."""

import asyncio
import json
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from openclaw_testkit import Answer

pytestmark = [pytest.mark.heavy("install"), pytest.mark.timeout(1500)]

KINDS = ("hook", "tool", "channel", "provider", "memory", "routing")


async def test_each_kind_from_nothing_to_a_running_gateway_and_back(
    new_install, user_of, stocked_index, wheels, claw, model, fleet
):
    program = new_install("uv tool")

    def run(*arguments, **options):
        return asyncio.to_thread(user_of(program), *arguments, **options)

    @asynccontextmanager
    async def gateway():
        pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
        process = await asyncio.create_subprocess_exec(program, "up", env=claw.env, **pipes)
        try:
            await process.stdout.readuntil(b"ws://")
            yield
        finally:
            if process.returncode is None:
                process.terminate()
            await process.communicate()

    claw.configure(model.config)
    assert "claw plugins install testkit" in await run("plugins", "test", fails=True)
    await run("plugins", "install", "testkit", "--find-links", wheels)
    async with gateway():
        for kind in KINDS:
            folder = claw.paths.home / f"my-{kind}"
            await run("plugins", "new", folder.name, "--kind", kind)
            assert " passed" in await run("plugins", "test", "-q", cwd=folder)
            options = ["-e"] if kind == "hook" else []
            assert "needs a restart" in await run("plugins", "install", *options, ".", cwd=folder)
    assert " passed" in await run("plugins", "test", "-q", cwd=claw.paths.home / "my-tool")

    replies = asyncio.Queue()

    async def take_reply(request):
        replies.put_nowait(await request.json())
        return web.Response()

    app = web.Application()
    app.router.add_post("/", take_reply)
    server = await claw.cleanups.enter_async_context(TestServer(app))
    mine = {"api": "my-provider", "baseUrl": f"{model.url}/v1", "apiKey": "none"}
    bridge = {"url": str(server.make_url("/")), "token": "shared", "allowFrom": ["ann"]}
    claw.configure(
        {"models": {"providers": {"mine": {**mine, "models": [{"id": "smol"}]}}}},
        {"agents": {"defaults": {"model": "mine/smol", "memorySearch": {"provider": "none"}}}},
        {"channels": {"my-channel": bridge}, "memory": {"backend": "my-memory"}},
    )
    claw.workspace.mkdir(exist_ok=True)
    (claw.workspace / "MEMORY.md").write_text("- The kettle is copper.\n")
    async with gateway():
        assert "pong" in await run("agent", "--message", "ping")
        assert not model.requests

        calls = [("my_tool", {"text": "one two three"}), ("memory_search", {"query": "kettle"})]
        model.add(Answer(calls=calls), "Three, and copper.")
        url = f"{(await fleet.gateway_url()).replace('ws', 'http', 1)}/channels/my-channel/default"
        said, key = {"id": "1", "sender": "ann", "text": "hi"}, {"Authorization": "Bearer shared"}
        async with aiohttp.request("POST", url, json=said, headers=key) as response:
            assert response.status == 200
        assert (await replies.get())["text"] == "Three, and copper."
        counted, found = (each.text for each in model.requests[-1].messages[-2:])
        assert (model.requests[-1].model, counted) == ("smol", "3 words") and "copper" in found
        (space,) = json.loads(await run("memory", "status", "--json"))["spaces"]
        assert (space["backend"], space["degraded"]) == ("my-memory", None) and space["notes"]

        await fleet.join("office", model.config)
        assert "my-routing" in await run("nodes", "route", "@office hello")

        for kind in KINDS:
            assert "needs a restart" in await run("plugins", "uninstall", f"my-{kind}")
    listing = await run("plugins", "list", "--json")
    assert '"id": "agent"' in listing and '"id": "my-' not in listing
    assert not [path for path in stocked_index.asked if "openclaw" in path]
