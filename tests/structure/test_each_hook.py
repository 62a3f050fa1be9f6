"""Each hook is documented, is fired by the product, and does what its kind says."""

import inspect
import re

import pytest

from openclaw import Block, Reply, Text, hookspecs, tool
from openclaw_testkit import Answer, eventually, plugin

KINDS = {name: spec.kind for name, spec in vars(hookspecs).items() if hasattr(spec, "kind")}
MARK = "from the hook"

# What a plugin answers in each hook that has a say, given the hook's first argument after `host`.
ANSWERS = {
    "before_message_read": lambda message: message.replace(text=MARK),
    "before_model_resolve": lambda run: "scripted/from-the-hook",
    "before_prompt_build": lambda prompt: prompt.replace(system=MARK),
    "before_agent_reply": lambda run: Reply(MARK),
    "before_model_call": lambda use: Block(MARK),
    "before_tool_call": lambda call: Block(MARK),
    "after_tool_call": lambda result: result.replace(content=(Text(text=MARK),)),
    "before_compaction": lambda plan: plan.replace(instructions=MARK),
    "after_compaction": lambda compaction: compaction.replace(summary=MARK),
    "message_sending": lambda message: Block(MARK),
}


def of_kind(*kinds):
    return [name for name, kind in KINDS.items() if kind in kinds]


def implementation(hook, calls, answer=lambda *_: None):
    """A plugin that takes all of the hook's arguments, and adds them to `calls`."""

    async def function(**arguments):
        calls.append(arguments)
        return answer(*[value for name, value in arguments.items() if name != "host"][:1])

    function.__signature__ = inspect.signature(getattr(hookspecs, hook))
    return plugin(**{hook: function})


@pytest.fixture
def converse(claw, model):
    """Take a host through all that fires a hook. Return what the model and the client saw."""

    async def converse(**plugins):
        seen = []

        @tool
        def ping() -> str:
            """Answer."""
            seen.append("the tool ran")
            return "pong"

        host = await claw.start(
            model.config,
            {"agents": {"defaults": {"compaction": {"keepRecentTokens": 1}}}},
            plugins={"ping": plugin(register_tools=lambda: [ping]), **plugins},
        )
        model.add(Answer(calls=[("ping", {})]), "Pinged.")
        client = await claw.connect()
        for text in ("one", "two", "/compact", "three", "/new"):
            seen.append(await client.final(await client.send(text)))
        claw.configure({"agents": {"defaults": {"maxConcurrent": 3}}})
        await host.refresh_config()
        await eventually(lambda: "config_changed" in claw.hooks.names)
        assert not host.plugins.failures
        await claw.aclose()
        return f"{seen} {[request.body for request in model.requests]}"

    return converse


@pytest.mark.parametrize("hook", KINDS)
def test_a_hook_says_when_it_fires_how_answers_merge_and_what_a_failure_does(hook):
    about = getattr(hookspecs, hook).__doc__
    assert re.fullmatch(r"\S.+Fires: .+Merge: .+Failure: .+", about, re.DOTALL)


@pytest.mark.parametrize("hook", of_kind("register"))
async def test_a_register_hook_has_its_answer_taken_and_checked(claw, hook):
    calls = []
    plugins = {"idle": implementation(hook, calls), "bad": implementation(hook, [], lambda: [1])}

    host = await claw.start(plugins=plugins)

    assert calls and all(each.get("host", host) is host for each in calls)
    assert list(host.plugins.failures) == ["bad"]


@pytest.mark.parametrize("hook", of_kind("observe"))
async def test_every_observer_is_called_and_its_answer_is_ignored(converse, hook):
    first, second = [], []

    seen = await converse(
        a=implementation(hook, first, lambda *_: Block(MARK)), b=implementation(hook, second)
    )

    assert first and first == second
    assert "Pinged." in seen and MARK not in seen


@pytest.mark.parametrize("hook", of_kind("first"))
async def test_the_first_answer_is_used_and_no_later_plugin_is_asked(converse, hook):
    earlier, later = [], []

    seen = await converse(
        a=implementation(hook, earlier),
        b=implementation(hook, [], ANSWERS[hook]),
        c=implementation(hook, later),
    )

    assert earlier and not later
    assert MARK in seen.replace("-", " ")


@pytest.mark.parametrize("hook", of_kind("chain"))
async def test_a_change_reaches_the_next_plugin_and_then_the_model(converse, hook):
    earlier, later = [], []

    seen = await converse(
        a=implementation(hook, earlier, ANSWERS[hook]), b=implementation(hook, later)
    )

    assert MARK not in str(earlier[0]) and MARK in str(later[0])
    assert MARK in seen


@pytest.mark.parametrize("hook", of_kind("guard"))
async def test_a_block_stops_the_action_and_no_later_guard_is_asked(converse, hook):
    earlier, later = [], []
    action = {
        "before_model_call": "'messages'",
        "before_tool_call": "the tool ran",
        "message_sending": "'text': 'Pinged.'",
    }[hook]

    seen = await converse(
        a=implementation(hook, earlier, ANSWERS[hook]), b=implementation(hook, later)
    )

    assert earlier and not later
    assert action not in seen


async def test_every_action_happens_with_no_guard(converse):
    seen = await converse()

    assert "'messages'" in seen and "the tool ran" in seen and "'text': 'Pinged.'" in seen
