"""Conversations through the gateway. The model reads slowly, so the prompt is kept tiny."""

import pytest

from openclaw_testkit import Answer, plugin

pytestmark = pytest.mark.heavy("real model")

LEAN = {
    "agents": {"defaults": {"skipBootstrap": True}},
    "tools": {"allow": ["read"]},
    "plugins": {"deny": ["skill-loader"]},
}
BRIEF = {"brief": plugin(before_prompt_build=lambda prompt: prompt.replace(system="Be brief."))}
FILES = {"cat.txt": "Tom", "dog.txt": "Rex", "fish.txt": "Nemo", "bird.txt": "Polly"}


@pytest.fixture(params=["openai-completions", "anthropic-messages", "ollama"])
def real(request):
    """Config that makes a real server's model the agents' own."""
    api = request.param
    if api == "ollama":
        url = f"http://{request.getfixturevalue('ollama')}"
    else:
        url = f"{request.getfixturevalue('llama_server')}/v1"
    models = [{"id": "smol", "contextWindow": 32_768, "maxTokens": 40, "small": False}]
    defaults = {"model": "real/smol", "models": {"real/smol": {"params": {"temperature": 0}}}}
    return {
        "models": {"providers": {"real": {"api": api, "baseUrl": url, "models": models}}},
        "agents": {"defaults": defaults},
    }


def streamed(client, stream):
    """The data of the agent's events in this stream, so far."""
    payloads = (frame["payload"] for frame in client.events if frame["event"] == "agent")
    return [payload["data"] for payload in payloads if payload["stream"] == stream]


async def test_a_real_model_streams_and_remembers(claw, real):
    await claw.start(LEAN, real, plugins=BRIEF)
    client = await claw.connect()
    first = await client.ask("My dog is called Rex. Tell me a story about him.")
    deltas = [data["delta"] for data in streamed(client, "assistant")]
    assert len(deltas) > 1
    assert "".join(deltas).strip() == first.strip()
    assert "Rex" in await client.ask("What is my dog called?")


async def test_a_real_model_takes_over_a_conversation_and_calls_a_tool(claw, model, real):
    claw.workspace.mkdir(parents=True)
    for name, text in FILES.items():
        (claw.workspace / name).write_text(text)
    host = await claw.start(LEAN, model.config, plugins=BRIEF)
    client = await claw.connect()
    *examples, last = FILES
    for name in examples:  # So small a model calls a tool only after seeing it done.
        model.add(Answer(calls=[("read", {"path": name})]), f"It says {FILES[name]}.")
        await client.ask(f"Read {name}")
    claw.configure(real)
    await host.refresh_config()
    assert FILES[last] in await client.ask(f"Read {last}")
    assert len(model.requests) == 2 * len(examples)
    started = [data for data in streamed(client, "tool") if data["phase"] == "start"]
    assert (started[-1]["name"], started[-1]["args"]) == ("read", {"path": last})


async def test_ollama_is_found_with_no_model_in_the_config(claw, ollama):
    claw.env["OLLAMA_HOST"] = ollama
    await claw.start(LEAN, plugins=BRIEF)
    client = await claw.connect()
    assert "Paris" in await client.ask("What is the capital of France?")
