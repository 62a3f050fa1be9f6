"""One round of one product."""

import asyncio
import os
import socket
import subprocess
import sys
import time
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from statistics import median

import aiohttp
from products import CLAW, Claw, Nanobot, free_port

COMMANDS = {
    "help": [CLAW, "--help"],
    "status": [CLAW, "status"],
    "config get": [CLAW, "config", "get", "gateway.port"],
}


@dataclass(frozen=True)
class Sizes:
    idle_seconds: float = 10
    early_turn: int = 30
    late_turn: int = 200
    sessions: int = 50
    load_turns: int = 1000
    command_runs: int = 5


def environment(home, bytecode):
    """None of the user's keys or state, and bytecode cached whatever the shell says."""
    inherited = {name: os.environ[name] for name in ("PATH", "LANG") if name in os.environ}
    # A cache of its own must be compiled first, so it is only for a shell that wants none in place.
    cache = {"PYTHONPYCACHEPREFIX": str(bytecode)} if sys.dont_write_bytecode else {}
    return inherited | cache | {"HOME": str(home), "OLLAMA_HOST": "off"}


def resident_mib(root):
    """Of the process and all its descendants."""
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,rss="], text=True)
    rows = [tuple(map(int, line.split())) for line in table.splitlines()]
    tree = [root]
    for parent in tree:
        tree += [pid for pid, ppid, _ in rows if ppid == parent]
    return sum(kib for pid, _, kib in rows if pid in tree) / 1024


def markdown(lines):
    """A table, as the docs have it. The first line is its head."""
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines = [lines[0], ["-" * width for width in widths], *lines[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def shown(value):
    return "" if value is None else f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def command_ms(command, env, runs):
    times = []
    for _ in range(runs + 1):
        began = time.perf_counter()
        subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - began)
    return median(times[1:]) * 1000  # The first run compiles.


@asynccontextmanager
async def running(product, command, env, http, port, log):
    """Yield the process, a client, and the seconds until its first authenticated answer."""
    began = time.perf_counter()
    with log.open("wb") as output:
        process = subprocess.Popen(command, env=env, stdout=output, stderr=output)
    try:
        while not (client := await _connected(product, http, port)):
            if process.poll() is not None:
                raise RuntimeError(f"{product.name} did not start:\n{log.read_text()}")
            await asyncio.sleep(0.005)
        try:
            yield process, client, time.perf_counter() - began
        finally:
            await client.close()
    finally:
        process.terminate()
        process.wait()


async def _connected(product, http, port):
    # `claw up` opens its port for an instant to see that it is free, well before it serves.
    with suppress(aiohttp.ClientConnectionError):
        return await product.connect(http, port) if _listens(port) else None
    return None


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


async def turns_a_second(clients, name, sizes):
    async def converse(number):
        for _ in range(sizes.load_turns // sizes.sessions):
            await clients[number % len(clients)].turn(f"{name}-{number}")

    began = time.perf_counter()
    await asyncio.gather(*map(converse, range(sizes.sessions)))
    return sizes.load_turns / (time.perf_counter() - began)


async def measure(product, home, bytecode, model, sizes):
    """Return the figures by name. `model` has the server's `url` and its `stdout`."""
    port, env, figures = free_port(), environment(home, bytecode), {}
    command = product.install(home, port, model.url)
    async with aiohttp.ClientSession() as http, AsyncExitStack() as stack:
        launch = (product, command, env, http, port, home / "log")
        async with running(*launch) as (_, client, _):
            await client.turn("main", number=0)
            figures["first request"] = int(model.stdout.readline())

        process, client, seconds = await stack.enter_async_context(running(*launch))
        figures["start"] = seconds * 1000
        await asyncio.sleep(sizes.idle_seconds)
        figures["idle"] = resident_mib(process.pid)

        for _ in range(5):
            await client.turn("warm-up")
        times = [await client.turn("long") for _ in range(sizes.late_turn)]
        figures["early turn"] = median(times[: sizes.early_turn]) * 1000
        figures["load"] = await turns_a_second([client], "load", sizes)
        if isinstance(product, Nanobot):
            return figures  # The rest would take it half an hour.

        figures["late turn"] = median(times[-sizes.early_turn :]) * 1000
        figures["loaded"] = resident_mib(process.pid)
        resident = [figures["loaded"]]
        for batch in range(4):
            await turns_a_second([client], f"more{batch}", sizes)
            resident.append(resident_mib(process.pid))
        figures["early growth"] = resident[1] - resident[0]
        figures["late growth"] = resident[-1] - resident[-2]

        if product is Claw:
            for name, arguments in COMMANDS.items():
                figures[name] = command_ms(arguments, env, sizes.command_runs)
        else:
            figures["help"] = command_ms([sys.executable, "-c", ""], env, sizes.command_runs)

        crowd = [await product.connect(http, port) for _ in range(sizes.sessions)]
        for member in crowd:
            stack.push_async_callback(member.close)
        figures["crowd"] = await turns_a_second(crowd, "crowd", sizes)
    return figures
