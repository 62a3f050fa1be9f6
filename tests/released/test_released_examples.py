"""The examples in the docs of release 0.1.0, unchanged, do what their pages said."""

import asyncio
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

from aiohttp import web as http
from aiohttp.test_utils import TestServer as HttpServer

from openclaw_testkit import Answer

EXAMPLES = Path(__file__).with_name("0.1.0") / "examples"


def source(*names):
    return "\n\n".join((EXAMPLES / f"{name}.txt").read_text("utf-8") for name in names)


def load(name):
    module = ModuleType(name)
    exec(compile(source(name), EXAMPLES / f"{name}.txt", "exec"), vars(module))
    return module


async def call_tool(claw, model, name, **arguments):
    """Have the model call a tool, and return the result that it is shown."""
    model.add(Answer(calls=[(name, arguments)]))
    await (await claw.connect()).ask("Go")
    return model.requests[-1].last


def test_every_example_is_used():
    here = Path(__file__).read_text("utf-8")
    assert not [file.stem for file in EXAMPLES.iterdir() if f'"{file.stem}"' not in here]


async def test_the_readmes_die_is_rolled(claw, model):
    claw.add_plugin("dice", source("readme-1"))
    await claw.start(model.config)
    assert await call_tool(claw, model, "roll", sides=1) == "1"


async def test_the_first_plugin_passes_its_test(claw, model):
    claw.add_plugin("dice", source("writing-a-plugin-1", "writing-a-plugin-2"))
    await load("writing-a-plugin-3").test_it_rolls_any_die_but_one(claw, model)


async def test_a_tool_a_guard_and_a_service_pass_their_test(claw, model, monkeypatch):
    for name, example in {"dice": "plugins-1", "fence": "plugins-2", "tally": "plugins-3"}.items():
        monkeypatch.setitem(sys.modules, name, load(example))
    await load("plugins-4").test_the_agent_rolls_what_the_fence_allows(claw, model)


async def test_a_tool_asks_a_model_for_a_second_opinion(claw, model):
    claw.add_plugin("opinion", source("models-1"))
    await claw.start(model.config)
    model.respond = lambda request: "Hardly." if request.system == "Be brief." else "ok"

    assert await call_tool(claw, model, "second_opinion", question="Is it wise?") == "Hardly."
    assert [message.text for message in model.requests[1].messages] == ["Is it wise?"]


async def test_a_search_engine_is_used(claw, model):
    async def find(text, limit):
        return [SimpleNamespace(title=text, url="https://wiki.test/tea", summary=f"{limit} cups")]

    wiki = load("web-tools-1")
    wiki.my_wiki = SimpleNamespace(find=find)
    await claw.start(model.config, plugins={"wiki": wiki})

    found = await call_tool(claw, model, "web_search", query="Oolong", count=2)
    assert all(part in found for part in ("Oolong", "https://wiki.test/tea", "2 cups"))


async def test_a_routing_tier_is_asked_first_and_a_node_command_runs(claw, model, fleet):
    claw.add_plugin("xcode", source("routing-1"))
    await claw.start(model.config, {"gateway": {"nodes": {"allowCommands": ["scan.*"]}}})
    fleet.machine("mini").add_plugin("scanner", source("nodes-1"))
    await fleet.join("mini", model.config)
    client = await claw.connect()

    routed = await client.call("node.route", message="Build it in Xcode")
    scanned = await client.call("node.invoke", nodeId="mini", command="scan.page")

    reason = "Xcode needs a Mac" if sys.platform == "darwin" else "it is not for Xcode"
    assert (routed["verdicts"][0]["tier"], routed["verdicts"][0]["reason"]) == ("xcode", reason)
    assert scanned["payload"] == {"pages": 1}


async def test_the_matrix_channel_answers_its_owner(claw, model):
    ann, bot, sent = "@ann:example.org", "@claw:example.org", asyncio.Queue()
    event = {"event_id": "$1", "sender": ann, "content": {"body": "Good morning"}}
    batches = {
        None: {"next_batch": "1"},
        "1": {"next_batch": "2", "rooms": {"join": {"!room": {"timeline": {"events": [event]}}}}},
    }

    async def homeserver(request):
        assert request.headers["Authorization"] == "Bearer test-only-token"
        match request.path.removeprefix("/_matrix/client/v3/").split("/"):
            case ["account", "whoami"]:
                return http.json_response({"user_id": bot})
            case ["sync"] if batch := batches.get(request.query.get("since")):
                return http.json_response(batch)
            case ["rooms", "!room", "joined_members"]:
                return http.json_response({"joined": {ann: {}, bot: {}}})
            case ["rooms", "!room", "send", *_]:
                sent.put_nowait(await request.json())
                return http.json_response({"event_id": "$2"})
        return await asyncio.Future()  # A long poll, with nothing more to come.

    (app := http.Application()).router.add_route("*", "/{path:.*}", homeserver)
    server = await claw.cleanups.enter_async_context(HttpServer(app))
    matrix = {"homeserver": str(server.make_url("")), "accessToken": "test-only-token"}
    claw.add_plugin("matrix", source("writing-a-channel-1"))
    model.add("**Hello** & welcome")

    await claw.start(model.config, {"channels": {"matrix": matrix | {"allowFrom": [ann]}}})

    reply = await sent.get()
    assert "Good morning" in model.requests[0].last
    assert reply["body"] == "Hello & welcome"
    assert reply["formatted_body"] == "<b>Hello</b> &amp; welcome"


def test_a_channels_suite_inherits_its_tests():
    """The page leaves the fake to the reader, so the suite can only be loaded."""
    assert [name for name in dir(load("writing-a-channel-2").TestMatrix) if name[:5] == "test_"]


async def test_the_python_client_prints_both_replies(claw, model, monkeypatch, capsys):
    await claw.start(model.config)
    for name in ("OPENCLAW_STATE_DIR", "OPENCLAW_GATEWAY_URL", "OPENCLAW_ACCOUNT_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    for name, value in claw.env.items():
        monkeypatch.setenv(name, value)
    model.add("Some files.", "Six files.")

    await load("protocol-1").main()

    assert capsys.readouterr().out == "Some files.\nSix files.\n"


async def test_a_panel_passes_its_test(claw, model, web):
    claw.add_plugin("panel", source("web-1"))
    (folder := claw.paths.plugins / "uptime").mkdir()
    (folder / "panel.js").write_text(source("web-2"), "utf-8")
    await load("web-3").test_the_panel(claw, model, web)


test_a_first_test = load("testing-1").test_the_agent_adds
test_the_clock = load("testing-2").test_ninety_minutes_pass_at_once
test_the_channel = load("testing-3").test_the_owner_is_answered_and_a_stranger_must_pair
test_the_fleet = load("testing-4").test_a_node_answers
test_the_scripted_model = load("providers-1").test_a_file_is_read
test_the_fake_telegram = load("telegram-1").test_my_plugin
test_the_fake_embeddings = load("embedders-1").test_with_vectors
TestRoutingTier = load("testing-5").TestXcode


class TestMemoryBackend:
    """One test of the suite, which the sqlite backend's own tests run whole."""

    suite = load("memory-1").TestMine
    backend, bench, config = suite.backend, suite.bench, suite.config
    test_it_answers = suite.test_a_whole_question_finds_its_answer
