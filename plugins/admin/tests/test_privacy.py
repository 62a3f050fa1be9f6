"""Our own files and folders are private, whatever the state directory's mode."""

import os

import pytest

from openclaw_testkit import Answer

pytestmark = pytest.mark.skipif(os.name != "posix", reason="mode bits are POSIX's")


@pytest.fixture(autouse=True)
def open_home(claw, monkeypatch):
    for name in ("XDG_CACHE_HOME", "XDG_STATE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(claw.paths.home))  # For `cache` and `logs` in this process.
    before = os.umask(0o022)
    claw.paths.state.mkdir(mode=0o755)
    yield
    os.umask(before)


def open_to_others(*roots):
    paths = (path for root in roots for path in (root, *root.rglob("*")))
    return {path for path in paths if not path.is_symlink() and path.stat().st_mode & 0o077}


def put(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{}")
    return path


async def test_nothing_that_we_make_is_open_and_commands_keep_their_umask(claw, model):
    claw.workspace.mkdir()
    claw.configure(model.config, {"tools": {"exec": {"security": "full", "ask": "off"}}})
    gateway = await claw.up()
    calls = [
        ("memory_save", {"text": "a private note"}),
        ("memory_search", {"query": "note"}),
        ("write", {"path": "notes/diary.md", "content": "private"}),
        ("exec", {"command": "touch by-a-command"}),
    ]
    model.add(*(Answer(calls=[call]) for call in calls), "done")
    assert await (await claw.connect()).ask("go") == "done"
    await claw.run("config", "set", "ledger.keepDays", "9")
    await claw.run("agents", "add", "work")
    await claw.run("models", "auth", "add", "openai", "--agent", "work", stdin="sk-1234567890")
    await gateway.stop()

    paths = claw.paths
    assert list(paths.cache.rglob("*.sqlite")) and list(paths.logs.iterdir())
    assert open_to_others(paths.state, paths.cache.parent, paths.logs.parent) == {
        paths.state,
        claw.workspace,
        claw.workspace / "by-a-command",
    }


@pytest.mark.parametrize("command", ["up", "doctor"])
@pytest.mark.parametrize("is_shared", [False, True])
async def test_what_was_left_open_is_closed_but_only_if_it_is_ours(claw, is_shared, command):
    paths, agents = claw.paths, claw.paths.state / "agents"
    for path in (
        paths.data / "channels/telegram/default/albums.json",
        paths.cache / "memory/main/revision",
        paths.logs / "gateway.log.1",
        agents / "main/agent/claw-credentials.lock",
    ):
        put(path)
    (agents / "main/guests").mkdir()
    theirs = [put(paths.state / "skills/mine/SKILL.md"), put(paths.home / "outside")]
    (paths.data / "link").symlink_to(paths.home / "outside")
    if is_shared:
        theirs += [put(paths.state / "openclaw.json"), put(agents / "main/agent/models.json")]
        theirs += [agents, agents / "main", agents / "main/agent"]
    modes = {path: path.stat().st_mode for path in (paths.state, *theirs)}

    if command == "up":
        await (await claw.up()).stop()
    else:
        assert f"{paths.logs} is open" in (await claw.run("doctor")).stdout
        await claw.run("doctor", "--fix")

    assert open_to_others(paths.data, paths.cache, paths.logs, agents) <= set(theirs)
    assert {path: path.stat().st_mode for path in modes} == modes
