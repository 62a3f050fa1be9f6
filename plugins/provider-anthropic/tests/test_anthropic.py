import json

import pytest

from openclaw import (
    AssistantMessage,
    Endpoint,
    ModelError,
    ModelInfo,
    ModelRequest,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
    Usage,
    UserMessage,
)
from openclaw_testkit import Answer, Failure, Raw

HI = UserMessage(content=[Text(text="hi")])
CALL = ToolCall(id="a", name="read")
RESULT = ToolResult(content=[Text(text="no")], tool_call_id="a", tool_name="read", is_error=True)
SHOWN = {"type": "adaptive", "display": "summarized"}


@pytest.fixture
async def ask(claw, model):
    host = await claw.start({"plugins": {"allow": ["provider-anthropic"]}})
    provider = host.registry.providers["anthropic-messages"]

    async def ask(*messages, id="claude-haiku-4-5", thinking="off", endpoint=None, **fields):
        request = ModelRequest("Be brief.", [HI, *messages], thinking=thinking)
        info = ModelInfo(id, "anthropic", **fields)
        stream = provider.stream(endpoint or Endpoint(model.url), info, request)
        return [item async for item in stream][-1]

    return ask


def events(*each):
    return Raw([f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in each])


def start(index, **block):
    return {"type": "content_block_start", "index": index, "content_block": block}


def end(reason, **usage):
    return {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}


@pytest.mark.parametrize(
    ("name", "level", "thinking", "effort"),
    [
        ("claude-haiku-4-5", "off", None, None),
        ("claude-haiku-4-5", "minimal", {"type": "enabled", "budget_tokens": 1024}, None),
        ("claude-sonnet-4-20250514", "max", {"type": "enabled", "budget_tokens": 24000}, None),
        ("claude-3-5-haiku-latest", "high", None, None),
        ("local", "high", None, None),
        ("claude-opus-4-6", "off", None, None),
        ("claude-opus-4-6", "xhigh", {"type": "adaptive"}, "max"),
        ("anthropic/claude-opus-4.7", "xhigh", SHOWN, "xhigh"),
        ("claude-sonnet-5", "adaptive", SHOWN, None),
        ("claude-sonnet-5", "off", {"type": "disabled"}, None),
        ("claude-fable-5", "off", SHOWN, "low"),
        ("claude-opus-5-5", "off", SHOWN, "low"),
    ],
)
async def test_each_generation_is_asked_to_think_in_its_way(
    ask, model, name, level, thinking, effort
):
    await ask(id=name, thinking=level, params={"temperature": 0})
    body = model.requests[0].body
    assert (body.get("thinking"), body.get("output_config", {}).get("effort")) == (thinking, effort)
    assert ("temperature" in body) == (thinking in (None, {"type": "disabled"}))


@pytest.mark.parametrize(("limit", "budget"), [(4000, 3000), (1000, None)])
async def test_a_budget_leaves_room_for_the_answer(ask, model, limit, budget):
    await ask(thinking="high", max_tokens=limit)
    body = model.requests[0].body
    assert (body["max_tokens"], body.get("thinking", {}).get("budget_tokens")) == (limit, budget)


async def test_a_budget_waits_for_the_end_of_a_turn_begun_without_one(ask, model):
    foreign = AssistantMessage(content=[Thinking(thinking="hm"), CALL], api="ollama")
    model.add(Answer(thinking="signed", calls=[("read", {})], call_ids=["a"]))
    own = await ask(thinking="low")
    done = await ask(foreign, RESULT, thinking="low")
    await ask(foreign, RESULT, HI, thinking="low")
    await ask(foreign, RESULT, done, HI, thinking="low")
    await ask(own, RESULT, foreign, RESULT, thinking="low")
    assert ["thinking" in each.body for each in model.requests] == [True, False, False, True, True]


async def test_redacted_thinking_goes_back_unchanged_and_in_order(ask, model):
    blocks = [
        {"type": "redacted_thinking", "data": "sealed"},
        {"type": "text", "text": "Looking."},
        {"type": "redacted_thinking", "data": "again"},
        {"type": "tool_use", "id": "a", "name": "read", "input": {"path": "x"}},
    ]
    unknown = start(9, type="something_new")
    model.add(events(*(start(n, **b) for n, b in enumerate(blocks)), unknown, end("tool_use")))
    await ask(AssistantMessage.model_validate_json((await ask()).model_dump_json()), RESULT)
    _, said, results = model.requests[1].body["messages"]
    assert said["content"] == blocks
    assert results["content"][0]["is_error"] is True


