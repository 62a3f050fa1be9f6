"""The habits of particular servers."""

import json
import re
from typing import Literal

import pytest

from openclaw import (
    AssistantMessage,
    Endpoint,
    ModelError,
    ModelInfo,
    Prices,
    Text,
    ToolCall,
    ToolResult,
    Usage,
    UserMessage,
    tool,
)
from openclaw_commons.model_api.schemas import plain_schema
from openclaw_provider_openai.compat import OpenAICompat
from openclaw_provider_openai.listing import chat_models
from openclaw_provider_openai.schemas import for_gemini
from openclaw_testkit import Answer, Failure, Raw

MORE = UserMessage(content=[Text(text="more")])


@tool
def read(path: str, mode: Literal["text"] = "text") -> str:
    """Read a file."""


def deltas(*each, finish="stop", **last):
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in each]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], **last})
    return Raw([*(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks), "data: [DONE]\n\n"])


def fragment(arguments, name=None, **fields):
    function = {"name": name, "arguments": arguments}
    return {"tool_calls": [{"index": 0, "function": function, **fields}]}


def answered(reply):
    """The reply as it is read back from a transcript, and a result for each of its calls."""
    results = (
        ToolResult(content=[Text(text="done")], tool_call_id=call.id, tool_name=call.name)
        for call in reply.tool_calls
    )
    return [AssistantMessage.model_validate_json(reply.model_dump_json()), *results]


FOREIGN = answered(AssistantMessage(content=[ToolCall(id=f"toolu_{n}", name="read") for n in "12"]))
THREE = [{"n": 0}, {"n": 1}, {"n": 2}]
LONG = {"text": "}{" * 20}


@pytest.mark.parametrize(
    ("fragments", "expected"),
    [
        pytest.param(
            [fragment(json.dumps(a), "read", id=f"c{a['n']}") for a in THREE], THREE, id="one index"
        ),
        pytest.param([fragment(json.dumps(a), "read") for a in THREE], THREE, id="no ids"),
        pytest.param(
            [fragment(a, "read", index=None) for a in THREE], THREE, id="objects, no index"
        ),
        pytest.param(
            [fragment("", "read", id="c"), *map(fragment, json.dumps(LONG))],
            [LONG],
            id="many chunks",
        ),
        pytest.param(
            [fragment(c, "read", id="c") for c in json.dumps(LONG)], [LONG], id="repeated name"
        ),
        pytest.param(
            [fragment('{"n"', "read", id="a"), fragment(":0}", id="b")], THREE[:1], id="changing id"
        ),
        *(
            pytest.param(
                [
                    fragment('{"n"', "read", id="a"),
                    fragment('{"n"', "read", id="b", index=index),
                    fragment(":0}", id="a"),
                    fragment(":1}", id="b", index=index),
                ],
                THREE[:2],
                id=f"interleaved {index}",
            )
            for index in (0, 1)
        ),
    ],
)
async def test_fragments_become_the_right_calls(ask, model, fragments, expected):
    model.add(deltas(*fragments))
    reply = await ask()
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [
        ("read", a) for a in expected
    ]
    assert reply.stop_reason == "toolUse"


async def test_deepseek_gets_reasoning_on_every_assistant_message(ask, model):
    model.add(Answer(thinking="Let me look.", calls=[("read", {"path": "a"})]))
    reply = await ask(preset="deepseek")
    await ask(*FOREIGN, *answered(reply), preset="deepseek", thinking="high")
    said = [each for each in model.requests[1].body["messages"] if each["role"] == "assistant"]
    assert [each["reasoning_content"] for each in said] == ["", "Let me look."]


async def test_gemini_gets_its_signature_back_and_a_stand_in_for_other_calls(ask, model):
    signed = {"google": {"thought_signature": "c2ln+/=="}}
    model.add(
        deltas(fragment("{}", "read", id="a", extra_content=signed), fragment("{}", "read", id="b"))
    )
    history = [*FOREIGN, *answered(await ask(preset="gemini"))]
    await ask(*history, preset="gemini")
    calls = [c for each in model.requests[1].body["messages"] for c in each.get("tool_calls", ())]
    stand_in = {"google": {"thought_signature": "skip_thought_signature_validator"}}
    assert [call.get("extra_content") for call in calls] == [stand_in, None, signed, None]
    await ask(*history, preset="mistral")
    assert b"extra_content" not in model.requests[2].raw


async def test_gemini_gets_only_the_schema_keywords_that_it_knows(ask, model):
    await ask(preset="gemini", tools=[read, tool(name="now")(lambda: "")])
    first, second = (each["function"] for each in model.requests[0].body["tools"])
    assert first["parameters"]["properties"]["mode"] == {
        "type": "string",
        "enum": ["text"],
        "default": "text",
    }
    assert "parameters" not in second


