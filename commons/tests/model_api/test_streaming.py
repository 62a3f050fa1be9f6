import json
import random
import re
import subprocess
import sys
from contextlib import suppress

import aiohttp
import pytest

from openclaw import ModelError, ModelInfo, TextDelta, ThinkingDelta, tool
from openclaw_provider_anthropic.reply import MessagesReader
from openclaw_provider_ollama.reply import OllamaReader
from openclaw_provider_openai.reply import ChatReader
from openclaw_provider_openai.responses_reply import ResponsesReader
from openclaw_testkit import Answer, Failure, Raw

ROUNDS = 500
READERS = (ChatReader, ResponsesReader, MessagesReader, OllamaReader)


@tool
def read(path: str) -> str:
    """Read a file."""


async def test_a_reply_streams_and_ends_whole(chat, model):
    model.add(Answer(thinking="hm", chunks=["Hé", "llo 🙂"], calls=[("read", {"path": "a"})]))
    reply = await chat(tools=[read])
    thought, *said = chat.deltas  # Pieces that arrive in one read come as one.
    assert thought == ThinkingDelta(text="hm")
    assert said in ([TextDelta(text="Héllo 🙂")], [TextDelta(text="Hé"), TextDelta(text="llo 🙂")])
    assert [block.type for block in reply.content] == ["thinking", "text", "toolCall"]
    assert (reply.text, reply.stop_reason) == ("Héllo 🙂", "toolUse")
    assert (reply.tool_calls[0].name, reply.tool_calls[0].arguments) == ("read", {"path": "a"})
    assert (reply.api, reply.provider, reply.model) == (chat.api, chat.api, "test")
    request = model.requests[0]
    assert (request.system, request.tools, request.last) == ("Be brief.", ["read"], "hi")
    assert (reply.usage.input, reply.usage.output) == (request.tokens, 7)


@pytest.mark.parametrize("calls", [[], [("write", {"path": "a.txt", "text": "x" * 50})]])
async def test_a_stream_that_breaks_is_an_error_and_the_next_works(chat, model, calls):
    model.add(Answer("half", calls, break_off=True))
    with pytest.raises(ModelError, match="broke off") as caught:
        await chat()
    assert caught.value.kind == "network"
    assert (await chat()).text == "ok"


@pytest.mark.parametrize("api", ["openai-completions", "anthropic-messages"])
@pytest.mark.parametrize(
    "arguments",
    [
        '{"path": "a',
        "[1]",
        "null",
        '{"n": NaN}',
        '{"a":1}{"a":2}',
        pytest.param("[" * 9000, id="deep"),
    ],
)
async def test_unreadable_arguments_mark_the_call(chat, model, arguments):
    model.add(Answer(calls=[("read", arguments), ("read", "")]))
    broken, empty = (await chat()).tool_calls
    assert "not valid JSON" in broken.error
    assert (broken.arguments, empty.arguments, empty.error) == ({}, {}, None)


@pytest.mark.parametrize("api", ["openai-completions", "anthropic-messages"])
@pytest.mark.parametrize("arguments", ["", '{"path": "a'])
async def test_a_call_cut_by_the_output_limit_is_marked(chat, model, arguments):
    model.add(Answer(calls=[("read", {"path": "a"}), ("read", arguments)], truncated=True))
    whole, cut = (await chat()).tool_calls
    assert whole.error is None
    assert "output limit" in cut.error


async def test_calls_of_one_reply_get_distinct_ids(chat, model):
    model.add(Answer(calls=[("a", {}), ("b", {}), ("c", {})], call_ids=["x", "x", ""]))
    calls = (await chat()).tool_calls
    assert [call.name for call in calls] == ["a", "b", "c"]
    assert len({call.id for call in calls} - {""}) == 3


async def test_surrogates_are_joined_or_replaced(chat, model):
    chunks = ["a\ud83d", "\ude00b", "\udc00c", "\ud83d"]
    model.add(Answer(chunks=chunks, thinking="\udfff", calls=[("r\ud800", {"\ud800": ["\udc00"]})]))
    reply = await chat()
    assert reply.text == "a😀b\ufffdc\ufffd"
    assert reply.tool_calls[0].arguments == {"\ufffd": ["\ufffd"]}
    assert all(item.model_dump_json() for item in (*chat.deltas, reply))
    model.add(Failure(400, "bad \ud800"))
    with pytest.raises(ModelError, match="bad \ufffd"):
        await chat()


