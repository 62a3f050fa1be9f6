import os
import random
import sqlite3
from contextlib import closing

from openclaw_commons.database import Database

PAGE = 4096
SCHEMA = """
CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, text);
CREATE INDEX by_text ON notes (text)
"""
TWO_STEPS = """
from openclaw import Check, Finding, hookimpl

async def check(host):
    store, rebuilt = host.paths.data / "notes.json", host.paths.data / "rebuilt"

    async def rebuild():
        rebuilt.touch()
        return "rebuilt the notes"

    async def fail():
        raise ValueError("no luck")

    found = [Finding("warning", "it squeaks", "Oil it.", fail)]
    if not store.exists() and not rebuilt.exists():
        found.append(Finding("error", "the notes are missing", "Rebuild them.", rebuild))
    return found

@hookimpl
def register_checks():
    return [Check("notes", check)]
"""


async def fill(path):
    async with Database(path, [SCHEMA]) as database:
        rows = [(f"note {n}" * 5,) for n in range(300)]
        await database.write(lambda c: c.executemany("INSERT INTO notes (text) VALUES (?)", rows))


def overwrite(path, tree):
    with closing(sqlite3.connect(path)) as connection:
        find = "SELECT rootpage FROM sqlite_master WHERE name = ?"
        page = connection.execute(find, [tree]).fetchone()[0] if tree else 1
    with path.open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(random.Random(1).randbytes(PAGE))
    return path.read_bytes()


def kept(path):
    files = path.parent.glob(f"{path.name}.damaged-*[0-9]")
    return [file.read_bytes() for file in files]


async def test_every_damaged_store_is_an_error_and_fix_keeps_it_aside(claw, write):
    write()
    data, damaged = claw.paths.data, {}
    for name, tree in (("agent.sqlite", None), ("a plugin/deep/its.db", "notes")):
        await fill(data / name)
        damaged[data / name] = overwrite(data / name, tree)
    await fill(data / "sound.sqlite")
    await fill(data / "cut.sqlite")
    damaged[data / "cut.sqlite"] = (data / "cut.sqlite").read_bytes()[: 3 * PAGE]
    damaged[data / "empty.sqlite"] = b""
    damaged[claw.paths.state / "agents/main/agent/claw-credentials.json"] = b'{"version": 1, "pr'
    upstreams = claw.paths.state / "agents/main/agent/auth-profiles.json"
    upstreams.parent.mkdir(parents=True)
    for path, content in {**damaged, upstreams: b"{"}.items():
        path.write_bytes(content)

    found = await claw.run("doctor")
    assert found.code == 1 and f"Errors: {len(damaged)}." in found.stdout
    assert all(f"{path} is damaged" in found.stdout for path in damaged)

    fixed = await claw.run("doctor", "--fix")
    assert fixed.code == 0, fixed.stdout
    for path, content in damaged.items():
        assert not path.exists() and kept(path) == [content]
    assert (data / "sound.sqlite").exists() and upstreams.read_bytes() == b"{"


async def test_a_database_whose_rows_are_whole_is_rebuilt_from_them(claw, write):
    write()
    await fill(path := claw.paths.data / "notes.sqlite")
    async with Database(path, [SCHEMA]) as database:
        await database.execute("DELETE FROM notes WHERE id = 300")
    content = overwrite(path, "by_text")

    assert (await claw.run("doctor", "--fix")).code == 0

    assert kept(path) == [content]
    assert os.name != "posix" or path.stat().st_mode & 0o777 == 0o600
    async with Database(path, [SCHEMA]) as database:
        await database.execute("INSERT INTO notes (text) VALUES ('new')")
        rows = await database.query("SELECT id FROM notes INDEXED BY by_text ORDER BY id")
    assert [row["id"] for row in rows] == [*range(1, 300), 301]


async def test_a_repair_may_bring_another_to_light_and_a_failed_one_is_an_error(claw, write):
    claw.add_plugin("notes", TWO_STEPS)
    write()
    claw.paths.create()
    (claw.paths.data / "notes.json").write_text("{")

    result = await claw.run("doctor", "--fix")

    assert "--fix: rebuilt the notes" in result.stdout
    assert result.stdout.count("it squeaks, and the repair failed: ValueError: no luck") == 1
    assert result.code == 1 and "Errors: 1." in result.stdout


async def test_fix_waits_for_the_gateway_to_stop_and_the_next_one_works(claw, model):
    claw.configure(model.config)
    gateway = await claw.up()
    assert await (await claw.connect()).ask("hi") == "ok"
    stray = claw.paths.data / "stray.json"
    stray.write_text("{")
    refused = await claw.run("doctor", "--fix")
    assert refused.code == 1 and "stop it first" in refused.stdout and stray.exists()
    assert refused.stdout.count("is damaged") == 1
    await gateway.stop()

    stores = list(claw.paths.data.glob("*.sqlite"))
    assert {"agent.sqlite", "devices.sqlite"} <= {path.name for path in stores}
    for path in stores:
        overwrite(path, None)
    assert (await claw.run("doctor", "--fix")).code == 0

    await claw.up()
    assert await (await claw.connect()).ask("hi") == "ok"


async def test_a_damaged_search_index_is_rebuilt_after_fix(claw, model):
    claw.configure(model.config)
    claw.workspace.mkdir()
    (claw.workspace / "MEMORY.md").write_text("The boat is called Albatross.")
    await claw.run("memory", "index")
    [index] = claw.paths.home.rglob("index-*.sqlite")
    content = overwrite(index, None)

    assert f"{index} is damaged" in (await claw.run("doctor")).stdout
    assert (await claw.run("doctor", "--fix")).code == 0

    assert kept(index) == [content]
    assert "Albatross" in (await claw.run("memory", "search", "boat")).stdout


async def test_each_database_of_a_newer_release_is_an_error_and_is_left_alone(claw, model):
    claw.configure(model.config)
    host = await claw.start()
    await (await claw.connect()).ask("hi")
    await host.stop()
    names = ("accounts", "honcho", "jobs", "messaging", "nodes", "scheduler")
    stores = {*claw.paths.data.glob("*.sqlite"), *(claw.paths.data / f"{n}.sqlite" for n in names)}
    stores.add(whatsapp := claw.paths.data / "channels/whatsapp/work/messages.db")
    whatsapp.parent.mkdir(parents=True)
    for path in stores:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA user_version = 99")

    result = await claw.run("doctor", "--fix")

    assert result.code == 1 and all(path.exists() for path in stores)
    assert [p for p in stores if f"{p} was written by a newer release" not in result.stdout] == []