def test_a_schema_from_elsewhere_is_loosened_for_gemini():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}
    properties = {
        "const": {"type": ["integer", "null"], "enum": [1, 2], "exclusiveMinimum": 0},
        "list": {"type": "array"},
        "maybe": {"oneOf": [{"type": "string", "format": "uri"}, {"type": "null"}]},
        "tree": {"$ref": "#/$defs/node"},
    }
    schema = {"$schema": "x", "$defs": {"node": node}, "additionalProperties": False}
    schema |= {"type": "object", "properties": properties, "required": ["list", "gone"]}
    assert for_gemini(plain_schema(schema)) == {
        "type": "object",
        "required": ["list"],
        "properties": {
            "const": {"type": "integer"},
            "list": {"type": "array", "items": {"type": "string"}},
            "maybe": {"type": "string"},
            "tree": {"type": "object", "properties": {"next": {"type": "object"}}},
        },
    }


@pytest.mark.parametrize(
    ("name", "effort"),
    [("gemini-4-carbon", "high"), ("gemini-flash-latest", "high"), ("gemma-4", None)],
)
async def test_a_gemini_outside_the_preset_thinks_too(ask, model, name, effort):
    await ask(preset="gemini", id=name, thinking="high")
    assert model.requests[0].body.get("reasoning_effort") == effort


async def test_mistral_large_is_never_told_not_to_reason(claw, model):
    moved = {"mistral": {"baseUrl": f"{model.url}/v1"}}
    await claw.start({"models": {"providers": moved}})
    await (await claw.connect()).ask("hi")
    [request] = model.requests
    assert (request.model, request.body["reasoning_effort"]) == ("mistral-large-latest", "low")


async def test_only_a_model_that_is_gone_names_a_successor(ask, model):
    gone, other = Failure(404, "This model is no longer available."), Failure(400, "Bad tool.")
    for failure, name, is_named in (
        (gone, "gemini-2.5-flash", True),
        (other, "gemini-2.5-flash", False),
        (gone, "gemini-typo", False),
    ):
        model.add(failure)
        with pytest.raises(ModelError, match=failure.message) as caught:
            await ask(preset="gemini", id=name)
        assert ("use gemini-3.8-flash" in str(caught.value)) == is_named


async def test_openrouter_gets_its_reasoning_details_back_whole(ask, model):
    text = {"type": "reasoning.text", "index": 0, "format": "anthropic-claude-v1"}
    sealed = {"type": "reasoning.encrypted", "index": 1, "data": "abc"}
    model.add(
        deltas(
            {"reasoning": "Let me ", "reasoning_details": [{**text, "text": "Let me "}]},
            {
                "reasoning": "see.",
                "reasoning_details": [{**text, "text": "see.", "signature": None}],
            },
            {"reasoning_details": [{**text, "signature": "sig"}, sealed]},
            fragment("{}", "read", id="a"),
        )
    )
    reply = await ask(preset="openrouter", id="anthropic/claude")
    assert reply.content[0].thinking == "Let me see."
    assert model.requests[0].body["cache_control"] == {"type": "ephemeral"}
    await ask(*answered(reply), preset="openrouter", id="anthropic/claude")
    details = model.requests[1].body["messages"][1]["reasoning_details"]
    assert details == [{**text, "text": "Let me see.", "signature": "sig"}, sealed]
    await ask(*answered(reply), preset="openrouter", id="google/gemini")
    assert not re.search(b"reasoning|cache_control", model.requests[2].raw)


async def test_mistral_gets_its_ids_its_role_order_and_no_unknown_field(ask, model):
    await ask(*FOREIGN, MORE, preset="mistral", max_tokens=99, tools=[read], thinking="high")
    request = model.requests[0]
    assert request.body.keys() == {"model", "stream", "max_tokens", "tools", "messages"}
    roles = [each.role for each in request.messages]
    assert roles == ["user", "assistant", "tool", "tool", "assistant", "user"]
    assert all(re.fullmatch("[a-zA-Z0-9]{9}", call.id) for call in request.messages[1].calls)


async def test_mistrals_thinking_comes_and_goes_as_content(ask, model):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}
    model.add(deltas({"content": [thought]}, {"content": "Yes."}))
    reply = await ask(preset="mistral")
    assert (reply.content[0].thinking, reply.text) == ("hm", "Yes.")
    await ask(reply, MORE, preset="mistral")
    assert model.requests[1].body["messages"][1]["content"] == [
        thought,
        {"type": "text", "text": "Yes."},
    ]


async def test_roles_alternate_for_a_template_that_insists(ask, model):
    said = AssistantMessage(content=[Text(text="so")])
    await ask(MORE, said, said, MORE, compat={"requiresAlternatingRoles": True})
    assert [each.role for each in model.requests[0].messages] == ["user", "assistant"] * 3 + [
        "user"
    ]