async def test_a_refused_signature_is_tried_once_more_without_thinking(ask, model):
    model.add(Answer("said", thinking="old"))
    reply = await ask()
    stale = Failure(400, "messages.1.content.0: Invalid `signature` in `thinking` block")
    model.add(stale, "recovered", stale, stale)
    assert (await ask(reply, HI)).text == "recovered"
    assert [each.messages[1].thinking for each in model.requests[1:]] == ["old", ""]
    with pytest.raises(ModelError, match="signature"):
        await ask(reply, HI)


async def test_thinking_that_a_compaction_made_stale_is_dropped_by_the_server(ask, model):
    endpoint = Endpoint(model.url, headers={"Anthropic-Beta": "mine"})
    await ask(id="claude-opus-5-5", compat={"supportsThinkingBinding": True}, endpoint=endpoint)
    request = model.requests[0]
    assert request.body["thinking"]["block_binding"] == {"prefix_mismatch_behavior": "drop_block"}
    assert request.headers["anthropic-beta"] == "mine,thinking-binding-controls-2026-08-01"


@pytest.mark.parametrize(
    ("retention", "marker"),
    [
        ("short", {"type": "ephemeral"}),
        ("long", {"type": "ephemeral", "ttl": "1h"}),
        ("none", None),
    ],
)
async def test_the_prefix_the_last_request_and_this_one_are_cached(ask, model, retention, marker):
    said = AssistantMessage(content=[CALL])
    await ask(said, RESULT, HI, said, RESULT, params={"cacheRetention": retention})
    body = model.requests[0].body
    ends = [body["system"][-1], *(each["content"][-1] for each in body["messages"])]
    expected = [marker, None, None, None, marker, None, marker]
    assert [block.get("cache_control") for block in ends] == expected
    assert "cacheRetention" not in body


async def test_usage_is_gathered_from_both_ends_of_the_stream(ask, model):
    counts = {"input_tokens": 3, "cache_read_input_tokens": 50, "cache_creation_input_tokens": 7}
    opening = {"type": "message_start", "message": {"usage": {**counts, "output_tokens": 1}}}
    model.add(events(opening, end("end_turn", output_tokens=9, input_tokens=None)))
    assert (await ask()).usage == Usage(input=3, output=9, cache_read=50, cache_write=7)


async def test_a_retired_model_names_its_successor(ask, model):
    model.add(Failure(404, "model: claude-sonnet-4-5-20250929"))
    with pytest.raises(ModelError, match="retired; use claude-sonnet-5-6"):
        await ask(id="claude-sonnet-4-5-20250929")


async def test_a_refusal_is_an_error(ask, model):
    model.add(events(end("refusal")))
    with pytest.raises(ModelError, match="gave no reason"):
        await ask()


async def test_a_server_that_does_not_stream(ask, model):
    whole = {"type": "message", "content": [{"type": "text", "text": "all"}]}
    model.add(Raw([json.dumps(whole)], "application/json"))
    assert (await ask()).text == "all"


@pytest.mark.parametrize(
    ("key", "is_bearer", "expected"),
    [
        ("key", False, ("key", None, None)),
        ("token", True, (None, "Bearer token", None)),
        ("sk-ant-oat01", False, (None, "Bearer sk-ant-oat01", "oauth-2025-04-20")),
    ],
)
async def test_how_a_credential_is_sent(ask, model, key, is_bearer, expected):
    await ask(endpoint=Endpoint(f"{model.url}/v1/", key, is_bearer))
    headers = model.requests[0].headers
    assert tuple(map(headers.get, ("x-api-key", "authorization", "anthropic-beta"))) == expected


async def test_another_vendors_model_gets_plain_strings_unless_caching_is_asked_for(ask, model):
    await ask(id="local")
    await ask(id="local", params={"cacheRetention": "short"})
    plain, cached = (each.body["messages"][0]["content"] for each in model.requests)
    assert plain == "hi"
    assert cached == [{"type": "text", "text": "hi", "cache_control": {"type": "ephemeral"}}]
