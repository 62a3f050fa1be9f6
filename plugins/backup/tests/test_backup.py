import asyncio
import json
import os
import shutil
import sqlite3
import stat
import sys
import threading
import zipfile
from contextlib import aclosing, closing
from pathlib import Path

import pytest

from openclaw import ClawError, Paths, tool
from openclaw_backup.creating import create
from openclaw_backup.restoring import restore
from openclaw_backup.snapshot_store import take_snapshot
from openclaw_commons.agent_files import transcript_sizes
from openclaw_commons.roster import Roster
from openclaw_testkit import Answer, Scratch, plugin
from openclaw_testkit.telegram import FakeTelegram

MANIFEST = {"version": 1, "createdAt": "2026-01-02T03:04:05Z"}


@pytest.fixture
async def elsewhere(tmp_path):
    async with aclosing(Scratch(tmp_path / "elsewhere")) as scratch:
        yield scratch


@pytest.fixture
def file(tmp_path):
    return tmp_path / "copy.zip"


def put(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def files_in(file):
    with zipfile.ZipFile(file) as archive:
        return {each.removeprefix("state/") for each in archive.namelist()[:-1] if each[-1] != "/"}


def forged(file, members, **manifest):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(
            "claw-backup.json", json.dumps(MANIFEST | {"members": len(members)} | manifest)
        )
        for name, text in members.items():
            archive.writestr(name, text)
    return file


async def test_a_copy_made_in_mid_run_carries_on_elsewhere(claw, elsewhere, model, file):
    began, runs = asyncio.Event(), []

    @tool(timeout=None)
    async def pay() -> str:
        """Pay."""
        runs.append(1)
        began.set()
        await asyncio.Event().wait()

    plugins = {"bank": plugin(register_tools=lambda: [pay])}
    async with FakeTelegram() as telegram:
        chat = {"channels": {"telegram": telegram.config | {"allowFrom": [7]}}}
        await claw.start(model.config, chat, plugins=plugins)
        put(claw.workspace / "memory/猫.md", "Café at nine")
        model.add("Hello, Ann.", Answer(calls=[("pay", {})]))
        telegram.say(7, "I am Ann")
        await claw.hooks.wait_for("message_sent")
        telegram.say(7, "Pay the rent")
        await began.wait()

        made = (await claw.run("backup", "create", str(file), "--json")).json()
        assert made == {"path": str(file), "bytes": file.stat().st_size, "leftOut": {}}
        await claw.aclose()
        shutil.rmtree(claw.paths.state)
        restored = await elsewhere.run("backup", "restore", str(file))
        assert restored.code == 0, restored.stderr

        model.add("The rent may be paid.", "You are Ann.")
        await elsewhere.start(plugins=plugins)
        await telegram.until_text("may be paid")
        telegram.say(7, "Who am I?")
        await telegram.until_text("You are Ann.")

    assert [e.text for e in telegram.sent] == [
        "Hello, Ann.",
        "The rent may be paid.",
        "You are Ann.",
    ]
    history = [each.text for each in model.requests[-1].messages]
    assert "I am Ann" in history[0] and "unknown" in history[4] and runs == [1]
    assert (elsewhere.workspace / "memory/猫.md").read_text(encoding="utf-8") == "Café at nine"
    if os.name == "posix":
        for path in (file, elsewhere.paths.state, elsewhere.paths.config):
            assert not path.stat().st_mode & 0o077


def test_all_stores_are_of_one_instant(tmp_path):
    """A writer passes each number from a database to a transcript, and on to another database."""
    paths = Paths({"OPENCLAW_STATE_DIR": str(tmp_path)})
    transcript = put(tmp_path / "agents/main/sessions/a.jsonl")
    stores, stop = [tmp_path / "first.sqlite", tmp_path / "second.sqlite"], threading.Event()
    first, second = (
        sqlite3.connect(e, isolation_level=None, check_same_thread=False) for e in stores
    )
    for each in (first, second):
        each.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; CREATE TABLE seen (n);"
            "CREATE TABLE ballast AS SELECT zeroblob(2000000)"
        )

    def write():
        with closing(first), closing(second), transcript.open("ab", buffering=0) as lines:
            while not stop.wait(0.001):
                first.execute("INSERT INTO seen VALUES (1)")
                lines.write(b"\n")
                second.execute("INSERT INTO seen VALUES (1)")

    def count(path):
        with closing(sqlite3.connect(path)) as copy:
            return copy.execute("SELECT count(*) FROM seen").fetchone()[0]

    (writer := threading.Thread(target=write)).start()
    try:
        seen = set()
        while len(seen) < 10:
            copies = {each: each.with_suffix(".copy") for each in stores}
            lines = take_snapshot(copies, lambda: transcript_sizes(paths))[transcript]
            before, after = map(count, copies.values())
            assert after <= lines <= before <= after + 1 and writer.is_alive()
            seen.add(lines)
    finally:
        stop.set()
        writer.join()