@pytest.mark.parametrize(
    ("options", "level", "fields"),
    [
        ({}, "high", {}),
        ({"reasoning": True}, "off", {}),
        ({"reasoning": True}, "adaptive", {}),
        ({"reasoning": True}, "minimal", {"reasoning_effort": "low"}),
        ({"reasoning": True}, "max", {"reasoning_effort": "high"}),
        ({"reasoning": True, "preset": "mistral"}, "off", {"reasoning_effort": "none"}),
        ({"reasoning": True, "preset": "mistral"}, "low", {"reasoning_effort": "high"}),
        ({"reasoning": True, "preset": "gemini"}, "off", {"reasoning_effort": "low"}),
        ({"preset": "deepseek"}, "off", {"thinking": {"type": "disabled"}}),
        (
            {"preset": "deepseek"},
            "xhigh",
            {"thinking": {"type": "enabled"}, "reasoning_effort": "max"},
        ),
        ({"preset": "openrouter"}, "off", {}),
        ({"preset": "openrouter"}, "low", {"reasoning": {"effort": "low"}}),
        ({"preset": "openrouter"}, "adaptive", {"reasoning": {"enabled": True}}),
        (
            {"compat": {"thinkingFormat": "qwen-chat-template"}},
            "off",
            {"chat_template_kwargs": {"enable_thinking": False}},
        ),
        ({"reasoning": True, "id": "gpt-5.2"}, "high", {"reasoning_effort": "high"}),
        ({"reasoning": True, "id": "gpt-6-sol"}, "high", {"reasoning_effort": "none"}),
        ({"id": "gpt-5.6-terra"}, "off", {"reasoning_effort": "none"}),
        ({"id": "gpt-4o"}, "off", {}),
        ({"preset": "openai", "max_tokens": 9}, "off", {"max_completion_tokens": 9}),
    ],
)
async def test_the_fields_for_a_thinking_level(ask, model, options, level, fields):
    await ask(thinking=level, tools=[read], **options)
    usual = ("model", "stream", "stream_options", "messages", "tools")
    assert {k: v for k, v in model.requests[0].body.items() if k not in usual} == fields


async def test_params_add_merge_and_remove_fields(ask, model):
    params = {"temperature": 0, "stream_options": {"x": 1}, "max_tokens": None}
    await ask(params=params, max_tokens=5, tools=[read], compat={"supportsTools": False})
    body = model.requests[0].body
    assert (body["temperature"], body["stream_options"]) == (0, {"include_usage": True, "x": 1})
    assert not body.keys() & {"max_tokens", "tools"}


async def test_a_wrong_compat_value_is_named(ask):
    with pytest.raises(ModelError, match=r"compat\.maxTokensField"):
        await ask(compat={"maxTokensField": "tokens"})


def test_a_well_known_address_brings_its_habits_under_any_name():
    model = ModelInfo("x", "mine")
    assert OpenAICompat.of(Endpoint("https://api.mistral.ai/v1"), model).requires_mistral_tool_ids
    assert OpenAICompat.of(Endpoint("https://api.deepseek.com.invalid"), model) == OpenAICompat()


@pytest.mark.parametrize(
    ("reported", "usage"),
    [
        ({"prompt_cache_hit_tokens": 60}, Usage(input=40, output=5, cache_read=60)),
        ({"total_tokens": 130, "prompt_tokens_details": None}, Usage(input=100, output=30)),
        (
            {"prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30}},
            Usage(input=10, output=5, cache_read=60, cache_write=30),
        ),
    ],
)
async def test_each_servers_usage(ask, model, reported, usage):
    model.add(deltas(usage={"prompt_tokens": 100, "completion_tokens": 5, **reported}))
    assert (await ask()).usage == usage


@pytest.mark.parametrize(
    ("finish", "kind"), [("error", "overloaded"), ("content_filter", "refusal")]
)
async def test_a_reply_that_the_server_cut_is_an_error(ask, model, finish, kind):
    model.add(deltas({"content": "half"}, finish=finish))
    with pytest.raises(ModelError, match=finish) as caught:
        await ask()
    assert caught.value.kind == kind


async def test_a_server_that_does_not_stream(ask, model):
    whole = {"choices": [{"message": {"content": "all"}, "finish_reason": "stop"}]}
    model.add(Raw([json.dumps(whole, indent=2)], "application/json"))
    assert (await ask()).text == "all"


def test_listings_keep_chat_models_and_what_is_said_of_them():
    pricing = {"prompt": "0.000002", "completion": "0.00001", "input_cache_read": "0.0000002"}
    text_only = {"input_modalities": ["text"]}
    entries = [
        {"id": "text-embedding-3-small"},
        {"id": "mistral-ocr", "capabilities": {"completion_chat": False}},
        {"id": "models/gemini", "pricing": {"prompt": "-1", "completion": "-1"}},
        {"id": "a/b", "context_length": 9, "pricing": pricing, "architecture": text_only},
    ]
    assert chat_models({"data": entries}) == [
        ModelInfo("gemini"),
        ModelInfo("a/b", context_window=9, images=False, prices=Prices(2, 10, 0.2, 2)),
    ]


async def test_every_presets_compat_keys_are_known(provider):
    known = OpenAICompat().to_json().keys() | {"toolSchemaProfile", "supportedReasoningEfforts"}
    for preset in provider.presets:
        assert {key for each in (preset, *preset.models) for key in each.compat} <= known
