import base64
import os
import random

import pytest

from openclaw_testkit import Answer
from openclaw_tools.editing import apply_edits

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


@pytest.fixture
async def agent(agent):
    await agent.start()
    return agent


def edits(*pairs):
    return [{"oldText": old, "newText": new} for old, new in pairs]


async def test_write_edit_read(agent, claw):
    await agent.call("write", path="notes/café.md", content="one\ntwo\n")
    await agent.call("edit", path="notes/café.md", edits=edits(("two", "one"), ("one", "杭州")))
    assert await agent.call("read", path="notes/café.md") == "杭州\none\n"
    assert await agent.call("read", path="notes") == "café.md\n"
    assert "杭州" in await agent.call("read", path="~/.openclaw/workspace/notes/café.md")


async def test_write_can_add_lines(agent, claw):
    for content in ("one", "two\n", "three"):
        await agent.call("write", path="list.txt", content=content, append=True)

    assert (claw.workspace / "list.txt").read_text() == "one\ntwo\nthree"


async def test_nothing_outside_the_workspace_is_touched(agent, claw):
    secret = claw.paths.home / "diary"
    secret.write_text("private")
    (claw.workspace / "link").symlink_to(secret)
    (claw.workspace / "door").symlink_to(claw.paths.home)
    (claw.workspace / "dangling").symlink_to(claw.paths.home / "new")
    (claw.workspace / "loop").symlink_to("loop")
    paths = ["../../diary", "~/diary", str(secret), "link", "door/diary", "dangling"]
    for path in [*paths, "../workspace-2/x", "loop/../link", "a\0b"]:
        for tool, more in (
            ("read", {}),
            ("write", {"content": "x"}),
            ("edit", {"edits": edits(("private", "x"))}),
        ):
            result = await agent.call(tool, path=path, **more)
            assert "outside the workspace" in result or "not a usable path" in result, (tool, path)
    assert secret.read_text() == "private"
    assert not (claw.paths.home / "new").exists()


async def test_long_files_come_in_pages(agent, claw):
    (claw.workspace / "long").write_text("".join(f"line {n}\n" for n in range(1, 2501)))
    first = await agent.call("read", path="long")
    assert first.endswith("line 2000\n\n[Lines 1-2000. Read on with offset=2001.]")
    assert (await agent.call("read", path="long", offset=2001)).endswith("line 2500\n")
    assert (await agent.call("read", path="long", offset=7, limit=1)).startswith("line 7\n\n[")
    assert "there are 2500 lines" in await agent.call("read", path="long", offset=2501)


async def test_the_end_of_a_very_long_line_can_be_reached(agent, claw):
    (claw.workspace / "wide").write_text("x" * 50_000 + "end")
    assert "offset=2" in await agent.call("read", path="wide")
    assert await agent.call("read", path="wide", offset=2) == "end"


async def test_pipes_and_huge_files_are_refused_at_once(agent, claw):
    os.mkfifo(claw.workspace / "pipe")
    with (claw.workspace / "huge").open("wb") as file:
        file.write(b"text\n" * 1000)
        file.truncate(10**11)
    assert "not a regular file" in await agent.call("read", path="pipe")
    assert "not a regular file" in await agent.call("write", path="pipe", content="x")
    assert "too far" in await agent.call("read", path="huge", offset=10**9)
    assert "too large" in await agent.call("edit", path="huge", edits=edits(("a", "b")))


async def test_images_are_shown_and_other_binaries_named(agent, claw, model):
    (claw.workspace / "zip").write_bytes(b"PK\3\4\0\0")
    assert "binary" in await agent.call("read", path="zip")
    (claw.workspace / "dot.png").write_bytes(PNG)
    model.add(Answer(calls=[("read", {"path": "dot.png"})]), "done")
    await agent.client.ask("look")
    shown = [image for message in model.requests[-1].messages for image in message.images]
    assert shown == [base64.b64encode(PNG).decode()]


async def test_modes_are_the_ordinary_ones(agent, claw):
    script, usual = claw.workspace / "run.sh", claw.workspace / "usual"
    usual.touch()
    await agent.call("write", path="run.sh", content="a")
    assert script.stat().st_mode == usual.stat().st_mode
    script.chmod(0o755)
    await agent.call("write", path="run.sh", content="b")
    assert script.stat().st_mode & 0o777 == 0o755
    script.chmod(0o444)
    assert "read-only" in await agent.call("write", path="run.sh", content="c")
    assert script.read_text() == "b"


async def test_an_edit_keeps_a_bom_and_crlf(agent, claw):
    file = claw.workspace / "windows.txt"
    file.write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\nthree\r\n")
    assert await agent.call("read", path=file.name) == "one\ntwo\nthree\n"
    await agent.call("edit", path=file.name, edits=edits(("one\ntwo", "1\n2\n2.5")))
    assert file.read_bytes() == b"\xef\xbb\xbf1\r\n2\r\n2.5\r\nthree\r\n"


async def test_a_bad_edit_changes_nothing(agent, claw):
    file = claw.workspace / "a"
    file.write_text("aaa bcd")
    for old, cause in (
        ("x", "not in"),
        ("aa", "more than once"),
        ("cd", "overlaps"),
        ("", "empty"),
    ):
        assert cause in await agent.call("edit", path="a", edits=edits(("bc", "1"), (old, "2")))
        assert file.read_text() == "aaa bcd"
    file.write_bytes(b"caf\xe9 bc")
    assert "not UTF-8" in await agent.call("edit", path="a", edits=edits(("bc", "1")))
    assert file.read_bytes() == b"caf\xe9 bc"


@pytest.mark.parametrize("seed", range(20))
def test_edits_leave_other_lines_and_their_endings_alone(seed):
    rng = random.Random(seed)
    lines = [f"<{n}>" + rng.choice(["\n", "\r\n", "\r\n\r\n", "\ré"]) for n in range(30)]
    chosen = rng.sample(range(30), 8)
    pairs = [(lines[n].replace("\r\n", "\n"), f"({n})") for n in chosen]
    expected = "".join(f"({n})" if n in chosen else line for n, line in enumerate(lines))
    assert apply_edits("".join(lines), pairs) == expected
