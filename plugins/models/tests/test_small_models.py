"""A small model gets a short prompt, and answers in JSON that a grammar holds to a schema."""

import asyncio
import json
import random
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from openclaw import tool
from openclaw_testkit import Answer, Failure, plugin


@pytest.fixture
def ollama(claw, model):
    """An Ollama that is found, and whose model has 1.7 billion parameters."""
    claw.env["OLLAMA_HOST"] = model.url
    model.parameters = dict.fromkeys(model.models, 1_700_000_000)
    return model


def reply(text):
    return json.dumps({"reply": text})


def forms(request):
    """Return what the grammar lets the model answer, as (name, schema of its value)."""
    schema = request.body.get("format") or request.body["response_format"]["json_schema"]["schema"]
    return [next(iter(each["properties"].items())) for each in schema["anyOf"]]


def calls(request):
    return [name for name, value in forms(request) if value["type"] == "object"]


def prompt_bytes(request):
    """All that comes before the newest message."""
    return len((request.system + "".join(each.text for each in request.messages[:-1])).encode())


async def test_a_small_ollama_model_calls_a_tool_under_a_grammar(claw, ollama):
    await claw.start()
    client = await claw.connect()
    ollama.add(json.dumps({"write": {"path": "a.txt", "content": "milk"}}), reply("Noted."))

    assert await client.ask("Note milk") == "Noted."

    first, second = ollama.requests
    assert (claw.workspace / "a.txt").read_text() == "milk"
    assert not first.tools and prompt_bytes(first) < 2000
    assert dict(forms(first))["read"]["required"] == ["path"]
    assert dict(forms(first))["write"]["properties"]["append"] == {"const": True}
    assert "exec" not in dict(forms(first))
    assert second.messages[: len(first.messages)] == first.messages
    assert second.last.startswith("Result of write:") and second.last.endswith(": Note milk")
    assert "write" not in dict(forms(second))


async def test_the_prompt_stays_within_4000_bytes_whatever_there_is_to_say(claw, ollama):
    def numbered(number):
        def work(text: str) -> str:
            """Do some work."""

        return tool(name=f"work_{number:02}")(work)

    (claw.workspace / "memory").mkdir(parents=True)
    (claw.workspace / "USER.md").write_text("Her name is Zoë.")
    (claw.workspace / "SOUL.md").write_text("Be dry. " + "要简短。" * 3000)
    (claw.workspace / "MEMORY.md").write_text("- An old fact.\n" * 500 + "- The newest fact.")
    many = plugin(register_tools=lambda: [numbered(each) for each in range(60)])
    await claw.start(plugins={"many": many})
    client = await claw.connect()

    await client.ask("Hello")

    (request,) = ollama.requests
    assert 3900 < prompt_bytes(request) <= 4000
    for kept in ("Her name is Zoë.", "Be dry.", "The newest fact.", "work_00"):
        assert kept in request.system
    assert {"read", "memory_save", "work_00"} <= dict(forms(request)).keys()
    assert "work_00" in (listed := await client.ask("/context detail")) and "work_59" not in listed


async def test_a_tool_that_the_owner_allows_by_name_is_offered(claw, ollama):
    await claw.start({"tools": {"allow": ["exec"]}})

    await (await claw.connect()).ask("Hello")

    assert calls(ollama.requests[0]) == ["exec"]


async def test_it_is_told_the_date_apart_from_the_request(claw, ollama, clock):
    await claw.start({"agents": {"defaults": {"userTimezone": "UTC"}}}, clock=clock)

    await (await claw.connect()).ask("Good morning!")

    *_, told, request = ollama.requests[0].messages
    assert request.text == "Good morning!"
    assert f"{datetime.fromtimestamp(clock.now(), UTC):%a %Y-%m-%d}" in told.text


async def test_after_three_calls_it_can_only_reply(claw, ollama):
    await claw.start()
    ollama.add(*[json.dumps({"read": {"path": "."}})] * 3, reply("Done."))

    await (await claw.connect()).ask("Look")

    assert [bool(calls(each)) for each in ollama.requests] == [True, True, True, False]


