"""Tool calls that a model writes as text, or under a name that is not quite right."""

import json
import random

import pytest

from openclaw import AssistantMessage, Block, Text, tool
from openclaw_agent.gate.calls import meant_tool
from openclaw_agent.replies.repair import repaired
from openclaw_testkit import Answer, plugin


@tool
def repeat(word: str, times: int) -> str:
    """Repeat a word."""
    return word * times


ARGUMENTS = '{"word": "7", "times": 2}'
JSON = f'{{"name": "repeat", "arguments": {ARGUMENTS}}}'
QWEN = "<function=repeat>\n<parameter=word>\n7\n</parameter>\n<parameter=times>\n2\n</parameter>\n"
FORMATS = [
    f"<tool_call>\n{JSON}\n</tool_call>",
    f"<tool_call>\n{JSON}",
    f"<tool_call>\n```json\n{JSON}\n```\n</tool_call>",
    f"<tool_call>\n{QWEN}</function>\n</tool_call>",
    f"{QWEN}</function>\n</tool_call>",
    "<tool_call>repeat\n<arg_key>word</arg_key>\n<arg_value>7</arg_value>\n"
    "<arg_key>times</arg_key>\n<arg_value>2</arg_value>\n</tool_call>",
    '<minimax:tool_call><invoke name="repeat"><parameter name="word">7</parameter>'
    '<parameter name="times">2</parameter></invoke></minimax:tool_call>',
    f"<function=repeat>{ARGUMENTS}</function>",
    f'<|python_tag|>{{"name": "repeat", "parameters": {ARGUMENTS}}}<|eom_id|>',
    f"[TOOL_CALLS] [{JSON}]",
    f"[TOOL_CALLS]repeat[ARGS]{ARGUMENTS}",
    f"[TOOL_REQUEST]{JSON}[END_TOOL_REQUEST]",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>repeat\n"
    f"```json\n{ARGUMENTS}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    f"<|tool_call_begin|>functions.repeat:0<|tool_call_argument_begin|>{ARGUMENTS}<|tool_call_end|>",
    f"<|channel|>commentary to=functions.repeat <|constrain|>json<|message|>{ARGUMENTS}<|call|>",
    '<|tool_call>call:repeat{word:<|"|>7<|"|>,times:2}<tool_call|>',
    '<|tool_call_start|>[repeat(word="7", times=2)]<|tool_call_end|>',
    JSON,
]


def calls_in(text):
    message = repaired(AssistantMessage(content=(Text(text=text),)), [repeat], ())
    return [call.error or (call.name, call.arguments) for call in message.tool_calls]


@pytest.mark.parametrize("text", FORMATS)
def test_each_format_is_read_but_not_inside_code(text):
    assert calls_in(text) == [("repeat", {"word": "7", "times": 2})]
    assert calls_in(f"````\n{text}\n````") == []
    assert calls_in(f"<think>Perhaps {text}</think>No.") == []


def test_an_argument_may_hold_markup():
    arguments = {"word": "</tool_call> <think>`", "times": 1}
    text = json.dumps({"name": "repeat", "arguments": arguments})
    assert calls_in(f"<tool_call>{text}</tool_call>") == calls_in(text) == [("repeat", arguments)]


def test_a_damaged_call_raises_nothing_and_one_that_breaks_off_loses_no_argument():
    rng = random.Random(0)
    for text in FORMATS:
        for end in range(len(text)):
            for call in calls_in(text[:end]):
                assert isinstance(call, str) or call[1] == {"word": "7", "times": 2}, text[:end]
            calls_in(text[:end] + rng.choice(['"', "[", "{", "\0", "("]) + text[end + 3 :])


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *((each, "web_search") for each in ("WebSearch", "web-search ", "functions.web_search:0")),
        *((each, "web_search") for each in ("web_serach", "web_seach", "web_search<|channel|>x")),
        ("read_file", "read"),
        ("list_issues", "github__list_issues"),
        *((each, each) for each in ("search", "get_mode", "reset_mode", "nodez", "bash", "Reads")),
    ],
)
def test_a_slip_is_corrected_only_if_it_can_mean_one_tool(written, meant):
    offered = ["read", "web_search", "wiki__search", "github__list_issues", "set_mode"]
    offered += ["node", "nodes"]
    assert meant_tool(written, offered, [*offered, "exec", "reads"]) == meant


@pytest.fixture
def repeating():
    return plugin(register_tools=lambda: [repeat])


@pytest.mark.parametrize("text", [f"One moment.\n{FORMATS[0]}", JSON])
async def test_the_call_runs_and_no_markup_is_shown(start, model, repeating, text):
    client = await start(repeating=repeating)
    model.add(Answer(chunks=list(text)), "Done.")

    assert await client.ask("go") in ("One moment.\n\nDone.", "Done.")

    assert model.requests[-1].last == "77"
    history = await client.call("chat.history", sessionKey="main")
    for seen in (json.dumps([client.events, history]), model.requests[-1].messages[-2].text):
        assert "<tool" not in seen and '{\\"name' not in seen and '{"name": "repeat' not in seen


async def test_a_call_that_cannot_be_read_is_asked_for_again(start, model):
    client = await start()
    model.add("<tool_call>{read SOUL.md}</tool_call>", "Sorry.")

    assert await client.ask("go") == "Sorry."
    assert "Make the call again" in model.requests[-1].last


async def test_guards_see_the_call_that_was_meant(start, model, repeating):
    def guard(call):
        return Block(reason="not today") if call.name == "repeat" else None

    client = await start(repeating=repeating, guard=plugin(before_tool_call=guard))
    slip = Answer(calls=[("Repaet", json.loads(ARGUMENTS))])
    for step in (slip, FORMATS[0]):
        model.add(step, "Blocked.")
        await client.ask("go")
        assert model.requests[-1].last == "The call was blocked: not today"


async def test_a_slip_does_not_reach_a_tool_that_is_denied(start, model, repeating):
    client = await start({"tools": {"deny": ["repeat"]}}, repeating=repeating)
    model.add(Answer(calls=[("Repeat", json.loads(ARGUMENTS))]), "No.")
    await client.ask("go")

    assert "is not available here" in model.requests[-1].last
