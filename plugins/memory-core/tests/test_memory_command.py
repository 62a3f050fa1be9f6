import asyncio

import pytest

from openclaw_memory_core.api import Reader

ADDS_A_SUBCOMMAND = """
import click
from openclaw import Command, hookimpl

@hookimpl
def register_commands():
    tidy = click.Command("tidy", callback=lambda: print("tidied"))
    return [Command("memory tidy", "Tidy.", tidy)]
"""


async def test_the_commands_need_no_gateway(bench, claw):
    bench.write("memory/a.md", "Walnuts \x1b[2J from 杭州")
    bench.write("memory/bad.md", "\0")

    indexed = await claw.run("memory", "index", "--force")
    shown = await claw.run("memory", "search", "where", "杭州")
    status = (await claw.run("memory", "status", "--json")).json()["spaces"][0]

    assert "files indexed: 1" in indexed.stdout and "memory/bad.md is not UTF-8" in indexed.stderr
    assert shown.stdout.endswith("memory/a.md#L1-L1\nWalnuts \\u001b[2J from 杭州\n")
    assert (status["backend"], status["embedder"], status["chunks"]) == ("sqlite", None, 1)


async def test_a_gateway_sees_what_a_command_did_to_its_index(bench, claw):
    bench.write("memory/a.md", "walnuts")
    await bench.start()
    await bench.search("walnuts")
    brief = bench.write("memory/b.md", "walnuts again")

    assert (await claw.run("memory", "index", "--force")).code == 0
    brief.unlink()

    assert await bench.text("walnuts") == "walnuts"
    assert (await bench.memory.status(Reader.owner()))[0]["chunks"] == 1


@pytest.mark.heavy("kill")
async def test_a_kill_in_the_middle_of_indexing_needs_no_cleaning_up(bench, claw):
    for number in range(300):
        bench.write(f"memory/{number}.md", f"entry{number} walnuts and rye bread\n" * 400)
    gateway = await claw.up()
    watcher, client = await claw.connect(), await claw.connect()
    searching = asyncio.ensure_future(client.call("memory.search", query="walnuts"))
    while not any(file.stat().st_size > 1e6 for file in claw.paths.cache.glob("**/*-wal")):
        assert not searching.done()
        await watcher.call("health")

    await gateway.kill()
    await asyncio.gather(searching, return_exceptions=True)

    found = (await claw.run("memory", "search", "entry299", "--json")).json()
    assert found["results"][0]["path"] == "memory/299.md" and "degraded" not in found


async def test_another_plugin_adds_a_subcommand(claw):
    claw.add_plugin("tidy", ADDS_A_SUBCOMMAND)

    assert (await claw.run("memory", "tidy")).stdout == "tidied\n"
    assert "tidy" in (await claw.run("memory", "--help")).stdout


async def test_the_doctor_names_what_is_left_out(bench, claw):
    bench.write("MEMORY.md", "x" * 13_000)
    bench.write("memory/bad.md", "\0")

    report = " ".join((await claw.run("doctor")).stdout.split())

    assert "MEMORY.md has 13,000 characters" in report and "memory/bad.md is not UTF-8" in report
