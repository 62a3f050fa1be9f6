"""A faulty plugin is disabled alone, and reported."""

import asyncio
import textwrap
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from openclaw import (
    Block,
    Caller,
    ClawError,
    Reply,
    Run,
    Service,
    ServiceKey,
    ToolCall,
    ToolContext,
    tool,
)
from openclaw.registry import Registry
from openclaw_testkit import plugin

PRELUDE = """
import asyncio, sys, threading
from contextlib import asynccontextmanager
from openclaw import *

@tool
def offered(): ...

@hookimpl
def register_tools():
    return [offered]

block = threading.Event().wait

async def wait():
    await asyncio.Event().wait()

async def wait_through_one_cancellation():
    try:
        await wait()
    except asyncio.CancelledError:
        await wait()

async def await_cancelled():
    future = asyncio.get_running_loop().create_future()
    future.cancel()
    await future
"""


def hook(name, body):
    return f"@hookimpl\n{'async ' * ('await' in body)}def {name}():\n    {body}"


def service(body):
    return textwrap.dedent(f"""
        @asynccontextmanager
        async def opened(host):
            {body}
            yield
        @hookimpl
        def register_services():
            return [Service(ServiceKey("slow"), opened)]
    """)


LATE = "did not finish within"
FAULTS = {
    "import error": ("import no_such_module", "No module named 'no_such_module'"),
    "syntax error": ("def (", "SyntaxError"),
    "exit at import": ("sys.exit(3)", "SystemExit(3)"),
    "hang at import": ("block()", f"its import {LATE}"),
    "another API": ("OPENCLAW_API = 2", "targets plugin API 2"),
    "misspelt hook": (hook("before_tool_cal", "pass"), "Did you mean 'before_tool_call'?"),
    "misspelt argument": ("@hookimpl\ndef agent_end(outcom): ...", "Did you mean 'outcome'?"),
    "wrapper": (
        "import pluggy\n@pluggy.HookimplMarker('openclaw')(wrapper=True)\ndef agent_end(): yield",
        "cannot be wrapped",
    ),
    **{
        f"{how} in {name}": (hook(name, body), reason)
        for name in ("register_commands", "register_config", "register_checks")
        for how, body, reason in (
            ("error", "1 / 0", "ZeroDivisionError"),
            ("exit", "sys.exit(3)", "SystemExit(3)"),
            ("async exit", "await sys.exit(3)", "SystemExit(3)"),
            ("hang", "block()", LATE),
            ("async hang", "await wait()", LATE),
            ("generator hang", "yield block()", LATE),
        )
    },
    "no list": (hook("register_checks", "return Check('x', None)"), "must return a list"),
    "unmarked hook": ("def before_tool_call(call): ...", "before_tool_call needs @hookimpl"),
    **{
        f"wrong thing in register_{kind}": (
            hook(f"register_{kind}", "return [ServiceKey('x')]"),
            "'x' is a ServiceKey, and must be",
        )
        for kind in ("commands", *vars(Registry()))
        if kind != "tools"
    },
    "no model": (hook("register_config", "return dict"), "subclass of openclaw.Settings"),
    "broken model": (
        "class Mine(Settings):\n    x: 'Missing'\n" + hook("register_config", "return Mine"),
        "Missing",
    ),
    "needs config": (
        "class Mine(Settings):\n    at = 'mine'\n    api_key: str\n"
        + hook("register_config", "return Mine"),
        "mine.apiKey: this key is required",
    ),
    "error in a service": (service("1 / 0"), "ZeroDivisionError"),
    "exit in a service": (service("sys.exit(3)"), "SystemExit"),
    "cancelled service": (service("await await_cancelled()"), "CancelledError"),
    "hang in a service": (service("await wait()"), "slow service did not start"),
    "stubborn service": (service("await wait_through_one_cancellation()"), "did not start"),
    "hang in gateway_start": (hook("gateway_start", "block()"), LATE),
    "async hang in gateway_start": (hook("gateway_start", "await wait()"), LATE),
    "stubborn gateway_start": (
        hook("gateway_start", "await wait_through_one_cancellation()"),
        LATE,
    ),
}


