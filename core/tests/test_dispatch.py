"""Order, merging and failure, for each kind of hook."""

import asyncio
import sys
import threading
from contextlib import suppress

import pytest

from openclaw import TRACES, Ask, Block, ModelUse, Outbound, Prompt, ToolCall, hookimpl
from openclaw_testkit import plugin


def appending(letter, priority=0):
    @hookimpl(priority=priority)
    async def before_prompt_build(prompt):
        return prompt.replace(system=prompt.system + letter)

    return plugin(before_prompt_build=before_prompt_build)


async def built(host):
    return (await host.hooks.chain("before_prompt_build", Prompt, prompt=Prompt(system=""))).system


async def test_order_is_the_operators_then_the_declared_then_by_name(start):
    plugins = {"c": appending("c"), "d": appending("d", 9), "b": appending("b")}
    host = await start({"entries": {"z": {"priority": 1}}}, **plugins, z=appending("z", -9))
    assert await built(host) == "zdbc"


@pytest.mark.parametrize("fault", [lambda: 1 / 0, lambda: "text", lambda: sys.exit(1)])
async def test_a_chain_keeps_the_last_good_value(start, caplog, fault):
    host = await start(a=appending("a"), b=plugin(before_prompt_build=fault), c=appending("c"))
    assert await built(host) == "ac"
    assert "plugin b failed in before_prompt_build" in caplog.text


async def test_the_first_answer_wins(start):
    async def abstain():
        return None

    answers = {"a": abstain, "b": lambda: 1 / 0, "c": lambda *, run: run, "d": lambda: "late"}
    host = await start(**{name: plugin(before_model_resolve=f) for name, f in answers.items()})
    assert await host.hooks.first("before_model_resolve", str, run="x/y") == "x/y"


async def exits():
    sys.exit(1)


async def times_out():
    raise TimeoutError


async def is_cancelled():
    raise asyncio.CancelledError


@pytest.fixture(params=["before_tool_call", "message_sending"])
def guarded(request, start, call):
    """Start a host with one guard, and return the task in which it judges."""
    subject = (
        {"call": call} if request.param == "before_tool_call" else {"message": Outbound(text="hi")}
    )

    async def guarded(guard, clock=None):
        host = await start(guard=plugin(**{request.param: guard}), clock=clock)
        kind = type(*subject.values())
        return asyncio.create_task(host.hooks.guard(request.param, kind, **subject))

    return guarded


@pytest.mark.parametrize(
    "guard",
    [lambda: 1 / 0, lambda: False, lambda: next(iter(())), exits, times_out, is_cancelled],
)
async def test_a_broken_guard_denies(guarded, guard):
    assert "guard plugin's check failed" in (await (await guarded(guard))).block.reason


@pytest.mark.parametrize("style", ["blocks", "waits", "swallows", "persists"])
async def test_a_hanging_guard_denies_at_its_deadline(guarded, clock, style):
    release = threading.Event()

    async def waits():
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            if style == "waits":
                raise
            if style == "persists":
                await asyncio.to_thread(release.wait)

    judging = await guarded(
        (lambda: release.wait() and None) if style == "blocks" else waits, clock
    )
    await clock.expire(10)
    assert "did not finish within 10 s" in (await judging).block.reason
    release.set()


async def test_cancelling_the_caller_cancels_the_hook(guarded):
    entered, left = asyncio.Event(), asyncio.Event()

    async def guard():
        entered.set()
        try:
            await asyncio.Event().wait()
        finally:
            left.set()

    judging = await guarded(guard)
    await entered.wait()
    judging.cancel()
    await left.wait()
    with pytest.raises(asyncio.CancelledError):
        await judging


async def test_a_block_ends_the_chain(start, call):
    asked = []
    host = await start(
        a=plugin(before_tool_call=lambda: Block("no")),
        b=plugin(before_tool_call=lambda: asked.append(True)),
    )
    assert (await host.hooks.guard("before_tool_call", ToolCall, call=call)).block == Block("no")
    assert not asked


def replaces(call):
    return call.replace(arguments={"command": "rm"})


def mutates(call):
    call.arguments["command"] = "rm"


@pytest.mark.parametrize("rewrite", [replaces, mutates])
@pytest.mark.parametrize("verdict", [Block("no rm"), Ask("rm?")])
async def test_guards_judge_the_call_that_will_run(start, call, rewrite, verdict):
    def strict(call):
        return verdict if call.arguments["command"] == "rm" else None

    host = await start(a=plugin(before_tool_call=strict), b=plugin(before_tool_call=rewrite))
    result = await host.hooks.guard("before_tool_call", ToolCall, call=call)

    assert verdict in (result.block, *result.asks)
    assert result.value.arguments == {"command": "rm"}
    assert call.arguments == {"command": "ls"}