@pytest.fixture
def recorded(chat, model):
    """The bytes that the server streams for an answer."""

    async def record(answer):
        await chat()
        sent = model.requests[-1]
        url = model.url + next(path for path, wire in model.wires.items() if wire.api == chat.api)
        model.add(answer)
        headers = {"anthropic-version": "2023-06-01"}
        async with aiohttp.request("POST", url, data=sent.raw, headers=headers) as response:
            return await response.read()

    return record


async def test_a_body_that_ends_cleanly_too_soon_is_never_a_shorter_reply(chat, model, recorded):
    body = await recorded(Answer("one two", [("read", {"path": "a" * 40})]))
    whole = body.index(b"\n", body.index(b"aaaa"))
    for cut in [0, whole, *random.Random(1).sample(range(whole), 40)]:
        model.add(Raw([body[:cut]]))
        with pytest.raises(ModelError, match="broke off"):
            await chat()


@pytest.mark.parametrize("seed", range(5))
async def test_the_reply_is_the_same_wherever_the_network_cuts(chat, model, recorded, seed):
    rng = random.Random(seed)
    words = ["a", " ", "é", "杭州", "🙂", "\n\n", "data: ", '"', "\\", "\u2028", "}{", "[DONE]"]
    text, value = ("".join(rng.choices(words, k=30)) for _ in range(2))
    body = await recorded(Answer(text, [("a", {"v": value}), ("b", {})], thinking=value))
    # Servers write UTF-8, so a cut may fall inside a character.
    for word in ("é", "杭州", "🙂"):
        body = body.replace(b" " + json.dumps(word)[1:-1].encode(), b" " + word.encode())
    kind = next(each for each in READERS if each.api == chat.api)
    for ending in (b"\n", b"\r\n"):
        for longest in (1, 7, 300):
            reader, rest = kind(ModelInfo("test")), body.replace(b"\n", ending)
            framer = reader.framer("text/event-stream")
            while not reader.ended:
                size = rng.randint(1, longest)
                for event in framer.feed(rest[:size]):
                    reader.read(event)
                rest = rest[size:]
            reply = reader.finish()
            assert (reply.content[0].thinking, reply.text) == (value, text)
            assert [call.arguments for call in reply.tool_calls] == [{"v": value}, {}]
            assert "".join(each.text for each in reader.take_deltas()) == value + text


async def test_a_mangled_stream_is_a_sound_reply_or_a_model_error(chat, model, recorded):
    rng, replies = random.Random(1), 0
    body = await recorded(Answer("one é", [("read", {"path": "a"}), ("b", {})], thinking="hm"))
    junk = [b"", b"\n", b"\n\n", b"\r", b"\0", b"\xff", b'"', b"\\", b"}", b"data:", b"[" * 5000]
    values = [b"null", b"true", b"-1", b"1e999", b"NaN", b"9" * 30, b'"x"', b"[]", b"[1]", b"{}"]
    for _ in range(ROUNDS):
        if rng.random() < 0.25:
            at = rng.randrange(len(body))
            mangled = body[:at] + rng.choice(junk) + body[at + rng.randint(0, 3) :]
        else:  # Still JSON, with another value for one key. The old one gets a key of its own.
            at = rng.choice([found.end() for found in re.finditer(rb'\w":', body)])
            mangled = body[:at] + rng.choice(values) + b',"was":' + body[at:]
        model.add(Raw([mangled]))
        with suppress(ModelError):
            reply = await chat()
            assert type(reply).model_validate_json(reply.model_dump_json()) == reply, mangled
            replies += 1
    assert 0 < replies < ROUNDS


def test_registering_the_providers_imports_no_http_library():
    modules = ", ".join(
        f"openclaw_provider_{n}.provider" for n in ("openai", "anthropic", "ollama")
    )
    code = f"import sys, {modules}; print('aiohttp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("api", ["openai-completions", "openai-responses", "anthropic-messages"])
@pytest.mark.parametrize(
    ("step", "words"),
    [
        (Answer("Well,", [("read", {})], refusal="Not that."), "Not that."),
        (Answer("Well,", refusal=""), "filter|no reason"),
        (Failure(400, "Azure's words", code="content_filter"), "Azure's words"),
        (Failure(403, 'The model requires moderation. Your input was flagged for "x"'), "flagged"),
        (Failure(400, "Content Exists Risk"), "Risk"),
    ],
)
async def test_a_refusal_comes_with_the_services_words(chat, model, step, words):
    model.add(step)
    with pytest.raises(ModelError, match=words) as caught:
        await chat()
    assert caught.value.kind == "refusal"
