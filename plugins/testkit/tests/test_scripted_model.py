import io
import json

import aiohttp
import pytest

from openclaw_testkit import Failure, ScriptedModel, picture

OPENAI, ANTHROPIC, OLLAMA = "/v1/chat/completions", "/v1/messages", "/api/chat"
HI = {"role": "user", "content": "hi"}
MARKED = {"type": "text", "text": "x", "cache_control": {"type": "ephemeral"}}
RESULT = {"role": "tool", "tool_call_id": "a", "content": "x"}
USE = {"type": "tool_use", "id": "a", "name": "read", "input": {}}
USED = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a"}]}


def calling(arguments="{}"):
    call = {"id": "a", "function": {"name": "read", "arguments": arguments}}
    return {"role": "assistant", "tool_calls": [call]}


def saying(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def shown(path, data, declared="image/png", count=1):
    if path == OLLAMA:
        return {"role": "user", "images": [data] * count}
    source = {"type": "base64", "media_type": declared, "data": data}
    part = {"type": "image", "source": source}
    if path == OPENAI:
        part = {"type": "image_url", "image_url": {"url": f"data:{declared};base64,{data}"}}
    return {"role": "user", "content": [part] * count}


async def post(server, path, *messages, **fields):
    body = {"model": "test", "stream": True, "max_tokens": 2000, "messages": messages, **fields}
    headers = {"anthropic-version": "2023-06-01"}
    data = io.BytesIO(json.dumps(body).encode())
    async with aiohttp.request("POST", server.url + path, data=data, headers=headers) as response:
        return response.status, await response.text()


@pytest.mark.parametrize(
    ("path", "messages", "fields", "reason"),
    [
        (OPENAI, [calling(), HI], {}, "must be followed by tool messages"),
        (OPENAI, [calling(), RESULT, RESULT], {}, "must be a response"),
        (OPENAI, [calling(), RESULT, calling(), RESULT], {}, "Duplicate"),
        (OPENAI, [calling('{"path": "a'), RESULT], {}, "Failed to parse"),
        (OPENAI, [{"role": "assistant", "content": ""}], {}, "expected a string"),
        (OPENAI, [{"content": "who?"}], {}, "Invalid body"),
        (ANTHROPIC, [saying(USE), HI], {}, "without `tool_result`"),
        (ANTHROPIC, [USED], {}, "unexpected `tool_use_id`"),
        (ANTHROPIC, [saying(USE | {"id": "a|b"})], {}, "match pattern"),
        (ANTHROPIC, [saying()], {}, "non-empty content"),
        (
            ANTHROPIC,
            [saying({"type": "thinking", "thinking": "x", "signature": "y"})],
            {},
            "signature",
        ),
        (ANTHROPIC, [saying(*[MARKED] * 5)], {}, "maximum of 4"),
        (ANTHROPIC, [], {"max_tokens": None}, "max_tokens"),
        (
            ANTHROPIC,
            [],
            {"thinking": {"type": "enabled", "budget_tokens": 2000}},
            "must be greater",
        ),
        (
            ANTHROPIC,
            [saying(USE), USED],
            {"thinking": {"type": "enabled", "budget_tokens": 1024}},
            "must start with",
        ),
        (OLLAMA, [calling(), RESULT], {}, "cannot unmarshal"),
        (OLLAMA, [RESULT], {}, "without a call"),
    ],
)
async def test_a_malformed_request_is_refused_and_listed(path, messages, fields, reason):
    async with ScriptedModel() as server:
        status, text = await post(server, path, HI, *messages, **fields)
    assert (status, reason in text) == (400, True)
    assert reason in server.violations[0]


@pytest.mark.parametrize(
    ("path", "data", "declared", "count", "reason"),
    [
        (ANTHROPIC, picture(8000, 1), "image/png", 20, None),
        (ANTHROPIC, picture(2000, 1), "image/png", 100, None),
        (ANTHROPIC, picture(), "image/webp", 1, "appears to be a image/png"),
        (ANTHROPIC, picture(1, 8001), "image/png", 1, "size: 8000 pixels"),
        (ANTHROPIC, picture(2001, 1), "image/png", 21, "many-image requests: 2000 pixels"),
        (ANTHROPIC, picture(), "image/png", 101, "Too much media"),
        (ANTHROPIC, "AAAA", "image/png", 1, "Could not process image"),
        (ANTHROPIC, 6, "image/png", 1, "exceeds 5 MB"),
        (ANTHROPIC, 4, "image/png", 9, "Request exceeds"),
        (OPENAI, picture(9000, 1), "image/png", 50, None),
        (OPENAI, picture(kind="bmp"), "image/png", 1, "unsupported image"),
        (OPENAI, picture(), "text/plain", 1, "unsupported MIME type"),
        (OPENAI, picture(), "image/png", 51, "maximum number of images"),
        (OLLAMA, "AAAA", "", 1, "unknown format"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_pictures_have_their_limits(path, data, declared, count, reason):
    data = "A" * data * 2**20 if isinstance(data, int) else data
    async with ScriptedModel() as server:
        status, text = await post(server, path, shown(path, data, declared, count))
    assert status == 200 if reason is None else reason in text and server.violations


@pytest.mark.parametrize("path", [OPENAI, ANTHROPIC])
async def test_a_refusal_lasts_while_its_cause_is_in_the_context(model, path):
    model.refuses = {"café": "Not that."}
    model.add("queued")
    cause = {"role": "user", "content": "a café"}
    assert "Not that." in (await post(model, path, cause, HI))[1]
    assert "queued" in (await post(model, path, HI))[1]


async def test_queued_steps_come_before_respond(model):
    async def echo(request):
        return f"{request.last}!"

    model.respond = echo
    model.add(Failure(503))
    assert (await post(model, OPENAI, HI))[0] == 503
    assert "hi!" in (await post(model, OLLAMA, HI))[1]
    assert (await model.wait_for(2)).api == "ollama"


async def test_a_fault_in_respond_is_not_lost():
    async with ScriptedModel() as server:
        server.respond = lambda request: request.messages[9]
        await post(server, OPENAI, HI)
    assert "IndexError" in server.violations[0]


async def test_ollama_overflows_in_silence_unless_told_otherwise(model):
    model.context_window = 1
    assert (await post(model, OLLAMA, HI))[0] == 200
    assert (await post(model, OLLAMA, HI, truncate=False))[0] == 400
