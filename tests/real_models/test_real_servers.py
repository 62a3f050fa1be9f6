"""What the scripted server claims of the real ones, checked against them."""

from dataclasses import replace

import pytest

from openclaw import Endpoint, ModelError, ModelRequest, Text, UserMessage

pytestmark = pytest.mark.heavy("real model")


@pytest.fixture(params=["openai-completions", "anthropic-messages", "ollama"])
def api(request):
    return request.param


@pytest.fixture
def endpoint(request, api):
    if api == "ollama":
        return Endpoint(f"http://{request.getfixturevalue('ollama')}")
    return Endpoint(f"{request.getfixturevalue('llama_server')}/v1")


@pytest.fixture
async def ask(claw, api, endpoint):
    provider = (await claw.start()).registry.providers[api]
    (found,) = await provider.list_models(endpoint)

    async def ask(text, **changes):
        request = ModelRequest("Be brief.", [UserMessage(content=[Text(text=text)])])
        stream = provider.stream(endpoint, replace(found, max_tokens=3, **changes), request)
        return [item async for item in stream][-1]

    return ask


async def test_the_whole_prompt_is_read_and_the_output_limit_kept(ask):
    short, long = await ask("Count to ten."), await ask("Count to ten." + " Go" * 50)
    assert (short.stop_reason, short.usage.output) == ("length", 3)
    assert long.usage.total - long.usage.output == short.usage.total - 3 + 50


async def test_a_prompt_beyond_the_window_is_an_overflow(ask):
    with pytest.raises(ModelError) as caught:
        await ask("word " * 3000)
    assert caught.value.kind == "overflow"


@pytest.mark.parametrize("api", ["ollama"])
async def test_ollama_uses_the_configured_window(ask):
    with pytest.raises(ModelError, match="context length"):
        await ask("word " * 300, context_window=256)
    assert (await ask("word " * 300, context_window=512)).usage.input > 300
