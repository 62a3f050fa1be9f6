"""From an empty cache to an answer, with the real converter and the real llama.cpp."""

import asyncio
import shutil
from types import SimpleNamespace

import psutil
import pytest

from openclaw_provider_local.choices import CHOICES, GB
from openclaw_provider_local.provider import KEEP_ALIVE_SECONDS
from openclaw_testkit import eventually

pytestmark = pytest.mark.heavy("real server")


def servers(pid=None):
    children = psutil.Process(pid).children()
    alive = (each for each in children if each.status() != psutil.STATUS_ZOMBIE)
    return [each for each in alive if "openclaw_provider_local.server" in each.cmdline()]


def stored(claw):
    return sorted(each.name for each in (claw.paths.cache / "models").rglob("*") if each.is_file())


def has_memory(monkeypatch, size):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=size))


async def half_of_it(client):
    return await client.next_event("activity", lambda each: each["done"] > each.get("total", 0) / 3)


@pytest.fixture
def own_folder(tiny_model, tmp_path):
    folder = tmp_path / "my model"
    folder.mkdir()
    for name, data in tiny_model.items():
        (folder / name).write_bytes(data)
    return folder


async def test_a_message_waits_for_the_download_and_later_none_is_needed(claw, hub):
    hub.faults = ["hold"]
    daemon = await claw.up()
    client = await claw.connect()
    asking = asyncio.create_task(client.ask("Hello?"))

    await daemon.wait_for(r"refused Qwen3 1.7B .*Downloading .*SmolLM2 1.7B \(\d+ MB\)")
    await daemon.wait_for(r"\n  [45]\d%")
    assert (await half_of_it(client))["state"] == "running"
    assert not asking.done() and not servers(daemon.pid)
    hub.release.set()

    assert await asking == "hi"
    await daemon.wait_for(r"SmolLM2 1.7B, is ready.*good for.*claw setup")
    assert stored(claw) == ["smollm2-1.7b.gguf"]
    (server,) = servers(daemon.pid)
    assert not any("scratch-gateway-token" in each for each in server.environ().values())
    await daemon.kill()
    await eventually(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)

    hub.requests.clear()
    await claw.up()
    assert await (await claw.connect()).ask("And now?") == "hi"
    assert not hub.requests
    assert "SmolLM2 1.7B" in (await claw.run("doctor")).stdout


async def test_the_page_shows_the_download(claw, hub, web):
    hub.faults = ["hold"]
    await claw.start()
    page = await web.open()

    await page.get_by_role("progressbar", name="Downloading the built-in model").wait_for()
    await page.wait_for_function("document.querySelector('progress').position > 0.3")
    hub.release.set()

    await page.get_by_text("SmolLM2 1.7B, is ready").wait_for()
    assert not await page.get_by_role("progressbar").count()
    assert await page.locator(".activity code").inner_text() == "claw setup"


@pytest.mark.heavy("kill")
async def test_a_download_goes_on_after_a_kill_and_after_a_broken_connection(claw, hub):
    hub.faults = ["hold", "break"]
    daemon = await claw.up()
    await half_of_it(await claw.connect())
    await daemon.kill()

    hub.holding.clear()
    await claw.up()
    client = await claw.connect()
    await client.next_event("activity", lambda each: each["done"] > each.get("total", 0) * 0.7 > 0)
    hub.release.set()

    assert await client.ask("Hello?") == "hi"
    first, second, third = hub.downloads
    assert first == 0 < second < third


async def test_a_download_stops_once_another_model_is_set_up(claw, hub, model):
    hub.faults = ["hold"]
    host = await claw.start()
    client = await claw.connect()
    await half_of_it(client)

    claw.configure(model.config)
    await host.refresh_config()

    ended = await client.next_event("activity", lambda each: each["state"] != "running")
    assert "no longer needed" in ended["text"]
    await eventually(lambda: not stored(claw))
    assert await client.ask("Hello?") == "ok"


async def test_a_download_goes_on_for_a_message_that_waits(claw, hub, model):
    hub.faults = ["hold"]
    host = await claw.start()
    client = await claw.connect()
    asking = asyncio.create_task(client.ask("Hello?"))
    await claw.hooks.wait_for("model_call_started")
    await half_of_it(client)

    claw.configure(model.config)
    await host.refresh_config()
    client.events.clear()
    await eventually(lambda: sum(each["event"] == "activity" for each in client.events) > 2)
    hub.release.set()

    assert await asking == "hi" and hub.downloads == [0]


async def test_what_was_begun_of_a_model_that_is_then_passed_over_is_deleted(claw, hub):
    (folder := claw.paths.cache / "models" / CHOICES[0].id).mkdir(parents=True)
    (folder / f"{CHOICES[0].files[0]}.0123.part").write_bytes(b"GGUF")
    await claw.start()

    assert await (await claw.connect()).ask("Hello?") == "hi"
    assert stored(claw) == ["smollm2-1.7b.gguf"]


async def test_a_damaged_download_is_fetched_again(claw, hub):
    hub.faults = ["damage"]
    await claw.start()

    assert await (await claw.connect()).ask("Hello?") == "hi"
    assert hub.downloads == [0, 0]


async def test_a_hub_that_is_down_costs_no_better_model_and_the_next_message_tries_again(
    claw, hub, clock, monkeypatch
):
    has_memory(monkeypatch, 16 * GB)
    hub.status = 503
    await claw.start(clock=clock)
    client = await claw.connect()
    run = await client.send("Hello?")
    await claw.hooks.wait_for("model_call_started")

    for wait in (1, 5, 15, 30, 60):
        await client.next_event("activity", lambda each, wait=wait: f"in {wait} s" in each["text"])
        await clock.expire(wait)

    error = (await client.final(run))["errorMessage"]
    assert "Qwen3 4B could not be downloaded" in error and "claw setup" in error
    assert all(CHOICES[0].repository in path for path in hub.requests)
    hub.status = None
    assert await client.ask("And now?") == "hi"