def impatient(fault):
    """Shorten only the limit that this fault is meant to overrun."""
    if not any(word in fault for word in ("hang", "stubborn")):
        return {}
    step = "register_services" if "service" in fault else fault.split()[-1]
    return {"entries": {"bad": {"hooks": {"timeouts": {step: 30}}}}}


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_faulty_plugin_is_disabled_alone(start, caplog, fault):
    source, reason = FAULTS[fault]
    started = []
    good = plugin(gateway_start=lambda: started.append(True))

    host = await start(impatient(fault), bad=PRELUDE + source, good=good)

    infos = {info.id: info for info in host.plugins}
    assert (infos["bad"].state, infos["good"].state) == ("failed", "enabled")
    assert reason in infos["bad"].reason
    assert f"plugin bad is disabled: {infos['bad'].reason}" in caplog.text
    assert started and host.ready.is_set()
    assert not host.registry.tools


@pytest.mark.parametrize(
    "fault", ["import error", "hang in register_checks", "error in a service", "another API"]
)
async def test_a_faulty_required_plugin_stops_the_start(start, fault):
    source, reason = FAULTS[fault]
    with pytest.raises(ClawError, match="required plugin 'bad'") as refusal:
        await start({"required": ["bad"], **impatient(fault)}, bad=PRELUDE + source)
    assert reason in str(refusal.value)


async def test_an_error_in_gateway_start_matters_only_for_a_required_plugin(start):
    bad = plugin(gateway_start=lambda: 1 / 0)
    assert not (await start(bad=bad)).plugins.failures
    with pytest.raises(ClawError, match="ZeroDivisionError"):
        await start({"required": ["bad"]}, bad=bad)


@pytest.mark.parametrize(
    ("policy", "reason"),
    [
        ({"required": ["gaurd"]}, "not installed. Did you mean 'guard'?"),
        ({"required": ["guard"], "deny": ["guard"]}, "listed in plugins.deny"),
    ],
)
async def test_an_absent_required_plugin_stops_the_start(start, policy, reason):
    with pytest.raises(ClawError) as refusal:
        await start(policy, guard=plugin())
    assert reason in str(refusal.value)


async def test_a_required_guard_outlives_its_plugins_failure(start, call):
    crash, crashed = asyncio.Event(), asyncio.Event()

    async def worker():
        await crash.wait()
        raise OSError("lost")

    @asynccontextmanager
    async def opened(host):
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(worker())
                yield
        finally:
            crashed.set()

    guard = plugin(
        register_services=lambda: [Service(ServiceKey("watch"), opened)],
        before_tool_call=lambda: Block("no"),
    )
    host = await start({"required": ["guard"]}, guard=guard)
    crash.set()
    await crashed.wait()

    assert "guard" in host.plugins.failures
    assert (await host.hooks.guard("before_tool_call", ToolCall, call=call)).block == Block("no")


async def test_the_later_of_two_claims_to_a_name_is_refused(start):
    host = await start(a=PRELUDE, b=PRELUDE)
    assert host.plugins.failures == {"b": "'offered' is already registered by the a plugin"}
    assert host.registry.tools.owners == {"offered": "a"}


async def test_a_single_file_cannot_take_a_name_from_an_installed_plugin(start):
    @tool
    def offered(): ...

    host = await start(a=PRELUDE, z=plugin(register_tools=lambda: [offered]))
    assert host.plugins.failures == {"a": "'offered' is already registered by the z plugin"}


async def test_a_second_plugin_of_one_name_is_refused(claw, start):
    claw.add_plugin("twin", "raise AssertionError")
    host = await start(twin=plugin())
    assert list(host.plugins.failures) == ["twin (second copy)"]


async def test_a_plugin_written_for_api_1_still_works(claw, start, call):
    source = (Path(__file__).parent / "fixtures/written_for_api_1.py").read_text()
    policy = {"entries": {"veteran": {"config": {"forbiddenWord": "ls"}}}}
    host = await start(policy, veteran=source)
    run = Run(
        id="1",
        caller=Caller(user_id="owner", source_channel="cli"),
        text="ping",
        agent_id="main",
        session_key="main",
        session_id="1",
        workspace=claw.workspace,
    )

    assert not host.plugins.failures and not host.config.warnings
    assert host.services[ServiceKey("veteran.seen")] == ["started"]
    assert await host.registry.tools["add"].run({"a": 2}, ToolContext(host, run)) == 3
    assert (await host.registry.checks["veteran"].run(host))[0].level == "ok"
    assert await host.hooks.first("before_agent_reply", Reply, run=run) == Reply("pong")
    result = await host.hooks.guard("before_tool_call", ToolCall, call=call, run=run)
    assert result.block == Block("not that word")
    assert (await claw.run("greet")).stdout.strip() == "hello from API 1"
