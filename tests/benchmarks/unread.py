"""Sockets that ask a real `claw up` for history and never read: `python unread.py [SOCKETS]`.

Linux only. See docs/performance.md.
"""

import asyncio
import re
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

from openclaw_gateway.api import ConnectParams, DeviceIdentity
from openclaw_testkit import Scratch
from openclaw_testkit.fleet import Fleet
from openclaw_testkit.model import ScriptedModel

REQUESTS = 100
WATCH_SECONDS = 10


def peak_mib(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) >> 10


async def deaf_socket(http, url, auth):
    socket = await http.ws_connect(url)
    challenge = (await socket.receive_json())["payload"]
    client = {"id": "bench", "version": "1", "platform": "linux", "mode": "cli"}
    params = ConnectParams(
        min_protocol=4, max_protocol=4, client=client, scopes=("operator.read",), auth=auth
    )
    proof = DeviceIdentity.generate().prove(params, challenge["nonce"], challenge["ts"])
    frame = {"type": "req", "id": "0", "method": "connect"}
    await socket.send_json(frame | {"params": params.replace(device=proof).to_json()})
    assert (await socket.receive_json())["ok"]
    return socket  # aiohttp stops reading once a message waits for its reader.


async def measure(claw, fleet, model, count, account):
    config = model.config
    claw.configure(config)
    jwt = await claw.account(account) if account else None
    daemon = await claw.up()
    if jwt:
        await fleet.spawn("office", config, jwt=jwt)
    talker, other = await claw.connect(jwt=jwt), await claw.connect()
    model.add(*["word " * 10_000] * 40)
    for _ in range(40):
        await talker.ask("go on")
    await other.ask("hello", sessionKey="other")
    before = peak_mib(daemon.pid)
    http = await claw.cleanups.enter_async_context(aiohttp.ClientSession())
    auth = {"jwt": jwt} if jwt else {"token": claw.env["OPENCLAW_GATEWAY_TOKEN"]}
    sockets = [await deaf_socket(http, daemon.url, auth) for _ in range(count)]
    request = {"type": "req", "method": "chat.history", "params": {"sessionKey": "main"}}
    for socket in sockets:
        with suppress(ConnectionError):
            for number in range(REQUESTS):
                await socket.send_json(request | {"id": str(number)})
    turns, end = [], time.perf_counter() + WATCH_SECONDS
    while (began := time.perf_counter()) < end:
        await other.ask("hello", sessionKey="other")
        turns.append(time.perf_counter() - began)
        await asyncio.sleep(0.1)
    print(
        f"{count} sockets of {account or 'the owner'}: peak memory {before} -> "
        f"{peak_mib(daemon.pid)} MiB, slowest turn in another conversation {max(turns):.2f} s"
    )
    await daemon.kill()


async def main(count):
    for account in (None, "ann"):
        with TemporaryDirectory() as folder:
            claw = Scratch(Path(folder, "hub"))
            async with ScriptedModel() as model, claw.cleanups:
                fleet = Fleet(claw, Path(folder, "nodes"))
                claw.cleanups.push_async_callback(fleet.aclose)
                await measure(claw, fleet, model, count, account)


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 8))
