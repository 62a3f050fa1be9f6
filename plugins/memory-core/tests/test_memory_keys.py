"""Which of an agent's keys switch hybrid search on, and where they may go."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from openclaw import EmbedderSource, Preset
from openclaw_testkit import plugin
from openclaw_testkit.embeddings import KEY, FakeEmbeddings


@pytest.fixture
async def service(claw):
    """A service `acme` with chat and embeddings, whose usual address is a server of the test's."""

    def create(host, options):
        given.append(options.credential)
        options = replace(options, base_url=options.base_url or server.base_url("openai"))
        return host.registry.embedders["openai"].create(host, options)

    async with FakeEmbeddings() as server:
        given = server.keys_given = []
        preset = Preset("acme", "Acme", server.url, ("ACME_KEY",))
        claw.plugins["acme"] = plugin(
            register_providers=lambda: [SimpleNamespace(name="acme-chat", presets=[preset])],
            register_embedders=lambda: [EmbedderSource("acme", create, ("ACME_KEY",), detect=1)],
        )
        claw.workspace.mkdir(parents=True)
        (claw.workspace / "MEMORY.md").write_text("- The car is red.\n")
        yield server


def acme(**entry):
    return {"models": {"providers": {"acme": {"apiKey": KEY, "models": [{"id": "m"}], **entry}}}}


async def embedder_of(claw, *options):
    done = await claw.run("memory", "status", "--json", *options)
    return "openai/text-embedding-3-small" in str(done.json())


async def test_a_key_that_comes_or_goes_in_the_config_applies_at_the_next_search(claw, service):
    host = await claw.start()
    client = await claw.connect()
    await client.call("memory.search", query="car")
    assert not service.requests

    claw.configure(acme())
    await host.refresh_config()
    await client.call("memory.search", query="car")
    assert service.keys_given == [KEY]
    assert "text-embedding-3-small" in str(await client.call("memory.status"))

    claw.configure(acme(apiKey="none"))
    await host.refresh_config()
    assert "text-embedding-3-small" not in str(await client.call("memory.status"))


async def test_a_stored_key_serves_its_own_agent_alone(claw):
    claw.configure({"agents": {"list": [{"id": "home"}, {"id": "work"}]}})
    assert (await claw.run("auth", "add", "openai", "--agent", "work", stdin=KEY)).code == 0

    # With no notes, nothing is sent.
    assert await embedder_of(claw, "--agent", "work")
    assert not await embedder_of(claw, "--agent", "home")


LOCAL = {"baseUrl": "http://127.0.0.1:1/v1", "apiKey": "none", "models": [{"id": "m"}]}


def chat(model, **providers):
    return {"agents": {"defaults": {"model": model}}, "models": {"providers": providers}}


@pytest.mark.parametrize("is_in_env", [False, True])
async def test_notes_go_only_to_the_service_that_the_agent_chats_with(claw, service, is_in_env):
    if is_in_env:
        claw.env["ACME_KEY"] = KEY
    else:
        claw.configure(acme())
    host = await claw.start(chat({"primary": "home/m", "fallbacks": ["acme/m"]}, home=LOCAL))
    client = await claw.connect()
    assert "car is red" in str(await client.call("memory.search", query="car"))
    assert not service.keys_given and not service.requests

    claw.configure(chat({"primary": "acme/m"}))
    await host.refresh_config()
    await client.call("memory.search", query="car")
    assert service.keys_given == [KEY]


@pytest.mark.parametrize(
    ("variables", "config", "embedder"),
    [
        ("OPENAI", chat("anthropic/claude"), None),
        ("OPENAI", chat("openai/m", openai=LOCAL), None),
        ("OPENAI", {"models": {"providers": {"home": LOCAL}}}, None),
        ("GOOGLE MISTRAL", chat("openai/m"), None),
        ("OPENAI", {}, "openai"),
        ("OPENAI MISTRAL", chat("mistral/m"), "mistral"),
        ("OPENAI VOYAGE", chat("anthropic/claude"), "voyage"),
    ],
)
async def test_a_key_that_can_chat_embeds_only_for_an_agent_that_chats_with_it(
    claw, variables, config, embedder
):
    claw.env |= {f"{name}_API_KEY": KEY for name in variables.split()}
    host = await claw.start(config)
    findings = await host.registry.checks["memory"].run(host)  # It sends nothing.
    assert (f"by keywords and {embedder}/" if embedder else "by keywords alone") in str(findings)


async def test_a_proxys_key_does_not_go_to_the_service(claw, service):
    await claw.start(acme(baseUrl="http://127.0.0.1:1/v1"))

    await (await claw.connect()).call("memory.search", query="car")

    assert not service.keys_given and not service.requests


async def test_the_services_key_does_not_go_to_another_address(claw, service, searching):
    remote = {"baseUrl": service.base_url("mistral")}
    await claw.start(acme(), searching(provider="acme", remote=remote))

    await (await claw.connect()).call("memory.search", query="car")

    assert service.keys_given == [None]
