import random

import pytest

from openclaw import ConfigError, Prices
from openclaw_models.api import MODELS, NoModel
from openclaw_testkit import Answer


def providers(**entries):
    return {"models": {"providers": entries}}


@pytest.fixture
async def service(claw, model):
    host = await claw.start(
        providers(
            first=model.provider(models=[{"id": "a"}, {"id": "both"}, {"id": "quick"}]),
            second=model.provider(models=[{"id": "b"}, {"id": "both"}, {"id": "org/deep"}]),
        ),
        {"agents": {"defaults": {"models": {"second/extra": {"alias": "Quick"}}}}},
    )
    return host.services[MODELS]


async def test_a_reference_goes_by_slash_alias_unique_provider_and_default(service):
    expected = {
        None: "first/a",
        "second/org/deep": "second/org/deep",
        " Second/b ": "second/b",
        "second/unlisted": "second/unlisted",
        "quick": "second/extra",
        "b": "second/b",
        "both": "first/both",
        "nowhere": "first/a",
    }
    assert {ref: service.resolve(ref).ref for ref in expected} == expected
    assert service.resolve("second/b") is service.resolve("second/b")


async def test_a_bad_reference_says_what_was_meant(service):
    for ref, hint in {
        "secnod/b": "Did you mean 'second'",
        "org/deep": "Did you mean 'second/org/deep'",
        "first/": "id is missing",
        "ollama/any": "OLLAMA_HOST=off",
    }.items():
        with pytest.raises(NoModel, match=hint):
            service.resolve(ref)


async def test_any_text_resolves_stably_or_is_refused(service):
    chance = random.Random(7)
    pieces = ["first", "second", "/", "/", " ", "b", "é", "quick", ":", "\n", ""]
    for _ in range(2000):
        ref = "".join(chance.choices(pieces, k=chance.randint(0, 5)))
        try:
            found = service.resolve(ref)
        except NoModel:
            assert "/" in ref
        else:
            assert service.resolve(found.ref) == found


async def test_settings_reach_the_request_and_edits_apply_live(claw, model, spare, stream):
    entry = model.provider("anthropic-messages", authHeader=True, headers={"X-Team": "blue"})
    tuning = {"p/test": {"params": {"temperature": 0.25, "maxTokens": 77}}}
    host = await claw.start(providers(p=entry), {"agents": {"defaults": {"models": tuning}}})
    await stream(host)
    sent = model.requests[0]
    assert (sent.body["temperature"], sent.body["max_tokens"]) == (0.25, 77)
    assert (sent.headers["X-Team"], sent.headers["Authorization"]) == (
        "blue",
        "Bearer scripted-key",
    )

    claw.configure(providers(p=spare.provider(apiKey="none")))
    await host.refresh_config()
    await stream(host)
    assert "Authorization" not in spare.requests[0].headers


async def test_a_reply_is_stamped_and_priced(claw, model, clock, stream):
    listed = [
        {"id": "paid", "cost": {"input": 3, "output": 15, "cacheRead": 0.3}},
        {"id": "zeros", "cost": {"input": 0, "output": 0}},
        {"id": "unknown"},
    ]
    host = await claw.start(providers(p=model.provider(models=listed)), clock=clock)
    model.add(Answer("hello there", cached=10))
    reply = (await stream(host, "paid"))[-1]
    assert (reply.provider, reply.model, reply.api) == ("p", "paid", "openai-completions")
    assert reply.timestamp == clock.now_ms()
    usage = reply.usage
    assert usage.cost == pytest.approx((usage.input * 3 + usage.output * 15 + 3) / 1e6)
    assert (await stream(host, "zeros"))[-1].usage.cost == 0
    assert (await stream(host, "unknown"))[-1].usage.cost is None


async def test_an_entry_inherits_from_its_preset(claw, model, acme, stream, keys):
    claw.env["ACME_API_KEY"] = "acme-secret-key"
    entry = {"models": [{"id": "big", "maxTokens": 50}]}
    host = await claw.start(providers(acme=entry), plugins=acme)
    big = host.services[MODELS].resolve(None)
    assert (big.context_window, big.max_tokens, big.prices) == (9000, 50, Prices(2, 10, 0.5))
    await stream(host)
    assert keys(model) == ["acme-secret-key"]


async def test_a_presets_key_goes_to_no_other_server(claw, spare, acme, stream, keys):
    claw.env["ACME_API_KEY"] = "acme-secret-key"
    elsewhere = {"baseUrl": f"{spare.url}/v1"}
    host = await claw.start(
        providers(acme=elsewhere, twin={"api": "acme-chat", **elsewhere}), plugins=acme
    )
    await stream(host, "acme/big")
    await stream(host, "twin/big")
    assert keys(spare) == ["", ""]
    assert host.secrets.redact("acme-secret-key") == "[redacted]"


async def test_a_mistaken_provider_spoils_only_itself(claw, model):
    entries = providers(typo=model.provider("olama"), bare={}, good=model.provider())
    service = (await claw.start(entries)).services[MODELS]
    assert service.resolve(None).ref == "good/test"
    with pytest.raises(NoModel, match="Did you mean 'ollama'"):
        service.resolve("typo/test")
    with pytest.raises(NoModel, match="needs a baseUrl"):
        service.resolve("bare/test")


async def test_a_bad_url_is_named(claw):
    with pytest.raises(ConfigError, match=r"models.providers.p.baseUrl.*expected a URL"):
        await claw.start(providers(p={"baseUrl": "localhost:8080"}))