async def test_a_message_outwaits_a_download_that_takes_hours(claw, hub, clock):
    hub.faults = ["hold"]
    await claw.start(clock=clock)
    asking = asyncio.create_task((await claw.connect()).ask("Hello?"))
    await claw.hooks.wait_for("model_call_started")

    for _ in range(2 * 3600 // KEEP_ALIVE_SECONDS):
        await clock.expire(KEEP_ALIVE_SECONDS)
    hub.release.set()

    assert await asking == "hi"


@pytest.mark.parametrize(("free", "name"), [(16, "Qwen3 4B"), (3, "Qwen3 1.7B"), (1, "Qwen3 1.7B")])
async def test_the_best_model_that_fits_in_memory_is_taken(claw, hub, monkeypatch, free, name):
    has_memory(monkeypatch, free * GB)
    hub.repositories |= {each.repository: {each.files[0]: b"GGUF" * 99} for each in CHOICES[:2]}
    hub.faults = ["hold"]
    await claw.start()
    client = await claw.connect()
    hub.release.set()

    ready = await client.next_event("activity", lambda each: each["state"] == "done")

    assert f"{name}, is ready" in ready["text"]
    assert (f"needs 4.0 GB of memory, and {free}.0 GB is free" in ready["text"]) == (free < 4)
    assert stored(claw) == [f"{name.lower().replace(' ', '-')}.gguf"]


async def test_a_full_disk_is_named_before_anything_is_downloaded(claw, hub, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    await claw.start()
    client = await claw.connect()

    error = (await client.final(await client.send("Hello?")))["errorMessage"]

    assert f"in {claw.paths.cache / 'models'}, and 0 MB is free" in error
    assert not hub.downloads


@pytest.mark.parametrize("other", ["key", "ollama", "config", "config without its key"])
async def test_nothing_is_downloaded_where_there_is_another_model(claw, hub, model, other):
    if other == "key":
        claw.env["ANTHROPIC_API_KEY"] = "sk-ant-api03-0123456789"
    elif other == "ollama":
        claw.env["OLLAMA_HOST"] = model.provider("ollama")["baseUrl"]
    elif other == "config":
        claw.configure({"models": model.config["models"]})
    else:
        claw.configure({"models": {"providers": {"anthropic": {}}}})
    await claw.start()

    (agent,) = (await (await claw.connect()).call("agents.list"))["agents"]

    assert "builtin" not in str(agent.get("model"))
    assert not hub.requests and not (claw.paths.cache / "models").exists()


async def test_a_server_that_is_added_later_takes_over_at_the_next_message(claw, hub, model):
    claw.env["OLLAMA_HOST"] = model.provider("ollama")["baseUrl"]
    models, model.models = model.models, []
    await claw.start()
    client = await claw.connect()
    assert await client.ask("Hello?") == "hi"

    model.models = models
    model.add("From Ollama.")

    assert await client.ask("And now?") == "From Ollama."


async def test_setup_offers_better_models_but_takes_this_one_by_name(claw, hub):
    assert "built-in" not in (await claw.run("setup")).stdout
    claw.env["ANTHROPIC_API_KEY"] = "sk-ant-api03-0123456789"

    done = await claw.run("setup", "--provider", "builtin")

    assert done.stdout.count("Downloading the built-in model") == 1, done.stderr
    await claw.start()
    assert await (await claw.connect()).ask("Hello?") == "hi"


@pytest.mark.heavy("kill")
async def test_it_starts_on_use_ends_when_idle_and_comes_back_after_a_crash(
    claw, hub, own_folder, clock
):
    await claw.start({"builtinModel": {"path": str(own_folder), "idleMinutes": 7}}, clock=clock)
    client = await claw.connect()
    await eventually(lambda: [name for name in stored(claw) if name.endswith(".gguf")])
    assert not servers()

    assert await client.ask("Hello?") == "hi"
    (first,) = servers()
    assert await client.ask("Again?") == "hi" and servers() == [first]
    await clock.expire(7 * 60)
    await eventually(lambda: not servers())

    assert await client.ask("Still there?") == "hi"
    servers()[0].kill()
    await eventually(lambda: not servers())
    assert await client.ask("And now?") == "hi"
    assert not hub.requests


async def test_it_is_free_even_where_the_money_is_spent(claw, hub):
    await claw.start({"budgets": {"gateway": {"usd": 0}}})
    client = await claw.connect()

    assert await client.ask("Hello?") == "hi"

    total = (await eventually(lambda: spent(client)))["total"]
    assert (total["cost"], total["unpricedTokens"]) == (0, 0)


async def spent(client):
    report = await client.call("ledger.usage")
    return report if report["total"]["tokens"] else None


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "holds no GGUF or safetensors file"),
        ({"a.gguf": b"", "b.gguf": b""}, "holds a.gguf, b.gguf. Name one"),
        ({"a.gguf": b"no model", "mmproj-a.gguf": b""}, "it did not start"),
        ({"a.safetensors": b"", "config.json": b"{}", "tokenizer.json": b"{}"}, "Get a GGUF file"),
    ],
)
async def test_a_folder_that_cannot_be_used_says_why(claw, hub, tmp_path, files, cause):
    (folder := tmp_path / "mine").mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    await claw.start({"builtinModel": {"path": str(folder)}})
    client = await claw.connect()

    assert cause in (await client.final(await client.send("Hello?")))["errorMessage"]
    assert not hub.requests
