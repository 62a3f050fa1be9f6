"""The contract suite for channels."""

from __future__ import annotations

import asyncio
import itertools
import logging
import re
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pytest

from openclaw import Block, Clock, Host, Upload
from openclaw_testkit.channels.driver import ABILITIES, Driver, Posted, Said
from openclaw_testkit.contracts.base import Contract, registered
from openclaw_testkit.model import Answer, ScriptedModel
from openclaw_testkit.scratch import Scratch, plugin
from openclaw_testkit.waiting import eventually

if TYPE_CHECKING:
    from openclaw_testkit.gateway import Client

_ARRIVAL_RECORDER = """
from openclaw import hookimpl

@hookimpl
def message_received(host, message):
    with (host.paths.state / "arrivals").open("a") as file:
        file.write(".")
"""


class ChannelBench:
    """A channel, its fake platform and a model, in a scratch install."""

    client: Client
    clock: Clock | None = None

    def __init__(self, claw: Scratch, model: ScriptedModel, driver: Driver) -> None:
        self.claw, self.model, self.driver = claw, model, driver
        self._numbers = itertools.count(1)
        self.configure(**{"allowFrom": [driver.owner], **driver.config})
        claw.configure(model.config, {"messages": {"queue": {"mode": "followup"}}})

    def configure(self, **keys: Any) -> None:
        self.claw.configure({"channels": {self.driver.channel: keys}})

    def needs(self, ability: str) -> None:
        if reason := self.driver.lacks.get(ability):
            pytest.skip(f"{self.driver.channel} lacks {ability}: {reason}")

    async def start(self, **plugins: object) -> Host:
        host = await self.claw.start(plugins=plugins, clock=self.clock)
        registered(host, host.registry.channels, self.driver.channel)
        assert not host.plugins.failures and not host.config.warnings
        await self.until_connected()
        return host

    async def until_connected(self) -> None:
        async def is_connected() -> bool:
            return bool((await self.status())["connected"])

        self.client = await self.claw.connect()
        await eventually(is_connected)

    async def status(self) -> dict[str, Any]:
        answer = await self.client.call("channels.status")
        status: dict[str, Any] = answer["channelAccounts"][self.driver.channel][0]
        return status

    async def say(self, text: str, sender: str | None = None, **more: Any) -> Said:
        message = Said(next(self._numbers), sender or self.driver.owner, text, **more)
        await self.driver.deliver(message)
        return message

    async def until(self, ending: str) -> list[Posted]:
        """Wait for a post that ends so, and return all the posts."""
        posts = self.driver.posts
        await eventually(lambda: any(each.text.rstrip().endswith(ending) for each in posts()))
        return list(posts())

    async def texts_until(self, ending: str) -> list[str]:
        return [each.text.strip() for each in await self.until(ending)]


