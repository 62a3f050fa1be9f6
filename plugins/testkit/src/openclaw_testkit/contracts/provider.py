"""The contract suite for providers."""

import asyncio
import socket
from collections.abc import AsyncGenerator, Awaitable, Mapping
from contextlib import aclosing
from dataclasses import replace
from types import MappingProxyType
from typing import Any, ClassVar

import pytest
import pytest_asyncio

from openclaw import (
    AssistantMessage,
    Endpoint,
    Image,
    Message,
    ModelError,
    ModelInfo,
    ModelRequest,
    Provider,
    Text,
    TextDelta,
    ThinkingDelta,
    ToolResult,
    UserMessage,
    tool,
)
from openclaw_testkit.contracts.base import Contract, registered
from openclaw_testkit.model import Answer, Failure, ScriptedModel, picture
from openclaw_testkit.scratch import Scratch

ABILITIES = ("tools", "argument text", "thinking", "images", "cached tokens", "listing")
KEY = "sk-contract-secret"


def _user(text: str) -> UserMessage:
    return UserMessage(content=(Text(text=text),))


@tool
def read(path: str) -> str:
    """Read a file."""
    raise AssertionError("a provider offers tools, and never runs one")


async def _failure(attempt: Awaitable[object]) -> ModelError:
    with pytest.raises(ModelError) as caught:
        await attempt
    return caught.value


class ProviderBench:
    """The provider under test, pointed at the scripted server."""

    def __init__(
        self, provider: Provider, model: ScriptedModel, url: str, lacks: Mapping[str, str]
    ) -> None:
        self.provider, self.model, self._lacks = provider, model, lacks
        self.endpoint = Endpoint(url, KEY)
        self.deltas: list[Any] = []
        """What came before the last reply."""

    def needs(self, *abilities: str) -> None:
        for ability in abilities:
            if reason := self._lacks.get(ability):
                pytest.skip(f"{self.provider.name} lacks {ability}: {reason}")

    def stream(self, *messages: Message, **endpoint: Any) -> AsyncGenerator[Any]:
        tools = () if "tools" in self._lacks else (read,)
        request = ModelRequest("Be brief.", messages or [_user("hi")], tools)
        info = ModelInfo("test", "contract")
        return self.provider.stream(replace(self.endpoint, **endpoint), info, request)

    async def ask(self, *messages: Message, **endpoint: Any) -> AssistantMessage:
        *self.deltas, reply = [item async for item in self.stream(*messages, **endpoint)]
        assert isinstance(reply, AssistantMessage), "a stream ends with the whole message"
        return reply

    def streamed(self, kind: type[TextDelta | ThinkingDelta]) -> str:
        return "".join(each.text for each in self.deltas if isinstance(each, kind))


