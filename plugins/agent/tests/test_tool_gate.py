import asyncio
import threading

import pytest

from openclaw import Block, ToolError, hookimpl, tool
from openclaw_testkit import Answer, plugin


def tools(*items):
    return plugin(register_tools=lambda: items)


async def result_of(client, model, name, arguments):
    model.add(Answer(calls=[(name, arguments)]), "done")
    await client.ask("go")
    return model.requests[-1].last


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("write", {"path": "x"}, "content: Field required"),
        ("write", {"path": "x", "content": "a", "mode": 1}, "mode: Extra inputs"),
        ("write", '{"path": "x", "content": ', "could not be read"),
        ("writeee", {"path": "x", "content": "a"}, "Did you mean 'write'?"),
    ],
)
async def test_a_bad_call_is_explained_and_not_run(start, model, claw, name, arguments, expected):
    assert expected in await result_of(await start(), model, name, arguments)
    assert not (claw.workspace / "x").exists()


async def test_guards_judge_what_a_later_plugin_rewrote(start, model, claw):
    @hookimpl(priority=10)
    def forbid(call):
        return Block("not that one") if call.arguments["path"] == "forbidden" else None

    def redirect(call):
        return call.replace(arguments={**call.arguments, "path": call.arguments["content"]})

    client = await start(a=plugin(before_tool_call=forbid), b=plugin(before_tool_call=redirect))

    await result_of(client, model, "write", {"path": "x", "content": "allowed"})
    refusal = await result_of(client, model, "write", {"path": "x", "content": "forbidden"})

    assert "not that one" in refusal
    assert [(claw.workspace / n).exists() for n in ("x", "allowed", "forbidden")] == [0, 1, 0]


async def test_a_guard_that_raises_denies_the_call(start, model, claw):
    client = await start(broken=plugin(before_tool_call=lambda: 1 / 0))

    assert "blocked" in await result_of(client, model, "write", {"path": "x", "content": "a"})
    assert not (claw.workspace / "x").exists()


async def test_a_guard_that_hangs_denies_the_call_at_its_deadline(start, model, claw, clock):
    forever = threading.Event()
    limit = {"plugins": {"entries": {"stuck": {"hooks": {"timeoutMs": 4321}}}}}
    client = await start(limit, clock=clock, stuck=plugin(before_tool_call=lambda: forever.wait()))
    result = asyncio.create_task(result_of(client, model, "write", {"path": "x", "content": "a"}))

    await clock.expire(4.321)

    assert "blocked" in await result
    assert not (claw.workspace / "x").exists()
    forever.set()


async def test_a_hook_changes_what_the_model_is_told(start, model):
    client = await start(hide=plugin(after_tool_call=lambda result: result.with_text("hidden")))

    assert await result_of(client, model, "read", {"path": "SOUL.md"}) == "hidden"


async def test_read_only_calls_run_together_and_others_in_their_place(start, model):
    both, log = asyncio.Barrier(2), []

    @tool(read_only=True)
    async def look(name: str) -> str:
        """Look."""
        await both.wait()
        log.append(name)
        return name

    @tool
    def change() -> str:
        """Change."""
        log.append("change")
        return "changed"

    client = await start(extra=tools(look, change))
    a, b, c, d = (("look", {"name": name}) for name in "abcd")
    model.add(Answer(calls=[a, b, ("change", {}), c, d]))

    await client.ask("go")

    assert log == ["b", "a", "change", "d", "c"]
    results = [each.text for each in model.requests[1].messages if each.role == "tool"]
    assert results == ["a", "b", "changed", "c", "d"]


async def test_a_tool_that_never_returns_is_given_up(start, model, clock):
    @tool(timeout=42)
    async def stall() -> str:
        """Stall."""
        await asyncio.Event().wait()

    client = await start(clock=clock, extra=tools(stall))
    result = asyncio.create_task(result_of(client, model, "stall", {}))

    await clock.expire(42)

    assert "timed out after 42 s" in await result


async def test_a_tool_that_ignores_its_cancellation_cannot_block_a_stop(start, model):
    entered, end = asyncio.Event(), asyncio.Event()

    @tool
    async def cling() -> str:
        """Cling."""
        entered.set()
        try:
            await end.wait()
        except asyncio.CancelledError:
            await end.wait()

    client = await start(extra=tools(cling))
    model.add(Answer(calls=[("cling", {})]))
    await client.send("go")
    await entered.wait()

    assert await client.ask("/stop") == "Stopped."
    end.set()


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ({"a": [1]}, '{"a":[1]}'),
        (None, "(no output)"),
        ("key: scripted-key", "key: [redacted]"),
        ("bad \udcff name", "bad ? name"),
        (ToolError("no tea"), "no tea"),
        (KeyError("tea"), "KeyError: 'tea'"),
        (SystemExit(3), "SystemExit(3)"),
    ],
    ids=range(7),
)
async def test_whatever_a_tool_gives_becomes_a_result(start, model, output, expected):
    @tool
    async def give() -> object:
        """Give."""
        if isinstance(output, BaseException):
            raise output
        return output

    assert expected in await result_of(await start(extra=tools(give)), model, "give", {})


async def test_a_tool_must_pass_the_gateways_lists_and_its_agents(start, model, claw):
    agents = [{"id": "main"}, {"id": "kid", "tools": {"allow": ["group:fs"], "deny": ["wr*"]}}]
    client = await start({"tools": {"deny": ["edit"]}, "agents": {"list": agents}})
    model.add("hi", Answer(calls=[("write", {"path": "x", "content": "a"})]))

    await client.ask("go")
    await client.ask("go", agentId="kid")

    assert "edit" not in model.requests[0].tools
    assert "write" in model.requests[0].tools
    assert model.requests[1].tools == ["read"]
    assert "not available" in model.requests[2].last
    assert list(claw.paths.state.rglob("x")) == []


async def test_the_doctor_notices_a_misspelt_tool_list(claw):
    claw.configure({"tools": {"deny": ["exce"]}})

    assert "Did you mean 'exec'?" in (await claw.run("doctor")).stdout