async def test_a_reply_streams_as_its_text_however_the_json_is_cut(claw, ollama):
    await claw.start()
    client, chance = await claw.connect(), random.Random(7)
    keys = ("reply", "calculate", "compose", "explain", "fact")
    for _ in range(25):
        text = "a" + "".join(chance.choices('ab "\\\n{}:é天😀', k=30)) + "z"
        written = json.dumps({chance.choice(keys): text}, ensure_ascii=chance.random() < 0.5)
        cuts = [0, *sorted(chance.sample(range(1, len(written)), 20)), len(written)]
        ollama.add(Answer(chunks=[written[a:b] for a, b in pairwise(cuts)]))

        run = await client.send("Say it")

        assert (await client.final(run))["message"]["content"][0]["text"] == text
        chats = (each["payload"] for each in client.events if each["event"] == "chat")
        shown = [each["message"]["content"][0]["text"] for each in chats if each["runId"] == run]
        assert len(shown) > 1 and all(map(text.startswith, shown))


async def test_what_is_cut_short_is_shown_if_a_reply_and_not_run_if_a_call(claw, ollama):
    await claw.start()
    cut_call = Answer('{"write":{"path":"a.txt","content":"mi', truncated=True)
    ollama.add(cut_call, Answer('{"reply":"It was too lo', truncated=True))

    answer = await (await claw.connect()).ask("Write")

    assert answer.startswith("It was too lo\n") and "cut short" in answer
    assert not (claw.workspace / "a.txt").exists()


@pytest.mark.parametrize("start", ['{"write":{"path":"a.txt","content":"', '{"reply":"', "Well, "])
async def test_an_answer_that_never_ends_is_cut(claw, model, start):
    models = [{"id": "test", "small": True, "maxTokens": 100}]
    await claw.start(model.config, {"models": {"providers": {"scripted": {"models": models}}}})
    model.add(Answer(chunks=[start, *["again " * 10] * 100], hold=asyncio.Event()), reply("Sorry."))

    answer = await (await claw.connect()).ask("Write")

    if "write" in start:
        assert answer == "Sorry." and "output limit" in model.requests[1].last
    else:
        assert 700 < len(answer) < 900 and "{" not in answer and answer.endswith("cut short.")
    assert not (claw.workspace / "a.txt").exists()


async def test_a_server_that_ignores_the_schema_is_still_heard(claw, ollama):
    await claw.start()
    ollama.add(Answer(calls=[("read", {"path": "."})]), "Plain words.")

    assert await (await claw.connect()).ask("Look") == "Plain words."
    assert "AGENTS.md" in ollama.requests[1].last


async def test_the_config_says_which_is_small_and_a_conversation_moves_between_them(claw, model):
    models = [{"id": "test"}, {"id": "other", "small": True}]
    await claw.start(model.config, {"models": {"providers": {"scripted": {"models": models}}}})
    client = await claw.connect()
    model.add(Answer(calls=[("read", {"path": "."})]), "Large.", reply("Small."), "Large again.")

    assert await client.ask("One") == "Large."
    assert await client.ask("Two", model="scripted/other") == "Small."
    assert await client.ask("Three") == "Large again."

    large, _, small, again = model.requests
    assert forms(small) and len(small.system) < 1000 < len(large.system)
    assert again.system == large.system and again.tools == large.tools
    assert again.messages[-2].text == "Small."


async def test_a_small_fallback_is_held_to_the_same_size(claw, model):
    models = [{"id": "test"}, {"id": "other", "small": True}]
    choice = {"primary": "scripted/test", "fallbacks": ["scripted/other"]}
    await claw.start(
        model.config,
        {"models": {"providers": {"scripted": {"models": models}}}},
        {"agents": {"defaults": {"model": choice}}},
    )
    model.add(Failure(400, "no"), reply("Small."))

    assert await (await claw.connect()).ask("Hello") == "Small."
    assert prompt_bytes(model.requests[1]) <= 4000


@pytest.mark.parametrize("entry", [{}, {"small": False}])
async def test_ollama_is_asked_what_the_config_leaves_out(claw, ollama, entry):
    mine = ollama.provider("ollama", models=[{"id": "test", **entry}])
    await claw.start({"models": {"providers": {"mine": mine}}})

    await (await claw.connect()).ask("Hello")

    (request,) = ollama.requests
    assert ("format" in request.body, "Project Context\n\n## AGENTS" in request.system) == (
        not entry,
        bool(entry),
    )
    assert (await claw.hooks.wait_for("agent_end"))["outcome"].usage.cost == 0


async def test_a_model_that_setup_chose_is_still_small(claw, ollama):
    done = await claw.run("setup", "--base-url", ollama.url, "--api", "ollama")
    assert done.code == 0, done.stderr
    await claw.start()

    await (await claw.connect()).ask("Hello")

    assert forms(ollama.requests[-1])
