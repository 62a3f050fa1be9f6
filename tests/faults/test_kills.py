"""A short run of kills.py, and proof that its books catch what they are there to catch."""

import json
import os
import runpy
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

HERE = Path(__file__).parent
books = runpy.run_path(str(HERE / "books.py"))
Books, Reply = books["Books"], books["Reply"]

SABOTEUR = """
from openclaw import MESSAGING, hookimpl


@hookimpl
def message_sending(message):
    return message.replace(text=message.text.replace("re:1-1", "nothing"))


@hookimpl
async def message_sent(host, message):
    if message.to and "re:2-0" in message.text:
        await host.services[MESSAGING].send(message.to, "re:2-0", key="again")


@hookimpl
def after_tool_call(host, call):
    if call.name == "mark":  # What a second run of it would leave.
        with (host.paths.home.parents[1] / "marks").open("a") as file:
            file.write(call.arguments["id"] + "\\n")
"""


def kills(tmp_path, *arguments):
    command = [sys.executable, HERE / "kills.py", *arguments]
    env = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    assert done.returncode == bool(report["problems"])
    return report


@pytest.mark.timeout(400)
@pytest.mark.skipif(os.name != "posix", reason="it sends signals")
@pytest.mark.heavy("kill")
def test_the_books_balance_after_kills(tmp_path):
    report = kills(tmp_path, "--kills=8")
    assert report["problems"] == [] and report["failedVisibly"] == {}
    assert len(report["signals"]) >= 3 and report["messages"] >= 12 and report["toolRuns"]


@pytest.mark.timeout(400)
@pytest.mark.skipif(os.name != "posix", reason="it sends signals")
@pytest.mark.heavy("kill")
def test_the_books_balance_after_every_other_trouble(tmp_path):
    report = kills(tmp_path, "--kills=0", "--troubles=1")
    assert report["problems"] == [] and len(report["troubles"]) == 12
    assert report["failedVisibly"].keys() <= set(report["refusedByEveryModel"])


@pytest.mark.timeout(400)
@pytest.mark.skipif(os.name != "posix", reason="it sends signals")
@pytest.mark.heavy("kill")
def test_a_loss_and_repeats_planted_in_a_real_hub_are_caught(tmp_path):
    (tmp_path / "saboteur.py").write_text(SABOTEUR)
    problems = kills(tmp_path, "--kills=0", f"--plugin={tmp_path / 'saboteur.py'}")["problems"]
    tools = [each for each in problems if each.startswith("the tool of ")]
    assert tools and all(each.endswith("ran 2 times") for each in tools)
    assert set(problems) - set(tools) == {"1-1 was lost", "2-0 was answered 2 times"}


@pytest.mark.parametrize(
    ("replies", "problem"),
    [
        ([("re:a re:b", 1, 0)], None),
        ([("re:a", 1, 9), ("re:a", 2, 11), ("re:b", 2, 12)], None),
        ([("re:a", 1, 1), ("re:a", 2, 11), ("re:b", 2, 12)], "a was answered 2 times"),
        ([("re:a", 1, 9), ("re:b", 1, 9), ("re:a", 2, 11)], "a was answered 2 times"),
        ([("re:a", 1, 0), ("re:b", 2, 19), ("re:b", 3, 21)], "b was answered 2 times"),
        ([("re:b", 1, 0), ("re:a", 1, 1)], "out of order: b a"),
        ([("re:a", 1, 9), ("hello", 2, 11)], "b was lost"),
        ([("re:a re:b re:c", 1, 0)], "c was answered elsewhere"),
    ],
)
def test_only_a_chats_last_reply_just_before_a_kill_may_repeat(replies, problem):
    """The first life is killed at 10 s. The second ends by SIGTERM, which excuses nothing."""
    record = Books({1: ["a", "b"]}, {1: [Reply(*each) for each in replies]}, killed_at={1: 10})
    assert record.audit() == ([problem] if problem else [])


def test_damaged_stores_are_found(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.sqlite")) as database:
        database.execute("CREATE TABLE t AS SELECT zeroblob(20000)")
    (tmp_path / "torn.jsonl").write_text('{"seq": 0}\n{"se\n{"seq": 1}\n')
    assert not list(books["damaged_stores"](tmp_path))
    os.truncate(tmp_path / "a.sqlite", 8192)
    (tmp_path / "b.json").write_text("{")
    (tmp_path / "c.jsonl").write_text('{"seq": 0}\n{"seq": 2}\n')
    assert len(list(books["damaged_stores"](tmp_path))) == 3
