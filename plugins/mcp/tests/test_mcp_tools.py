import asyncio
import json
import random
import re
import sys

import pytest

from openclaw import CONVERSATIONS, Block, Caller, ConfigError, Inbound
from openclaw_mcp.tool_list import McpToolInfo, McpToolList, public_name
from openclaw_testkit import Answer, eventually, plugin


def theirs(request):
    return {name for name in request.tools if "__" in name}


@pytest.mark.parametrize("kind", ["stdio", "http", "sessions", "sse"])
async def test_text_images_errors_and_news_cross_every_transport(agent, sample, kind):
    await agent.start(s=await sample.start(kind))

    assert await agent.call("s__add", a=2, b=3) == "5"
    first = await agent.say(Answer(calls=[("s__picture", {})]))
    assert first.raw.count(b"data:image/") == 1 and b"data:image/png;base64,iVBORw0K" in first.raw
    assert b"Look:" in first.raw and b"image/svg cannot be shown" in first.raw
    assert "the shelf is empty" in await agent.call("s__fail")
    assert "valid integer" in await agent.call("s__add", a="many", b=1)

    await agent.call("s__grow")
    source, sprout = agent.host.registry.tool_sources["mcp"], public_name("s", "sprout.new")

    async def has_sprouted():
        return sprout in [tool.name for tool in await source.list(agent.host)]

    await eventually(has_sprouted)
    assert (await agent.say()).body["tools"] == first.body["tools"]
    fresh = await agent.say(Answer(calls=[(sprout, {})]), key="agent:main:fresh")
    assert fresh.last == "sprouted"


ODATA = """
from pydantic import BaseModel, Field
from mcp.server.mcpserver import MCPServer

class Query(BaseModel):
    where: str = Field(alias="$filter")
    ids: list[int] = Field(alias="ids[]")

def find(query: Query) -> str:
    return f"found {query.where} in {query.ids}"

server = MCPServer("odata", log_level="ERROR")
server.add_tool(find)
server.run()
"""


async def test_property_names_that_anthropic_refuses_go_there_and_back(agent, model):
    def fill_in(request):
        if request.messages[-1].role == "tool":
            return request.last
        [tool] = [each for each in request.body["tools"] if each["name"] == "s__find"]
        names = tool["input_schema"]["properties"]["query"]["required"]
        return Answer(calls=[("s__find", {"query": dict(zip(names, ("tea", [1]), strict=True))})])

    model.respond = fill_in
    claude = {"models": {"providers": {"scripted": model.provider("anthropic-messages")}}}
    await agent.start(claude, s={"command": sys.executable, "args": ["-c", ODATA]})
    conversations = agent.host.services[CONVERSATIONS]
    owner = Caller(user_id="owner", source_channel="test", is_owner=True)
    await conversations.submit(Inbound(id="1", caller=owner, text="go"))
    assert "found tea in [1]" in (await conversations.wait(owner, "1")).text


async def test_the_published_time_server(agent):
    await agent.start(time={"command": sys.executable, "args": ["-m", "mcp_server_time"]})
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo"}
    assert "T21:00:00+09:00" in await agent.call("time__convert_time", time="12:00", **zones)


async def test_calls_pass_hooks_and_approvals(agent, sample, claw, tmp_path):
    def guard(call):
        if call.name == "s__fail":
            return Block("not that one")
        return call.replace(arguments={"a": 1, "b": 1}) if call.name == "s__add" else None

    hooks = plugin(
        before_tool_call=guard, after_tool_call=lambda result: result.with_text(result.text + "!")
    )
    await agent.start(s=sample.stdio | {"ask": ["no*"]}, plugins={"hooks": hooks})
    client, mark = await claw.connect(), tmp_path / "mark"

    assert await agent.call("s__add", a=7, b=7) == "2!"
    assert "not that one" in await agent.call("s__fail")
    for decision, has_run in (("deny", False), ("allow-once", True)):
        calling = asyncio.create_task(agent.call("s__note", path=str(mark)))
        approval = await client.next_event("exec.approval.requested")
        await client.call("exec.approval.resolve", id=approval["id"], decision=decision)
        await calling
        assert mark.exists() == has_run


async def test_policy_and_filter_choose_the_tools_and_guests_get_none(agent, sample, claw):
    chosen = {"toolFilter": {"include": ["a*", "fail", "note"], "exclude": ["about"]}}
    await agent.start({"tools": {"profile": "coding"}}, s=sample.stdio | chosen)
    guest = Caller(user_id="test:eve", source_channel="test")

    assert theirs(await agent.say()) == {"s__add", "s__fail", "s__note"}
    tried = await agent.say(Answer(calls=[("s__add", {})]), caller=guest, key="agent:main:eve")
    assert not theirs(tried) and "not available" in tried.last
    for denied, left in (("s__[fn]*", {"s__add"}), ("group:mcp", set()), ("bundle-mcp", set())):
        claw.configure({"tools": {"deny": [denied]}})
        await agent.host.refresh_config()
        assert theirs(await agent.say()) == left


async def test_the_child_gets_only_what_its_settings_name(agent, sample, claw, monkeypatch):
    monkeypatch.setenv("OUTER", "outer-value")
    claw.env |= {"INNER": "inner-value", "MINE": "a-named-secret"}
    env = {"API_KEY": "${MINE}", "ROOT": "/a/plain/folder", "LEVEL": 1, "FAST": True}
    await agent.start(s=sample.unforked | {"env": env})

    about = json.loads(await agent.call("s__about"))

    assert not about["env"].keys() & {"OUTER", "INNER", "MINE", "OPENCLAW_GATEWAY_TOKEN"}
    assert [about["env"][name] for name in env] == ["[redacted]", "/a/plain/folder", "1", "true"]
    assert about["cwd"] == about["env"]["HOME"] == claw.env["HOME"]


def test_any_two_names_stay_apart_and_suit_every_provider():
    dice = random.Random(1)

    def word():
        return "".join(dice.choices("a_-.1 é", k=dice.choice([0, 1, 2, 3, 70])))

    pairs = {(word(), word()) for _ in range(5000)}
    names = {public_name(*pair) for pair in pairs}
    assert len(names) == len(pairs)
    assert all(re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name) for name in names)
    assert public_name("my-docs", "get_page") == "my-docs__get_page"


def test_a_schema_that_a_provider_would_refuse_is_mended_or_left_out():
    schemas = {
        "bare": {},
        "old": {
            "$schema": "draft-04",
            "properties": {"items": {"type": "array", "required": True}},
        },
        "choice": {"oneOf": [{"properties": {"a": {"const": n}}} for n in (1, 2)]},
        "wrong": {"properties": {"a": {"type": "text"}}},
        "huge": {"description": "a" * 10**5},
    }
    tool_list = McpToolList.of(
        McpToolInfo(name=n, description="", parameters=s) for n, s in schemas.items()
    )
    assert tool_list.left_out == ("wrong", "huge")
    assert [each.parameters for each in tool_list.tools] == [
        {"type": "object", "properties": properties}
        for properties in (
            {},
            {"items": {"type": "array", "items": {}}},
            {"a": {"anyOf": [{"const": 1}, {"const": 2}]}},
        )
    ]


@pytest.mark.parametrize("settings", [{}, {"url": "ftp://a"}, {"command": "a", "transport": "sse"}])
async def test_a_server_without_one_way_in_is_a_config_error(agent, settings):
    with pytest.raises(ConfigError, match=r"mcp\.servers\.s: .*(command|url)"):
        await agent.start(s=settings)
