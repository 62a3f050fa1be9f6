"""Whatever has happened to a transcript's bytes, its sound lines are kept and it can go on."""

import asyncio
from random import Random

import pytest

from openclaw import AssistantMessage, Text, ToolCall, ToolResult
from openclaw_agent.sessions.entries import (
    HeaderEntry,
    ImagesDroppedEntry,
    MessageEntry,
    SummaryEntry,
)
from openclaw_agent.sessions.history import read_latest
from openclaw_agent.sessions.transcript import Transcript
from openclaw_agent.sessions.view import result_of, user_message

HEADER = HeaderEntry(id="a", key="agent:main:main", is_guest=False, kind="direct")
JUNK = [b"", b"\n", b"\r", b"\0" * 9, b"\xff", b"\xe6\x9d", b'"', b"\\", b"\\ud800", b"[" * 500]
JUNK += [b"}", b"{", b",", b"null", b"1e999"]
WORDS = ["a", "é", "杭州", "🙂", "\n", "\r", "\u2028", "\x85", "\0", '"}', "\\"]


async def written(path, random):
    transcript = Transcript(path, HEADER)
    for turn in range(6):
        text = f"{turn} " + "".join(random.choices(WORDS, k=6))
        calls = [ToolCall(id=f"{turn}-{n}", name="read", arguments={"a": text}) for n in range(2)]
        del calls[random.randint(0, 2) :]
        messages = [user_message(text), AssistantMessage(content=(Text(text=text), *calls))]
        for message in messages + [result_of(call, text) for call in calls]:
            transcript.add(MessageEntry(run_id=str(turn), message=message))
        if random.random() < 0.2:
            kept = random.choice(transcript.live).seq
            summary = SummaryEntry(summary=text, first_kept=kept, tokens_before=1, timestamp=1)
            transcript.add(random.choice([summary, ImagesDroppedEntry()]))
    await transcript.flush()
    return transcript


def mangled(data, random):
    for _ in range(random.randint(1, 4)):
        at = random.randrange(len(data))
        data = data[:at] + random.choice(JUNK) + data[at + random.choice([0, 1, 3, 200]) :]
    return data[: random.choice([None, random.randrange(len(data))])]


def assert_each_call_has_one_result(messages):
    waiting = []
    for message in messages:
        if isinstance(message, ToolResult):
            waiting.remove(message.tool_call_id)
        else:
            assert not waiting
            waiting = [call.id for call in getattr(message, "tool_calls", ())]
    assert not waiting


@pytest.mark.parametrize("seed", range(5))
async def test_sound_lines_are_kept_and_the_next_is_not_lost(tmp_path, seed):
    random, path = Random(seed), tmp_path / "a.jsonl"
    whole = await written(path, random)
    assert Transcript.load(path, HEADER, asyncio.to_thread).view.messages == whole.view.messages
    data, said = path.read_bytes(), read_latest(path, 1000, lambda _: True)
    lines = data.split(b"\n")

    for _ in range(40):
        path.write_bytes(damaged := mangled(data, random))
        sound = [each for each in said if lines[each.seq] in damaged.split(b"\n")]
        transcript = Transcript.load(path, HEADER, asyncio.to_thread)
        transcript.add(MessageEntry(run_id="next", message=(last := user_message("next"))))
        await transcript.flush()

        found = read_latest(path, 1000, lambda _: True)
        assert [each for each in found if each in sound] == sound and found[-1].message == last
        messages = Transcript.load(path, HEADER, asyncio.to_thread).view.messages
        assert messages == transcript.view.messages and messages[-1] == last
        assert_each_call_has_one_result(messages)
        assert path.read_bytes().startswith(damaged)


@pytest.mark.parametrize("cut", [1, 9])
async def test_the_next_line_is_not_lost_to_an_edit_while_the_session_is_open(tmp_path, cut):
    transcript = Transcript(path := tmp_path / "a.jsonl", HEADER)
    for text in ("one", "two"):
        transcript.add(MessageEntry(run_id=text, message=user_message(text)))
        await transcript.flush()
    path.write_bytes(path.read_bytes()[:-cut])  # Many editors save without a last line end.

    transcript.add(MessageEntry(run_id="three", message=user_message("three")))
    await transcript.flush()

    found = [each.run_id for each in read_latest(path, 10, lambda _: True)]
    assert found == (["one", "two", "three"] if cut == 1 else ["one", "three"])


async def test_a_flush_that_waited_its_turn_does_not_bring_a_deleted_file_back(tmp_path):
    waiting = []

    async def later(work):
        waiting.append(work)

    transcript = Transcript(path := tmp_path / "a.jsonl", HEADER, later)
    transcript.add(MessageEntry(run_id="one", message=user_message("one")))
    await asyncio.gather(transcript.flush(), transcript.flush())
    first, second = waiting
    first()
    path.unlink()
    second()

    assert not path.exists()
