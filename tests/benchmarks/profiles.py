"""Where a start and a turn spend the interpreter's time. It needs py-spy, and leave to trace."""

import argparse
import asyncio
import re
import shutil
import signal
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import aiohttp
from instant_model import serving
from measure import Sizes, environment, markdown, running, turns_a_second
from products import Claw, free_port

STARTS = 10
BATCHES = 5
# The innermost frame that matches one of these decides.
START = {
    "building pydantic validators": r"complete_model_class",
    "defining pydantic models": r"__new__ \(pydantic/_internal/_model_construction",
    "defining dataclasses": r"_process_class",
    "importing what the relay imports too": r"<module> \((aiohttp|pydantic|asyncio)",
    "importing other libraries": r"<module> \((click|pluggy|ruamel|yaml|filelock|nacl|platformd)",
    "importing our modules, apart from their classes": r"<module> \(\S*openclaw|import_module",
}
TURN = {
    "asking the model and reading its stream": r"model_api/|openclaw_provider|aiohttp/client",
    "choosing a model and a key": r"openclaw_models/",
    "the inbox and the transcript": r"sessions/(store|transcript|writer)|commons/(batches|datab)",
    "the ledger": r"openclaw_ledger/",
    "routing": r"openclaw_nodes/",
    "the gateway's frames and events": r"openclaw_gateway/(server|methods)|aiohttp/web",
    "hooks": r"openclaw/(dispatch|observers|threads)",
    "the prompt and the tool list": r"context/|gate/|skill_loader|memory_core|tools_web",
    "the agent's queue and loop": r"openclaw_agent/",
}


def sampling(py_spy, file):
    options = ["--gil", "--nonblocking", "--rate", "500", "--format", "raw", "--nolineno"]
    return [py_spy, "record", *options, "--output", file]


def finish(sampler):
    sampler.send_signal(signal.SIGINT)
    sampler.wait()


def shares(files, kinds, rest):
    counts = Counter()
    for line in (line for file in files for line in file.read_text().splitlines()):
        stack, _, samples = line.rpartition(" ")
        found = (
            kind
            for frame in reversed(stack.split(";"))
            for kind, pattern in kinds.items()
            if re.search(pattern, frame)
        )
        counts[next(found, rest)] += int(samples)
    return [(kind, f"{count / counts.total():.0%}") for kind, count in counts.most_common()]


async def record(py_spy, home, model_url):
    port, env = free_port(), environment(home, home / "bytecode")
    command = Claw.install(home, port, model_url)
    async with aiohttp.ClientSession() as http:
        rest = (env, http, port, home / "log")
        async with running(Claw, command, *rest) as (process, client, _):
            await client.turn("warm-up")
            watch = [*sampling(py_spy, home / "turns"), "--pid", str(process.pid)]
            sampler = subprocess.Popen(watch, stdout=subprocess.DEVNULL)
            for batch in range(BATCHES):
                await turns_a_second([client], f"load{batch}", Sizes())
            finish(sampler)
        for number in range(STARTS):
            watched = [*sampling(py_spy, home / f"start-{number}"), "--", *command]
            async with running(Claw, watched, *rest) as (sampler, _, _):
                finish(sampler)  # It ends the gateway too.


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--py-spy", default=shutil.which("py-spy"), help="its path")
    if not (py_spy := parser.parse_args().py_spy):
        parser.error("py-spy is not on the PATH; install it with `pip install py-spy`")
    with tempfile.TemporaryDirectory() as folder, serving() as model:
        asyncio.run(record(py_spy, home := Path(folder), model.url))
        start = shares(home.glob("start-*"), START, "loading plugins, services, the handshake")
        turn = shares([home / "turns"], TURN, "the event loop itself")
    print(markdown([("A start", "share"), *start]), end="\n\n")
    print(markdown([("A turn, of 50 sessions", "share"), *turn]))


if __name__ == "__main__":
    main()
