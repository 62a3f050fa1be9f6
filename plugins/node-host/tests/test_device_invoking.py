"""From a gateway's client to a real `claw node`."""

import sys

import pytest

from openclaw import RpcError


async def test_a_node_declares_what_works_and_does_it(claw, fleet):
    await claw.start()
    await fleet.spawn(
        "desk",
        {"nodeHost": {"location": {"lat": 1.5, "lon": 2.5}}},
        {"tools": {"exec": {"security": "full"}}},
    )
    client = await claw.connect()

    async def invoke(name, /, **params):
        result = await client.call("node.invoke", nodeId="desk", command=name, params=params)
        return result["payload"]

    offered = set((await client.call("node.describe", nodeId="desk"))["commands"])
    assert {"system.run", "system.run.prepare", "system.which", "location.get"} <= offered
    if sys.platform == "linux":  # The scratch install has no desktop.
        assert not {"screen.record", "system.notify"} & offered
    done = await invoke(
        "system.run", command=[sys.executable, "-c", "import os; print(os.environ)"]
    )
    assert (
        done["success"]
        and "PATH" in done["stdout"]
        and "OPENCLAW_GATEWAY_TOKEN" not in done["stdout"]
    )
    assert (await invoke("location.get"))["lat"] == 1.5
    with pytest.raises(RpcError, match="valid list"):
        await invoke("system.run", command="ls -l")