async def test_only_our_files_are_copied_from_a_directory_shared_with_upstream(claw, model, file):
    await claw.start(model.config)
    await (await claw.connect()).ask("hi")
    state = claw.paths.state
    [transcript] = state.glob("agents/main/sessions/*.jsonl")
    ours = ["plugins/dice.py", "agents/main/agent/claw-credentials.json", "agents/old/guests/1/a"]
    theirs = [
        *("openclaw.json", "credentials/oauth.json", "plugins/installs.json", "state/x.sqlite"),
        *("agents/main/agent/auth-profiles.json", "agents/main/sessions/sessions.json"),
        *("agents/main/sessions/1.jsonl", ".env", "skills/a/SKILL.md"),
    ]
    for name in (*ours, *theirs):
        put(state / name, '{"type": "session", "version": 3}\n' if "json" in name else "")

    said = await claw.run("backup", "create", str(file))

    names = files_in(file)
    assert {*ours, "claw/agent.sqlite", transcript.relative_to(state).as_posix()} <= names
    assert names.isdisjoint(theirs) and f"Left out {state / '.env'}" in said.stderr
    assert not [each for each in names if each.endswith(("-wal", ".lock", "gateway.json"))]

    (state / "openclaw.json").unlink()
    file.unlink()
    await claw.run("backup", "create", str(file), "--no-workspace")
    assert files_in(file) & {*theirs, "workspace/SOUL.md"} == {".env", "skills/a/SKILL.md"}


async def test_without_the_agent_transcripts_and_guests_files_are_copied(claw, file, monkeypatch):
    for name in ("openclaw_agent", "openclaw_agent.api"):
        monkeypatch.setitem(sys.modules, name, None)
    names = {"claw/notes", "agents/main/sessions/a.jsonl", "agents/old/guests/1/a"}
    for name in names:
        put(claw.paths.state / name)

    left_out = create(claw.paths, Roster(), file, with_workspaces=True)

    assert files_in(file) == names and not left_out


async def test_folders_named_by_their_old_place_move_with_the_copy(claw, elsewhere, file):
    home = claw.paths.home
    claw.paths.create()
    put(
        claw.paths.config,
        "# Mine\nagents:\n  defaults: {workspace: ~/.openclaw/workspace}\n  list:\n    - id: main\n"
        "    - {id: work, workspace: '~', agentDir: ~/keys}\n    - {id: own, workspace: desk}\n",
    )
    for path in (claw.workspace / "a", home / "b", claw.paths.state / "desk/c"):
        put(path)
    put(home / "keys/claw-credentials.json")

    made = await claw.run("backup", "create")
    assert made.code == 0, made.stderr
    [file] = home.glob("claw-backup-*.zip")
    restored = await claw.run("backup", "restore", str(file), "--to", str(elsewhere.paths.state))

    assert restored.code == 0 and "OPENCLAW_STATE_DIR" in restored.stdout, restored.stderr
    assert files_in(file) == {
        *("openclaw.yaml", "workspace/a", "restored/work/b", "desk/c"),
        *("restored/work/keys/claw-credentials.json", "agents/work/agent/claw-credentials.json"),
    }
    assert elsewhere.paths.config.read_text().startswith("# Mine")
    agents = (await elsewhere.run("config", "get", "agents", "--json")).json()
    assert agents["defaults"]["workspace"] == "workspace"
    assert [each["workspace"] for each in agents["list"][1:]] == ["restored/work", "desk"]
    assert agents["list"][1]["agentDir"] == "agents/work/agent"


