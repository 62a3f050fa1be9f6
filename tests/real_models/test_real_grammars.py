"""A small model's grammar on real servers. Without it, this model would write no such JSON."""

import json
from dataclasses import replace

import pytest

from openclaw import Endpoint, ModelRequest, Prices, Text, Tool, UserMessage
from openclaw_models.small.prompt import REPLY_KEYS, answer_schema

pytestmark = pytest.mark.heavy("real model")

# As MCP servers write them. Put into a grammar as it is, each fails the request or the server.
AWKWARD = {
    "unanchored": {"type": "string", "pattern": "[a-z]+"},
    "classes": {"type": "string", "pattern": r"^\d+\s\w$"},
    "long": {"type": "string", "maxLength": 100_000},
    "many": {"type": "array", "items": {"not": {"type": "null"}}, "maxItems": 5000},
    "untyped": {"description": "Anything."},
    "referring": {"$ref": "#/properties/long"},
}


def offered(name, properties, *required):
    tool = Tool(lambda: None, name=name)
    tool.parameters = {"type": "object", "properties": properties, "required": required}
    return tool


async def test_ollama_says_that_its_model_is_small_and_free(claw, ollama):
    provider = (await claw.start()).registry.providers["ollama"]

    (found,) = await provider.list_models(Endpoint(f"http://{ollama}"))

    assert (found.small, found.prices, found.context_window) == (True, Prices(0, 0), 2048)


@pytest.mark.parametrize("api", ["ollama", "openai-completions"])
async def test_an_answer_is_held_to_the_grammar_whatever_tools_there_are(claw, request, api):
    if api == "ollama":
        endpoint = Endpoint(f"http://{request.getfixturevalue('ollama')}")
    else:
        endpoint = Endpoint(f"{request.getfixturevalue('llama_server')}/v1")
    provider = (await claw.start()).registry.providers[api]
    (found,) = await provider.list_models(endpoint)
    model = replace(found, max_tokens=30, params={"temperature": 0})
    toss = offered("toss", {"side": {"oneOf": [{"const": "heads"}, {"const": "tails"}]}}, "side")
    schema = answer_schema([toss, offered("odd", AWKWARD)])
    del schema["anyOf"][: len(REPLY_KEYS)]  # It may not reply, so it must call one of them.
    asked = ModelRequest("", [UserMessage(content=[Text(text="Toss a coin")])], schema=schema)

    *deltas, reply = [item async for item in provider.stream(endpoint, model, asked)]

    assert json.loads(reply.text) in ({"toss": {"side": "heads"}}, {"toss": {"side": "tails"}})
    assert "".join(each.text for each in deltas) == reply.text