class ProviderContract(Contract):
    """The tests that every provider must pass.

    Subclass it as `Test...`, with the provider's name as `api`. Its server is `model`.
    """

    api: ClassVar[str]
    base_path: ClassVar[str] = ""
    """What follows the server's address in `baseUrl`, such as `/v1`."""
    lacks: ClassVar[Mapping[str, str]] = MappingProxyType({})
    """Those of `ABILITIES` that the API or the provider does not have, each with the reason."""

    @pytest_asyncio.fixture
    async def bench(
        self, claw: Scratch, model: ScriptedModel, config: Mapping[str, Any]
    ) -> ProviderBench:
        assert set(self.lacks) <= set(ABILITIES)
        host = await claw.start(config)
        provider = registered(host, host.registry.providers, self.api)
        return ProviderBench(provider, model, model.url + self.base_path, self.lacks)

    async def test_a_reply_streams_and_ends_whole(self, bench: ProviderBench) -> None:
        bench.model.add(Answer(chunks=["Hé", "llo 🙂", "\n\n", "data: 杭州"]))
        reply = await bench.ask()
        assert reply.text == bench.streamed(TextDelta) == "Héllo 🙂\n\ndata: 杭州"
        assert reply.stop_reason == "stop"
        assert (reply.api, reply.provider, reply.model) == (self.api, "contract", "test")

    async def test_text_is_passed_on_before_the_reply_ends(self, bench: ProviderBench) -> None:
        hold = asyncio.Event()
        bench.model.add(Answer("first", hold=hold))
        async with aclosing(bench.stream(idle_seconds=5)) as stream, asyncio.timeout(30):
            assert await anext(stream) == TextDelta(text="first")
            hold.set()
            assert [item.content async for item in stream] == [(Text(text="first"),)]

    async def test_the_whole_conversation_is_sent(self, bench: ProviderBench) -> None:
        await bench.ask(_user("one é"), AssistantMessage(content=(Text(text="two"),)), _user("三"))
        [request] = bench.model.requests
        assert (request.model, request.system) == ("test", "Be brief.")
        sent = [(each.role, each.text) for each in request.messages]
        assert sent == [("user", "one é"), ("assistant", "two"), ("user", "三")]

    async def test_tokens_are_counted(self, bench: ProviderBench) -> None:
        bench.model.add("x" * 40)
        usage = (await bench.ask()).usage
        assert usage and (usage.input, usage.output) == (bench.model.requests[0].tokens, 11)

    async def test_cached_tokens_are_not_counted_twice(self, bench: ProviderBench) -> None:
        bench.needs("cached tokens")
        bench.model.add(Answer("x", cached=20))
        usage = (await bench.ask()).usage
        assert usage and (usage.input, usage.cache_read) == (
            bench.model.requests[0].tokens - 20,
            20,
        )

    async def test_a_reply_that_used_up_its_tokens_says_so(self, bench: ProviderBench) -> None:
        bench.model.add(Answer("and the", truncated=True))
        assert (await bench.ask()).stop_reason == "length"

    async def test_calls_come_whole_and_their_results_go_back(self, bench: ProviderBench) -> None:
        bench.needs("tools")
        asked = [("read", {"path": name * 30}) for name in "aé"]
        bench.model.add(Answer(calls=asked))
        reply = await bench.ask()
        assert bench.model.requests[0].tools == ["read"] and reply.stop_reason == "toolUse"
        assert [(call.name, call.arguments) for call in reply.tool_calls] == asked
        results = [
            ToolResult(content=(Text(text=text),), tool_call_id=call.id, tool_name=call.name)
            for call, text in zip(reply.tool_calls, ("zero", "one"), strict=True)
        ]
        await bench.ask(_user("hi"), reply, *results)
        _, said, *sent = bench.model.requests[1].messages
        by_id = {each.call_id: each.text for each in sent}
        assert [(call.name, call.arguments) for call in said.calls] == asked
        assert [by_id[call.id] for call in said.calls] == ["zero", "one"]

    async def test_unreadable_arguments_mark_the_call(self, bench: ProviderBench) -> None:
        bench.needs("tools", "argument text")
        bench.model.add(Answer(calls=[("read", '{"path": "a'), ("read", "[1]"), ("read", "")]))
        calls = (await bench.ask()).tool_calls
        assert [(bool(c.error), c.arguments) for c in calls] == [
            (True, {}),
            (True, {}),
            (False, {}),
        ]

    async def test_thinking_is_apart_from_the_text(self, bench: ProviderBench) -> None:
        bench.needs("thinking")
        bench.model.add(Answer("said", thinking="private"))
        reply = await bench.ask()
        assert [block.type for block in reply.content] == ["thinking", "text"]
        assert (bench.streamed(ThinkingDelta), reply.text) == ("private", "said")

    async def test_an_image_is_sent(self, bench: ProviderBench) -> None:
        bench.needs("images")
        image = Image(data=picture(), mime_type="image/png")
        await bench.ask(UserMessage(content=(Text(text="look"), image)))
        [sent] = bench.model.requests[0].messages
        assert (sent.text, sent.images) == ("look", [image.data])

    async def test_a_stream_that_breaks_is_an_error_and_the_next_works(
        self, bench: ProviderBench
    ) -> None:
        bench.model.add(Answer("half", break_off=True))
        assert (await _failure(bench.ask())).kind == "network"
        assert (await bench.ask()).text == "ok"

    async def test_an_error_inside_a_stream_is_no_shorter_reply(self, bench: ProviderBench) -> None:
        bench.model.add(Answer("so far", error=Failure(529, "Overloaded")))
        assert "Overloaded" in str(await _failure(bench.ask()))

    async def test_a_refusal_has_its_kind_and_its_reason(self, bench: ProviderBench) -> None:
        kinds = {400: "invalid", 401: "auth", 402: "billing", 429: "rate_limit", 503: "overloaded"}
        for status, kind in kinds.items():
            bench.model.add(Failure(status, "the server's words", {"Retry-After": "3"}))
            error = await _failure(bench.ask())
            assert error.kind == kind and "the server's words" in str(error)
            assert error.retry_after == 3 or status != 429
        assert len(bench.model.requests) == len(kinds), "retrying is the host's job"

    async def test_a_full_window_is_an_overflow(self, bench: ProviderBench) -> None:
        bench.model.context_window = 200
        assert (await _failure(bench.ask(_user("x" * 900)))).kind == "overflow"

    async def test_the_key_is_sent_and_never_repeated(self, bench: ProviderBench) -> None:
        bench.model.api_keys = {KEY}
        assert (await bench.ask(headers={"X-Team": "blue"})).text == "ok"
        assert bench.model.requests[0].headers.get("X-Team") == "blue"
        bench.model.add(Failure(401, f"{KEY} has been revoked"))
        assert KEY not in str(await _failure(bench.ask()))

    async def test_silence_is_a_timeout(self, bench: ProviderBench) -> None:
        bench.model.add(Answer("so far", hold=asyncio.Event()))
        async with asyncio.timeout(30):
            assert (await _failure(bench.ask(idle_seconds=0.2))).kind == "timeout"

    async def test_a_closed_port_is_a_network_error(self, bench: ProviderBench) -> None:
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            url = f"http://127.0.0.1:{closed.getsockname()[1]}"
            assert (await _failure(bench.ask(base_url=url))).kind == "network"

    async def test_models_are_listed(self, bench: ProviderBench) -> None:
        bench.needs("listing")
        found = await bench.provider.list_models(bench.endpoint)
        assert [each.id for each in found] == bench.model.models
        bench.model.api_keys = {"another"}
        error = await _failure(bench.provider.list_models(bench.endpoint))
        assert error.kind == "auth" and KEY not in str(error)