@pytest.mark.skipif(os.name != "posix", reason="links, pipes and modes")
async def test_a_workspace_keeps_its_shape_and_links_are_named_not_followed(claw, tmp_path, file):
    claw.configure({})
    script = put(claw.workspace / "run.sh")
    script.chmod(0o755)
    os.utime(script, (1_700_000_000, 1_700_000_000))
    (claw.workspace / ".git/refs").mkdir(parents=True)
    (claw.workspace / "link").symlink_to(put(tmp_path / "private/key").parent)
    os.mkfifo(claw.workspace / "pipe")

    made = (await claw.run("backup", "create", str(file), "--json")).json()
    restore(file, tmp_path / "new")

    assert list(made["leftOut"]) == [str(claw.workspace / "link")]
    assert files_in(file) == {"openclaw.yaml", "workspace/run.sh"}
    copy = (tmp_path / "new/workspace/run.sh").stat()
    assert (stat.S_IMODE(copy.st_mode), copy.st_mtime) == (0o700, 1_700_000_000)
    assert (tmp_path / "new/workspace/.git/refs").is_dir()


async def test_nothing_is_overwritten_and_a_failure_leaves_nothing(claw, file):
    assert "nothing to back up" in (await claw.run("backup", "create", str(file))).stderr
    claw.configure({})
    forged(file, {"state/openclaw.yaml": "other"})
    before = file.read_bytes(), claw.paths.config.read_bytes()
    for command, cause in [("create", "already there"), ("restore", "not empty")]:
        refused = await claw.run("backup", command, str(file))
        assert refused.code == 1 and cause in refused.stderr
    assert (file.read_bytes(), claw.paths.config.read_bytes()) == before

    file.unlink()
    put(claw.paths.data / "ledger.sqlite", "not a database " * 100)
    refused = await claw.run("backup", "create", str(file))
    assert refused.code == 1 and "ledger.sqlite cannot be copied" in refused.stderr
    assert list(file.parent.iterdir()) == [claw.paths.home]


@pytest.mark.parametrize("name", ["~/backups", "new/deeper/", "new/copy.zip"])
async def test_missing_folders_are_made(claw, name):
    claw.configure({})
    made = Path((await claw.run("backup", "create", name, "--json")).json()["path"])
    assert made.is_relative_to(claw.paths.home / name.removeprefix("~/")) and made.suffix == ".zip"
    assert (await claw.run("backup", "restore", str(made), "--to=~/again")).code == 0
    assert (claw.paths.home / "again/openclaw.yaml").exists()


async def test_a_backup_in_a_workspace_is_warned_of_and_not_copied_again(claw, file):
    claw.configure({})
    put(claw.workspace / "a")
    first = await claw.run("backup", "create", str(claw.workspace))
    second = await claw.run("backup", "create", str(file))
    assert "main can read it" in first.stderr and "can read it" not in second.stderr
    assert "an earlier backup" in second.stderr
    assert files_in(file) == {"openclaw.yaml", "workspace/a"}


@pytest.mark.parametrize("first_line", ['{"type":"sess', "\0\0", '{"type":"message","seq":1}'])
async def test_a_transcript_that_has_lost_its_first_line_is_still_copied(claw, file, first_line):
    claw.configure({})
    put(claw.paths.state / "agents/main/sessions/a.jsonl", first_line + '\n{"seq":2}\n')
    await claw.run("backup", "create", str(file))
    assert "agents/main/sessions/a.jsonl" in files_in(file)


async def test_a_copy_made_while_the_config_has_a_typo_can_be_restored(claw, elsewhere, file):
    claw.paths.create()
    good = "agents: {defaults: {workspace: ~/desk}}\n"
    put(claw.paths.last_good, good)
    put(claw.paths.config, good + "gateway: [\n")
    put(claw.paths.home / "desk/a", "mine")

    made = await claw.run("backup", "create", str(file))
    restored = await elsewhere.run("backup", "restore", str(file))

    assert made.code == 0 and "not valid YAML" in made.stderr
    assert "set agents.defaults.workspace to restored/main" in restored.stdout, restored.stderr
    assert (elsewhere.paths.state / "restored/main/a").read_text() == "mine"
    assert not elsewhere.paths.last_good.exists()  # It would lead to the original's folder.


def link(name):
    info = zipfile.ZipInfo(name)
    info.external_attr = stat.S_IFLNK << 16
    return info


