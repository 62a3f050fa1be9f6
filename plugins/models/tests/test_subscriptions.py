"""A subscription's sign-in is no API key. It is never sent, so no request leaves these tests."""

import shutil
from pathlib import Path

import pytest

from openclaw import RpcError

STORED = Path(__file__).with_name("stored_subscriptions.json")
"""What release 0.1.0 wrote for an Anthropic token and a ChatGPT sign-in."""
TOKENS = {"anthropic": "sk-ant-oat01-a-secret", "openai": "eyJhbGciOiJSUzI1NiJ9.a-secret.x"}


@pytest.fixture(autouse=True)
def nowhere(claw, model):
    claw.env["HTTPS_PROXY"] = model.url  # Should one be sent after all.


async def test_stored_ones_are_not_ready_and_say_to_get_a_key(claw, add_key):
    folder = claw.paths.state / "agents/main/agent"
    folder.mkdir(parents=True)
    shutil.copy(STORED, folder / "claw-credentials.json")
    claw.env["ANTHROPIC_API_KEY"] = TOKENS["anthropic"]
    claw.configure({"agents": {"defaults": {"model": "openai/gpt-6-sol"}}})

    listed = (await claw.run("auth", "list", "--json")).json()["credentials"]
    assert [each["state"] for each in listed] == ["unusable"] * 3
    shown = (await claw.run("auth", "list")).stdout
    assert "Get an API key" in shown and "a-secret" not in shown
    await claw.start()
    with pytest.raises(RpcError, match=r"ChatGPT sign-in.*Get an API key"):
        await (await claw.connect()).ask("hi")

    await add_key("openai", "sk-a-real-key")
    listed = (await claw.run("auth", "list", "--json")).json()["credentials"]
    assert [each["id"] for each in listed if each["state"] == "ready"] == ["openai:default"]


@pytest.mark.parametrize("provider", TOKENS)
async def test_one_that_is_typed_is_refused(claw, provider):
    for command in (["auth", "add", provider], ["setup", "--provider", provider, "--key-stdin"]):
        done = await claw.run(*command, stdin=TOKENS[provider])
        assert done.code == 1 and "Get an API key" in done.stderr
    assert not (claw.paths.state / "agents").exists()


async def test_a_proxy_may_take_one(claw, model, add_key):
    claw.configure({"models": {"providers": {"anthropic": {"baseUrl": model.url}}}})
    await add_key("anthropic", TOKENS["anthropic"], "--token")
    [listed] = (await claw.run("auth", "list", "--json")).json()["credentials"]
    assert listed["state"] == "ready"
