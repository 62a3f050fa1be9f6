import asyncio
import random

import pytest
from aiohttp import web

from openclaw import ClawError, EmbedderOptions
from openclaw_memory_core.api import MEMORY, Reader
from openclaw_testkit.embeddings import KEY, FakeEmbeddings

SERVICES = ["openai", "gemini", "voyage", "mistral"]


@pytest.fixture
async def server():
    async with FakeEmbeddings() as server:
        yield server


@pytest.fixture
def embedder(claw, server, clock):
    async def create(service, key=KEY):
        host = await claw.start(clock=clock)
        options = EmbedderOptions(base_url=server.base_url(service), credential=key)
        return host.registry.embedders[service].create(host, options)

    return create


@pytest.mark.parametrize("service", SERVICES)
async def test_any_texts_fit_the_limits_and_keep_their_order(embedder, server, service):
    pick = random.Random(7).choice
    server.dimensions = 16
    short = [f"note {n}" for n in range(2100)]
    long = [f"w{n} " + pick("x猫🙂") * pick([1, 3000, 40_000]) for n in range(130)]
    vectors = await (await embedder(service)).embed([*short, *long, "", "\ud800"], is_query=False)
    sent = [text for request in server.requests for text in request.texts]
    assert sent[:2100] == short and all(map(str.startswith, long, sent[2100:]))
    assert len(sent) == 2232 and vectors == [server.vector(text) for text in sent]


@pytest.mark.parametrize(
    ("service", "modes"),
    [("gemini", ["RETRIEVAL_QUERY", "RETRIEVAL_DOCUMENT"]), ("voyage", ["query", "document"])],
)
async def test_a_query_is_told_from_a_document(embedder, server, service, modes):
    made = await embedder(service)
    for is_query in (True, False):
        await made.embed(["tea"], is_query=is_query)
    assert [request.mode for request in server.requests] == modes


@pytest.mark.parametrize("service", SERVICES)
@pytest.mark.plugins("memory-core", "memory-sqlite")
async def test_the_first_key_in_order_is_detected(claw, server, service):
    claw.env |= {f"{each.upper()}_API_KEY": KEY for each in SERVICES[SERVICES.index(service) :]}
    search = {"remote": {"baseUrl": server.base_url(service)}}
    host = await claw.start({"agents": {"defaults": {"memorySearch": search}}})
    memory = host.services[MEMORY]
    await memory.save(Reader.owner(), "The car is at the garage.")
    server.synonyms["automobile"] = "car"
    await memory.index(Reader.owner())
    found = await memory.search(Reader.owner(), "automobile")
    assert not found.degraded and "garage" in found.results[0].text
    assert {request.service for request in server.requests} == {service}


async def test_a_missing_key_is_named(claw):
    host = await claw.start()
    with pytest.raises(ClawError, match="VOYAGE_API_KEY"):
        host.registry.embedders["voyage"].create(host, EmbedderOptions())


@pytest.mark.parametrize("service", SERVICES)
async def test_an_error_never_shows_the_key(embedder, service):
    with pytest.raises(ClawError, match=f"{service}/.*401") as caught:
        await (await embedder(service, "sk-wrong-secret")).embed(["tea"], is_query=True)
    assert "wrong-secret" not in str(caught.value)


@pytest.mark.parametrize(
    "data",
    [
        None,
        [],
        [{"index": 0, "embedding": [1]}, {"index": 0, "embedding": [2]}],
        [{"embedding": [1]}, {"embedding": [1, 2]}],
        [{"embedding": [1]}, {"embedding": ["1"]}],
        [{"embedding": [1]}, {"embedding": [float("nan")]}],
    ],
)
async def test_a_misshapen_answer_is_an_error(embedder, server, data):
    server.next_answers.append(web.json_response({"data": data}))
    with pytest.raises(ClawError, match="does not speak this API"):
        await (await embedder("openai")).embed(["a", "b"], is_query=False)


async def test_documents_wait_out_a_rate_limit_and_queries_do_not(embedder, server, clock):
    made = await embedder("mistral")
    server.next_answers += [web.Response(status=429, headers={"Retry-After": "7"}) for _ in "ab"]
    with pytest.raises(ClawError, match="429"):
        await made.embed(["tea"], is_query=True)
    waiting = asyncio.create_task(made.embed(["tea"], is_query=False))
    await clock.expire(7)
    assert await waiting == [server.vector("tea")]