@pytest.mark.parametrize(
    ("name", "manifest", "cause"),
    [
        ("state/../out", {}, "leads outside"),
        ("state/a/../../../out", {}, "leads outside"),
        ("state/{outside}", {}, "leads outside"),
        ("{outside}", {}, "leads outside"),
        (link("state/a"), {}, "is a link"),
        ("state/a", {"moved": {"agents.defaults.workspace": "../out"}}, "leads outside"),
        ("state/a", {"moved": {"agents.defaults.workspace": "~/out"}}, "leads outside"),
        ("state/a", {"moved": {"tools.exec.security": "full"}}, "damaged"),
        ("state/a", {"version": 2}, "newer release"),
    ],
)
def test_a_forged_backup_is_refused_before_anything_is_written(file, name, manifest, cause):
    name = name.format(outside=file.parent / "out") if isinstance(name, str) else name
    forged(file, {"state/first": "1", name: "2"}, **manifest)
    with pytest.raises(ClawError, match=cause):
        restore(file, file.parent / "new")
    assert list(file.parent.iterdir()) == [file]


def test_a_damaged_backup_is_restored_whole_or_not_at_all(file, tmp_path):
    texts = {"state/a": "first " * 9, "state/b": "second " * 9}
    whole = forged(file, texts).read_bytes()
    flipped = (whole[:n] + bytes([whole[n] ^ 0x41]) + whole[n + 1 :] for n in range(len(whole)))
    for number, data in enumerate([b"", whole[:-30], *flipped]):
        file.write_bytes(data)
        target = tmp_path / str(number)
        try:
            restore(file, target)
        except ClawError:
            assert not list(target.glob("*"))
        else:
            assert {f"state/{e.name}": e.read_text() for e in target.iterdir()} == texts


DIES = """
import os, pathlib, shutil

def dying(function):
    def wrapper(*arguments, **options):
        dying.calls += 1
        if dying.calls == int(os.environ["DIE_AT"]):
            os._exit(9)
        return function(*arguments, **options)
    return wrapper

dying.calls = 0
os.fsync, shutil.rmtree = dying(os.fsync), dying(shutil.rmtree)
pathlib.Path.rename = dying(pathlib.Path.rename)
"""


@pytest.fixture
def killed(tmp_path):
    """Run a command that dies at its nth sync, rename or removal, and return whether it did."""
    put(tmp_path / "site/sitecustomize.py", DIES)

    async def killed(claw, step, *arguments):
        usual = claw.env
        claw.env = usual | {"PYTHONPATH": str(tmp_path / "site"), "DIE_AT": str(step)}
        result = await claw.run(*arguments)
        claw.env = usual
        assert result.code in (0, 9), result.stderr
        return result.code == 9

    return killed


@pytest.mark.heavy("kill")
async def test_a_restore_killed_at_any_step_can_be_run_again(elsewhere, file, killed):
    members = {"state/claw/notes": "mine", "state/openclaw.yaml": "{}"}
    forged(file, members)
    state, step = elsewhere.paths.state, 0
    while await killed(elsewhere, step := step + 1, "backup", "restore", str(file)):
        if (state / ".restoring").exists():
            with pytest.raises(ClawError, match="claw backup restore"):
                await elsewhere.start()
            restore(file, state)
        found = {f"state/{path.relative_to(state).as_posix()}": path for path in state.rglob("*")}
        assert {name: found[name].read_text() for name in members} == members
        shutil.rmtree(state)
    assert step > 5 and sorted(path.name for path in state.iterdir()) == ["claw", "openclaw.yaml"]


async def test_what_a_killed_restore_of_the_first_release_left_is_no_obstacle(elsewhere, file):
    put(elsewhere.paths.state / ".restoring-k3j9x2/claw/notes", "half")
    for command in ("up", "doctor"):
        result = await elsewhere.run(command)
        assert result.code == 1 and "claw backup restore" in result.stdout + result.stderr

    restore(forged(file, {"state/claw/notes": "mine"}), elsewhere.paths.state)

    assert [path.name for path in elsewhere.paths.state.iterdir()] == ["claw"]


@pytest.mark.heavy("kill")
async def test_a_killed_backups_pieces_are_removed_by_the_next_and_copied_by_none(
    claw, file, killed
):
    put(claw.paths.data / "notes", "mine")
    folder = claw.workspace / "backups"
    assert await killed(claw, 1, "backup", "create", str(folder))
    assert list(folder.glob(".claw-backup-*/draft"))
    mine = put(folder / ".claw-backup-notes/mine.txt")

    await claw.run("backup", "create", str(file))
    assert not [name for name in files_in(file) if "draft" in name]

    made = (await claw.run("backup", "create", str(folder), "--json")).json()["path"]
    assert set(folder.iterdir()) == {Path(made), mine.parent}