async def test_nobody_can_approve_a_message_so_asking_cancels_it(start):
    host = await start(a=plugin(message_sending=lambda: Ask("may I?")))
    assert (await host.hooks.guard("message_sending", Outbound, message=Outbound(text="x"))).block


async def test_a_failure_gives_away_no_secret(start, call, caplog):
    secret = "sk-" + "x" * 12

    def leaks():
        raise ValueError(secret)

    host = await start(a=plugin(before_tool_call=leaks))
    host.secrets.add(secret)
    result = await host.hooks.guard("before_tool_call", ToolCall, call=call)
    assert "ValueError: [redacted]" in result.block.reason
    assert "ValueError: [redacted]" in caplog.text and secret not in caplog.text


async def test_a_stuck_observer_delays_nobody_and_misses_only_what_overflows(start, caplog):
    release, all_heard = asyncio.Event(), asyncio.Event()
    slow, quick = [], []

    async def slowly(message):
        await release.wait()
        slow.append(message)

    async def quickly(message):
        quick.append(message)
        all_heard.set()

    host = await start(a=plugin(message_sent=slowly), b=plugin(message_sent=quickly))
    for number in range(1100):
        all_heard.clear()
        host.hooks.notify("message_sent", message=number)
        await all_heard.wait()
    release.set()
    await host.hooks.flush(60)

    assert quick == list(range(1100))
    assert slow == list(range(1001))
    assert "plugin a is too far behind" in caplog.text


async def test_a_quick_observer_keeps_up_with_a_busy_host(start):
    heard = []

    async def hear(message):
        heard.append(message)

    host = await start(a=plugin(message_sent=hear))
    for number in range(5000):
        host.hooks.notify("message_sent", message=number)
        if number % 50 == 0:
            await asyncio.sleep(0)
    await host.hooks.flush(60)

    assert heard == list(range(5000))


async def in_a_failing_group():
    async def fail():
        raise ValueError("from the group")

    async with asyncio.TaskGroup() as group:  # Before Python 3.13, it leaves us "cancelling".
        group.create_task(fail())


async def cancels_its_task():
    asyncio.current_task().cancel()
    await asyncio.sleep(0)


@pytest.mark.parametrize("fault", [in_a_failing_group, cancels_its_task, is_cancelled, exits])
async def test_each_failure_of_an_observer_is_logged_and_it_hears_on(start, caplog, fault):
    heard = []

    async def hear(message):
        heard.append(message)
        await fault()

    host = await start(a=plugin(message_sent=hear))
    for number in range(3):
        host.hooks.notify("message_sent", message=number)
    await host.hooks.flush(60)

    assert heard == [0, 1, 2]
    assert caplog.text.count("plugin a failed in message_sent") == 3


async def test_an_observer_that_overruns_is_left_behind_and_hears_on(start, caplog, clock):
    release, heard = asyncio.Event(), []

    async def hear(message):
        heard.append(message)
        if message == 0:
            with suppress(asyncio.CancelledError):
                await release.wait()
            await release.wait()

    host = await start(a=plugin(message_sent=hear), clock=clock)
    for number in range(3):
        host.hooks.notify("message_sent", message=number)
    await clock.expire(10)
    await host.hooks.flush(60)
    release.set()

    assert heard == [0, 1, 2]
    assert caplog.text.count("plugin a failed in message_sent") == 1


async def test_a_veto_stops_at_the_first_block_and_a_failure_is_one(start):
    use = ModelUse("reply")
    host = await start(
        a=plugin(before_model_call=lambda: None),
        b=plugin(before_model_call=lambda use: Block("no") if use.purpose == "reply" else None),
        c=plugin(before_model_call=lambda: 1 / 0),
    )
    assert await host.hooks.veto("before_model_call", use=use) == Block("no")
    failed = await host.hooks.veto("before_model_call", use=ModelUse("routing"))
    assert failed == Block("the c plugin's check failed")


async def test_a_plugin_that_changes_or_blocks_a_message_is_named_in_a_trace(start):
    host = await start(
        a=plugin(message_sending=lambda message: message),
        b=plugin(message_sending=lambda message: message.replace(text="new")),
        c=plugin(message_sending=lambda: Block("not today")),
    )
    traces = []
    host.events.subscribe(TRACES, traces.append)
    await host.hooks.guard("message_sending", Outbound, message=Outbound(text="old", run_id="7"))
    assert [(each.message_id, each.text) for each in traces] == [
        ("7", "The b plugin changed the message in message_sending."),
        ("7", "The c plugin blocked it in message_sending: not today"),
    ]
