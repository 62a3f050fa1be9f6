"""The `model` fixture fails a test whose request the real service would refuse."""

import json
import random
import re

import pytest

from openclaw import AssistantMessage, Image, Text, Thinking, ToolCall, ToolResult, UserMessage
from openclaw_testkit import Answer, picture

APIS = ["openai-completions", "openai-responses", "anthropic-messages", "ollama"]
PICTURE = Image(data=picture(), mime_type="image/png")


def user(*content):
    return UserMessage(content=[Text(text=c) if isinstance(c, str) else c for c in content])


def result(call, *content):
    return ToolResult(content=user(*content).content, tool_call_id=call.id, tool_name=call.name)


def serialised(request):
    messages = json.dumps(request.body.get("messages") or request.body["input"])
    return re.sub(r', "cache_control": \{[^}]*\}', "", messages)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("api", APIS[:1])
async def test_a_history_moves_between_providers_and_its_prefix_stays(chat, model, seed):
    rng, history, previous = random.Random(seed), [user("hello")], {}
    for turn in range(20):
        ids = rng.choices(["call_0", "a|b:c.d", "x" * 99, "", "é", f"t{turn}"], k=rng.randint(0, 3))
        calls = [(rng.choice(["read", "no such.tool"]), {"n": turn}) for _ in ids]
        text, thinking = rng.choice(["", " ", "said"]), rng.choice(["", f"thought {turn}"])
        model.add(Answer(text, calls, thinking=thinking, call_ids=ids))
        api = rng.choice(APIS)
        reply = await chat.through(api)(*history, id="claude" if seed % 2 else "test")
        request = model.requests[-1]
        assert serialised(request).startswith(previous.get(api, "[]")[:-1])
        previous[api] = serialised(request)

        said = [each for each in history if each.role == "assistant"]
        thoughts = {
            b.thinking for m in said if m.api == api for b in m.content if b.type == "thinking"
        }
        assert {each.thinking for each in request.messages} <= {"", *thoughts}
        sent = [call for each in request.messages for call in each.calls]
        assert [c.arguments for c in sent] == [c.arguments for m in said for c in m.tool_calls]
        assert [m.call_id for m in request.messages if m.role == "tool"] == [c.id for c in sent]

        history.append(reply)
        for call in reply.tool_calls:
            history.append(result(call, *rng.choice([["out"], [""], [PICTURE], ["see", PICTURE]])))
        history += [user(f"more {turn}")] * rng.randint(0 if calls else 1, 2)


async def test_thinking_goes_back_only_to_the_provider_that_wrote_it(chat, model):
    model.add(Answer("said", thinking="private"))
    stored = (await chat()).model_dump_json()
    history = [user("hi"), AssistantMessage.model_validate_json(stored), user("go on")]
    await chat(*history)
    assert model.requests[-1].messages[1].thinking == "private"
    await chat(*history, provider="elsewhere")
    assert b"private" not in model.requests[-1].raw


async def test_results_follow_calls_that_share_an_id(chat, model):
    calls = [ToolCall(id="same", name="read", arguments={"n": n}) for n in range(2)]
    said = AssistantMessage(content=calls)
    await chat(user("hi"), said, result(calls[0], "zero"), result(calls[1], "one"))
    _, assistant, *results = model.requests[0].messages
    by_id = {each.call_id: each.text for each in results}
    assert [by_id[call.id] for call in assistant.calls] == ["zero", "one"]


@pytest.fixture
def pictures():
    calls = [ToolCall(id=name, name="read") for name in "ab"]
    said = AssistantMessage(content=calls)
    return [user("look", PICTURE), said, result(calls[0], PICTURE), result(calls[1], "text")]


async def test_images_of_users_and_tools_are_sent(chat, model, pictures):
    await chat(*pictures)
    first, *rest = model.requests[0].messages
    assert (first.text, first.images) == ("look", [PICTURE.data])
    assert [image for each in rest for image in each.images] == [PICTURE.data]


async def test_a_model_without_sight_is_told_of_each_image(chat, model, pictures):
    await chat(*pictures, images=False)
    assert PICTURE.data.encode() not in model.requests[0].raw
    assert model.requests[0].raw.count(b"cannot see images") == 2


async def test_an_image_that_would_always_be_refused_is_left_out(chat, model):
    huge = PICTURE.replace(data="A" * 21 * 2**20)
    await chat(user(PICTURE.replace(mime_type="image/heic"), huge))
    assert "cannot read image/heic" in model.requests[0].last
    assert "too large" in model.requests[0].last


async def test_a_reply_of_thinking_alone_is_left_out(chat, model):
    await chat(user("a"), AssistantMessage(content=[Thinking(thinking="hm")]), user("b"))
    assert [each.text for each in model.requests[0].messages] == ["a", "b"]


async def test_a_lone_surrogate_in_the_history_is_replaced(chat, model):
    await chat(user("file\udcff.txt"))
    assert model.requests[0].last == "file\ufffd.txt"
