"""The example in docs/writing-a-channel.md, as it is printed, against a fake homeserver."""

import asyncio
import html
import re
from pathlib import Path

import pytest
from aiohttp import web

from openclaw_testkit.channels import Driver, Posted
from openclaw_testkit.contracts import ChannelContract

GUIDE = Path(__file__).parents[3] / "docs" / "writing-a-channel.md"
BOT = "@claw:example.org"
MAX_EVENT_BYTES = 65_536


class Homeserver(Driver):
    channel, limit = "matrix", 4000
    owner, stranger, group = "@ann:example.org", "@Bob:example.org", "!Team:example.org"
    secrets = ("syt_example_token",)
    ping = "@room"

    def __init__(self):
        self.lacks = dict.fromkeys(
            ("files", "edits", "quotes"), "it is left out to keep the example short"
        )
        self.events, self.sent = [], {}
        self.news = asyncio.Event()
        self.refusals, self.must_drop = [], False
        self.app = web.Application(middlewares=[self.authenticate])
        base = "/_matrix/client/v3"
        self.app.router.add_get(base + "/account/whoami", self.whoami)
        self.app.router.add_get(base + "/sync", self.sync)
        self.app.router.add_get(base + "/rooms/{room}/joined_members", self.members)
        self.app.router.add_put(base + "/rooms/{room}/send/m.room.message/{txn}", self.send)

    @property
    def config(self):
        return {"homeserver": self.url, "accessToken": self.secrets[0]}

    def chat_of(self, person):
        return f"!with-{person[1:]}"

    async def deliver(self, message):
        mentions = {"user_ids": [BOT] if message.mentions_bot else []}
        content = {"msgtype": "m.text", "body": message.text, "m.mentions": mentions}
        if message.is_unknown_kind:
            content = {"msgtype": "org.example.hologram", "body": ""}
        room = self.group if message.in_group else self.chat_of(message.sender)
        self.add(room, f"$in{message.number}", message.sender, content)

    def posts(self):
        return list(self.sent.values())

    def refuse_next_send(self, retry_after):
        self.refusals.append(retry_after)

    async def drop(self):
        self.must_drop = True
        self.news.set()

    def add(self, room, id, sender, content):
        event = {"type": "m.room.message", "event_id": id, "sender": sender, "content": content}
        self.events.append((room, event))
        self.news.set()

    @web.middleware
    async def authenticate(self, request, handler):
        if request.headers.get("Authorization") != f"Bearer {self.secrets[0]}":
            return refusal(401, "M_UNKNOWN_TOKEN")
        return await handler(request)

    async def whoami(self, request):
        return web.json_response({"user_id": BOT})

    async def sync(self, request):
        since = int(request.query.get("since", "s0")[1:])
        while "timeout" in request.query and since == len(self.events) and not self.must_drop:
            self.news.clear()
            await self.news.wait()
        if self.must_drop:
            self.must_drop = False
            return refusal(502, "M_UNKNOWN")
        rooms = {}
        for room, event in self.events[since:]:
            rooms.setdefault(room, {"timeline": {"events": []}})["timeline"]["events"].append(event)
        return web.json_response({"next_batch": f"s{len(self.events)}", "rooms": {"join": rooms}})

    async def members(self, request):
        room = request.match_info["room"]
        people = [p for p in (self.owner, self.stranger) if room in (self.group, self.chat_of(p))]
        return web.json_response({"joined": {each: {} for each in (BOT, *people)}})

    async def send(self, request):
        if self.refusals:
            if seconds := self.refusals.pop():
                return refusal(429, "M_LIMIT_EXCEEDED", retry_after_ms=seconds * 1000)
            return refusal(500, "M_UNKNOWN")
        if len(await request.read()) > MAX_EVENT_BYTES:
            return refusal(413, "M_TOO_LARGE")
        content, room, txn = await request.json(), *request.match_info.values()
        if txn not in self.sent:
            markup = content.get("formatted_body") or html.escape(content["body"])
            code = "".join(re.findall("<pre>(.*?)</pre>", markup, re.DOTALL))
            pings = "m.mentions" not in content and "@room" in content["body"]
            self.sent[txn] = Posted(room, shown(markup), shown(code), pings=pings)
            self.add(room, f"${txn}", BOT, content)
        return web.json_response({"event_id": f"${txn}"})


def refusal(status, code, **more):
    return web.json_response({"errcode": code, "error": code.lower(), **more}, status=status)


def shown(markup):
    return html.unescape(re.sub("<[^>]*>", "", markup.replace("<br>", "\n")))


@pytest.fixture
def source():
    return re.findall(r"```python\n(.*?)```", GUIDE.read_text("utf-8"), re.S)[0]


@pytest.fixture
async def driver(claw, source):
    claw.add_plugin("matrix", source)
    server = Homeserver()
    runner = web.AppRunner(server.app, handler_cancellation=True, shutdown_timeout=0.01)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    server.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    yield server
    await claw.aclose()
    await runner.cleanup()


class TestMatrix(ChannelContract):
    pass


FAULTS = {
    "a_direct_message_is_answered": (
        'text=event["content"]["body"]',
        'text=event["content"]["body"].split("<")[0]',
    ),
    "what_only_looks_like_markup_stays_text": ("MARKERS, escape)", "MARKERS)"),
    "a_long_reply_arrives_whole_in_pieces": ("transport=Matrix,", "transport=Matrix, limit=4500,"),
    "a_long_code_block_is_code_in_every_piece": ('"block": "pre"', '"block": "p"'),
    "a_model_notifies_nobody": (', "m.mentions": {}}', "}"),
    "a_repeat_runs_nothing_even_after_a_restart": (
        'event["event_id"],',
        '__import__("uuid").uuid4().hex,',
    ),
    "secrets_stay_out_of_status_and_logs": (
        "self.link.alive()",
        'self.link.alive(); __import__("logging").info(token)',
    ),
}


class TestTheSuiteCatchesFaults:
    bench, config = ChannelContract.bench, ChannelContract.config

    @pytest.fixture
    def source(self, source, test):
        old, new = FAULTS[test]
        assert source.count(old) == 1
        return source.replace(old, new)

    @pytest.mark.parametrize("test", FAULTS)
    async def test_a_fault_fails_its_test(self, bench, caplog, test):
        fixtures = [bench, caplog] if "logs" in test else [bench]
        with pytest.raises(AssertionError) as failure:
            await getattr(ChannelContract(), f"test_{test}")(*fixtures)
        assert failure.traceback[-1].name == f"test_{test}"  # And not as the plugin loads.


async def test_add_tries_a_token_before_it_saves_it(claw, driver):
    claw.configure({"channels": {"matrix": {"homeserver": driver.url}}})
    before = claw.paths.config.read_text()

    wrong = await claw.run("channels", "add", "matrix", stdin="syt_wrong_token\n")
    assert wrong.code == 1 and "m_unknown_token" in wrong.stderr
    assert claw.paths.config.read_text() == before

    claw.env["MATRIX_TOKEN"] = driver.secrets[0]
    arguments = ("matrix", "--account", "work", "--owner", driver.owner)
    right = await claw.run("channels", "add", *arguments, stdin="${MATRIX_TOKEN}\r\n")
    assert right.code == 0, right.stderr
    assert driver.secrets[0] not in claw.paths.config.read_text() + right.stdout
    saved = (await claw.start()).config.value("channels.matrix.accounts.work")
    assert saved == {"enabled": True, "accessToken": driver.secrets[0], "allowFrom": [driver.owner]}
