"""How many everyday requests the built-in model gets right, how fast, and in how much memory.

    python tests/benchmarks/everyday.py [--path MODEL]

It runs a real `claw up` in a scratch home with an empty cache, so without --path it downloads.
"""

import argparse
import asyncio
import os
import re
import statistics
import tempfile
import time
from contextlib import aclosing, suppress
from pathlib import Path

import psutil
from everyday_requests import FILES, REQUESTS

from openclaw_testkit import Scratch

FOR_THE_HUB = re.compile(r"HF_ENDPOINT|SSL_CERT_.*|.*_PROXY", re.IGNORECASE)


def files_of(workspace):
    return {each: each.read_text() for each in workspace.rglob("*") if each.is_file()}


def restore(workspace, files):
    for each in files_of(workspace).keys() - files.keys():
        each.unlink()
    for each, text in files.items():
        each.parent.mkdir(parents=True, exist_ok=True)
        each.write_text(text)


def is_right(request, reply, changed, jobs):
    def found(pattern, text):
        return re.search(pattern.replace("{year}", time.strftime("%Y")), text, re.IGNORECASE)

    if "file" in request:
        glob, pattern = request["file"]
        written = [text for file, text in changed.items() if file.match(glob)]
        return not jobs and len(changed) == len(written) == 1 and found(pattern, written[0])
    if "job" in request:
        if changed or len(jobs) != 1 or not found(request["job"], str(jobs[0])):
            return False
        minutes = (jobs[0]["state"]["nextRunAtMs"] - jobs[0]["createdAtMs"]) / 60_000
        return abs(minutes - request.get("due_minutes", minutes)) < 1
    unasked = [
        file for file in changed if not (request.get("may_save") and file.match("MEMORY.md"))
    ]
    return not (jobs or unasked) and found(request["reply"], reply)


async def judge(claw, client):
    given = {claw.workspace / name: text for name, text in FILES.items()}
    restore(claw.workspace, files_of(claw.workspace) | given)
    before, right, seconds = files_of(claw.workspace), 0, []
    for number, request in enumerate(REQUESTS):
        for text in request["say"]:
            began = time.monotonic()
            reply = (await client.final(await client.send(text, f"request-{number}"))).get(
                "message"
            )
            seconds += [time.monotonic() - began] if text != "/new" else []
        reply = " ".join(each["text"] for each in reply["content"]) if reply else ""
        changed = dict(files_of(claw.workspace).items() - before.items())
        jobs = (await client.call("cron.list"))["jobs"]
        verdict = bool(is_right(request, reply, changed, jobs))
        right += verdict
        effects = [each.name for each in changed] + [job["schedule"] for job in jobs]
        print("right" if verdict else "WRONG", request["say"][-1], "->", repr(reply), *effects)
        restore(claw.workspace, before)
        for job in jobs:
            await client.call("cron.remove", id=job["id"])
    print(f"{right} of {len(REQUESTS)} right; median reply {statistics.median(seconds):.1f} s")


async def writing_speed(client):
    run = await client.send("Explain in one long paragraph why the sky is blue.", "speed")
    await client.next_event("chat", lambda chat: chat["runId"] == run)
    began = time.monotonic()
    await client.final(run)
    seconds = time.monotonic() - began
    history = await client.call("chat.history", sessionKey="speed")
    return history["messages"][-1]["usage"]["output"] / seconds


async def watch_memory(pid, peaks):
    gateway = psutil.Process(pid)
    while True:
        for process in (gateway, *gateway.children()):
            with suppress(psutil.Error):
                name = "gateway" if process is gateway else process.cmdline()[-1]
                peaks[name] = max(peaks.get(name, 0), process.memory_info().rss)
        await asyncio.sleep(0.2)


async def main(folder, path):
    async with aclosing(Scratch(folder)) as claw:
        del claw.env["OPENCLAW_BUILTIN_MODEL"]
        claw.env |= {name: each for name, each in os.environ.items() if FOR_THE_HUB.fullmatch(name)}
        claw.configure({"builtinModel": {"path": path and str(path.resolve())}})
        began, peaks = time.monotonic(), {}
        daemon = await claw.up()
        watching = asyncio.create_task(watch_memory(daemon.pid, peaks))
        client = await claw.connect()
        name = (await daemon.wait_for(r"model, (.*), is ready"))[1]
        print(f"{name} was ready after {time.monotonic() - began:.0f} s")
        await client.ask("Hello")
        print(f"first answer after {time.monotonic() - began:.0f} s")
        await judge(claw, client)
        print(f"{await writing_speed(client):.1f} tokens a second")
        watching.cancel()
        for name, size in peaks.items():
            if name == "gateway" or name.startswith("openclaw"):
                print(f"peak memory of {name}: {size / 1e9:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--path", type=Path, help="a GGUF file or a folder, in place of a download")
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch), parser.parse_args().path))