class ChannelContract(Contract):
    """The tests that every channel must pass.

    Subclass it as `Test...`, with a fixture named `driver`.
    """

    @pytest.fixture
    def bench(
        self, claw: Scratch, model: ScriptedModel, driver: Driver, config: Mapping[str, Any]
    ) -> ChannelBench:
        assert set(driver.lacks) <= set(ABILITIES)
        claw.configure(config)
        return ChannelBench(claw, model, driver)

    async def test_a_direct_message_is_answered(self, bench: ChannelBench) -> None:
        bench.model.add("Grüß dich, 你好")
        await bench.start()
        await bench.say("is 1 < 2 & é 好?")
        [post] = await bench.until("你好")
        assert (post.chat, post.text) == (
            bench.driver.chat_of(bench.driver.owner),
            "Grüß dich, 你好",
        )
        assert "is 1 < 2 & é 好?" in bench.model.requests[0].last

    async def test_a_stranger_pairs_and_gets_a_conversation_apart(
        self, bench: ChannelBench
    ) -> None:
        driver, model = bench.driver, bench.model
        model.add("noted", "welcome")
        await bench.start()
        await bench.say("my pin is 7391")
        await bench.until("noted")
        await bench.say("let me in", driver.stranger)
        offer = (await eventually(lambda: driver.posts()[1:]))[0]
        assert offer.chat == driver.chat_of(driver.stranger) and len(model.requests) == 1
        code = re.findall(r"\b[A-HJ-NP-Z2-9]{8}\b", offer.text)[0]
        await bench.client.call("channels.pairing.approve", code=code)
        await bench.say("hello again", driver.stranger)
        assert (await bench.until("welcome"))[-1].chat == offer.chat
        assert b"my pin" not in model.requests[1].raw and b"let me in" not in model.requests[1].raw

    async def test_a_group_is_answered_when_it_mentions_the_bot(self, bench: ChannelBench) -> None:
        bench.needs("groups")
        driver = bench.driver
        bench.configure(groupPolicy="open")
        bench.model.add("at noon")
        await bench.start()
        await bench.say("lunch is at noon", driver.stranger, in_group=True)
        await bench.say("when do we eat?", in_group=True, mentions_bot=True)
        assert [post.chat for post in await bench.until("at noon")] == [driver.group]
        [request] = bench.model.requests
        assert "lunch is at noon" in request.last and "when do we eat?" in request.last

    async def test_a_group_that_is_not_allowed_is_ignored(
        self, bench: ChannelBench, caplog: pytest.LogCaptureFixture
    ) -> None:
        bench.needs("groups")
        caplog.set_level(logging.INFO, "openclaw_messaging")
        await bench.start()
        await bench.say("hello", in_group=True, mentions_bot=True)
        await eventually(lambda: "groupPolicy" in caplog.text)
        assert not bench.model.requests and not bench.driver.posts()

    async def test_the_model_is_told_of_what_cannot_be_read(self, bench: ChannelBench) -> None:
        await bench.start()
        await bench.say("", is_unknown_kind=True)
        await bench.until("ok")
        assert "could not be read" in bench.model.requests[0].last

    async def test_a_reply_brings_what_it_quotes(self, bench: ChannelBench) -> None:
        for ability in ("quotes", "groups", "files"):
            bench.needs(ability)
        bench.configure(groupPolicy="open", historyLimit=0)
        file = Upload("menu.pdf", "application/pdf", b"%PDF-1.4 soup")
        await bench.start()
        menu = await bench.say("for Friday", bench.driver.stranger, in_group=True, file=file)
        await bench.say("is it vegan?", in_group=True, mentions_bot=True, replies_to=menu)
        await bench.until("ok")
        [request] = bench.model.requests
        assert "for Friday" in request.last and "menu.pdf" in request.last
        [saved] = bench.claw.paths.state.glob("**/attachments/*/*menu.pdf")
        assert saved.read_bytes() == file.data

    async def test_a_long_paste_gets_one_answer(self, bench: ChannelBench, clock: Clock) -> None:
        size = bench.driver.cuts_at
        pieces = ["a" * size, "b" * size, "the end"] if size else ["a" * bench.driver.limit]
        bench.clock = clock  # So the wait for the next piece never runs out.
        await bench.start()
        for piece in pieces:
            await bench.say(piece)
        last = (await bench.model.wait_for(1)).last
        assert "".join(pieces) in "".join(last.split("\n"))

    async def test_a_repeat_runs_nothing_even_after_a_restart(self, bench: ChannelBench) -> None:
        bench.model.add("first", "second")
        host = await bench.start()
        message = await bench.say("one")
        await bench.until("first")
        await bench.driver.deliver(message)
        await host.stop()
        await bench.start()
        await bench.driver.deliver(message)
        await bench.say("two")
        assert await bench.texts_until("second") == ["first", "second"]
        assert "two" in bench.model.requests[1].last and len(bench.model.requests) == 2

    async def test_a_long_reply_arrives_whole_in_pieces(self, bench: ChannelBench) -> None:
        count = max(5000, bench.driver.limit)
        bench.model.add("😀" * count + " end")
        await bench.start()
        await bench.say("smile")
        texts = await bench.texts_until("end")
        assert "".join(texts).replace(" ", "") == "😀" * count + "end"
        assert all(len(text.encode("utf-16-le")) // 2 <= bench.driver.limit for text in texts)

    async def test_a_long_code_block_is_code_in_every_piece(self, bench: ChannelBench) -> None:
        bench.needs("code")
        lines = [f"if a < {n} & b_c_d: x *= 2" for n in range(max(240, bench.driver.limit // 15))]
        bench.model.add(Answer(chunks=["```python\n" + "\n".join(lines) + "\n```\nend"]))
        await bench.start()
        await bench.say("code")
        posts = await bench.until("end")
        assert len(posts) > 1
        assert [line for post in posts for line in post.code.strip().splitlines()] == lines

    async def test_what_only_looks_like_markup_stays_text(self, bench: ChannelBench) -> None:
        text = "Ann <ann@example.com> has a_b_c, <b>1 & 2</b> and **unclosed"
        bench.model.add(text)
        await bench.start()
        await bench.say("who?")
        assert await bench.texts_until("unclosed") == [text]

    async def test_emphasis_in_text_without_spaces_shows_no_marks(
        self, bench: ChannelBench
    ) -> None:
        bench.model.add("**天气：**晴、これは*「大事」*です。~~옛날(1)~~은 끝")
        await bench.start()
        await bench.say("weather?")
        assert await bench.texts_until("끝") == ["天气：晴、これは「大事」です。옛날(1)은 끝"]

    async def test_a_model_notifies_nobody(self, bench: ChannelBench) -> None:
        bench.needs("pings")
        bench.model.add(f"{bench.driver.ping} wake up")
        await bench.start()
        await bench.say("ping them")
        assert not any(post.pings for post in await bench.until("wake up"))

    async def test_silence_posts_nothing(self, bench: ChannelBench) -> None:
        bench.model.add(Answer(chunks=["NO", "_RE", "PLY"]), "Done.\nNO_REPLY")
        await bench.start()
        await bench.say("one")
        await bench.say("two")
        assert await bench.texts_until("Done.") == ["Done."]

    async def test_a_preview_becomes_the_reply(self, bench: ChannelBench) -> None:
        bench.needs("edits")
        bench.configure(streaming="partial")
        hold = asyncio.Event()
        bench.model.add(Answer("All of it.", hold=hold), "next")
        await bench.start()
        await bench.say("one")
        await bench.until("All of it.")
        hold.set()
        await bench.say("two")
        assert await bench.texts_until("next") == ["All of it.", "next"]

    async def test_a_rate_limit_is_waited_out(self, bench: ChannelBench) -> None:
        bench.needs("rate limits")
        bench.model.add("first", "second")
        await bench.start()
        bench.driver.refuse_next_send(2)
        began = time.monotonic()
        await bench.say("one")
        await bench.say("two")
        assert await bench.texts_until("second") == ["first", "second"]
        assert time.monotonic() - began >= 2

    async def test_a_failed_send_is_tried_again(self, bench: ChannelBench) -> None:
        bench.model.add("first", "second")
        await bench.start()
        bench.driver.refuse_next_send(None)
        await bench.say("one")
        await bench.say("two")
        assert await bench.texts_until("second") == ["first", "second"]

    async def test_a_lost_connection_is_reported_and_mended(self, bench: ChannelBench) -> None:
        bench.needs("reconnection")

        async def has_noticed() -> bool:
            return bool((await bench.status()).get("lastError"))

        bench.model.add("back")
        await bench.start()
        await bench.driver.drop()
        await eventually(has_noticed)
        await bench.until_connected()
        await bench.say("there?")
        assert await bench.texts_until("back") == ["back"]

    async def test_secrets_stay_out_of_status_and_logs(
        self, bench: ChannelBench, caplog: pytest.LogCaptureFixture
    ) -> None:
        caplog.set_level(logging.WARNING, "aiohttp.access")  # That is the fake's own log.
        caplog.set_level(logging.INFO)  # Last, since each call also sets what is captured.
        await bench.start()
        bench.driver.refuse_next_send(None)
        await bench.say("hello")
        await bench.until("ok")
        shown = f"{await bench.status()} {caplog.text}"
        assert not [secret for secret in bench.driver.secrets if secret in shown]

    async def test_a_file_comes_in_and_goes_out(self, bench: ChannelBench) -> None:
        bench.needs("files")
        file = Upload("notes.pdf", "application/pdf", b"%PDF-1.4 \x00\xff notes")
        call = ("message", {"media": "out.pdf"})
        bench.model.add(Answer(calls=[call]), "there")
        await bench.start()
        (bench.claw.workspace / "out.pdf").write_bytes(b"%PDF-1.4 \xfe out")
        await bench.say("swap", file=file)
        [sent] = [post.file for post in await bench.until("there") if post.file]
        assert (sent.name, sent.data) == ("out.pdf", b"%PDF-1.4 \xfe out")
        [saved] = bench.claw.workspace.glob("attachments/*/*notes.pdf")
        assert saved.read_bytes() == file.data

    async def test_a_file_that_is_too_big_is_told(self, bench: ChannelBench) -> None:
        bench.needs("files")
        bench.configure(mediaMaxMb=0.01)
        await bench.start()
        await bench.say("look", file=Upload("big.pdf", "application/pdf", bytes(20_000)))
        assert "big.pdf" in (await bench.texts_until("ok"))[0]
        assert not list(bench.claw.workspace.glob("attachments/*/*"))

    async def test_send_goes_out_once_for_its_key(self, bench: ChannelBench) -> None:
        await bench.start()
        chat = bench.driver.chat_of(bench.driver.owner)
        params = {"to": chat, "text": "news", "idempotencyKey": "k1"}
        first, second = [await bench.client.call("send", **params) for _ in range(2)]
        assert first["messageId"] and first == second
        assert [(post.chat, post.text) for post in await bench.until("news")] == [(chat, "news")]

    async def test_a_hook_that_cancels_lets_nothing_out(self, bench: ChannelBench) -> None:
        def judge(message: Any) -> Block | None:
            return Block() if "secret" in message.text else None

        bench.model.add(Answer(calls=[("message", {"message": "a secret"})]), "my secret", "fine")
        await bench.start(censor=plugin(message_sending=judge))
        await bench.say("one")
        await bench.say("two")
        assert await bench.texts_until("fine") == ["fine"]

    async def test_a_stop_leaves_nothing_running(
        self, bench: ChannelBench, caplog: pytest.LogCaptureFixture
    ) -> None:
        host = await bench.start()
        await bench.say("hello")
        await bench.until("ok")
        await host.stop()
        assert not [each for each in caplog.records if each.levelno >= logging.ERROR]
        assert "did not stop" not in caplog.text and "its cancellation" not in caplog.text

    async def test_messages_accepted_before_a_kill_are_answered_once_in_order(
        self, bench: ChannelBench
    ) -> None:
        claw, model = bench.claw, bench.model
        claw.add_plugin("arrivals", _ARRIVAL_RECORDER)
        arrivals = claw.paths.state / "arrivals"
        model.add(Answer(hold=asyncio.Event()))
        model.respond = lambda request: "re " + re.findall(r"errand\d", request.last)[-1]
        daemon = await claw.up()
        await bench.until_connected()
        for number in range(3):
            await bench.say(f"errand{number}")
        await model.wait_for(1)
        await eventually(lambda: arrivals.exists() and arrivals.read_text() == "...")
        await daemon.kill()
        await claw.up()
        assert await bench.texts_until("errand2") == [f"re errand{n}" for n in range(3)]
