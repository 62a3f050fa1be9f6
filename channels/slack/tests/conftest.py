"""A fake Slack at the wire: the Web API, Socket Mode and the file host."""

import asyncio
import html
import itertools
import json
import re
import time
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace

import pytest
from aiohttp import WSMsgType, web
from aiohttp.test_utils import TestServer

from openclaw import Address, Clock, Post
from openclaw_channel_slack.channel import MANIFEST
from openclaw_channel_slack.settings import SlackSettings
from openclaw_channel_slack.transport import SlackTransport
from openclaw_testkit import eventually
from openclaw_testkit.channels import Driver, Posted

PEOPLE = {"U0ANN": "Ann", "U0BOB": "Bob", "U0BOT": "OpenClaw"}
SCOPES = {
    "chat.postMessage": "chat:write",
    "chat.update": "chat:write",
    "chat.delete": "chat:write",
    "conversations.history": "{}:history",
    "conversations.info": "channels:read",
    "conversations.open": "im:write",
    "conversations.replies": "{}:history",
    "files.completeUploadExternal": "files:write",
    "files.getUploadURLExternal": "files:write",
    "files.info": "files:read",
    "users.conversations": "{}:read",
    "users.info": "users:read",
}
FAMILIES = {"im": "im", "mpim": "mpim", "private_channel": "groups", "public_channel": "channels"}


class Refused(Exception):
    pass


def require(condition, error):
    if not condition:
        raise Refused(error)


class FakeSlack(Driver):
    channel, limit = "slack", 4000
    cuts_at = 4000
    owner, stranger, group, bot = "U0ANN", "U0BOB", "C0GENERAL", "U0BOT"
    ping = "<!channel> <!here> <@U0BOB> <!subteam^S0OPS> @everyone"

    def __init__(self, team="T0HOME"):
        self.team = team
        self.secrets = [f"xoxb-{team}-bot-secret", f"xapp-{team}-app-secret"]
        self.scopes = set(MANIFEST["oauth_config"]["scopes"]["bot"])
        self.sockets, self.tickets, self.calls = [], set(), []
        self.messages, self.openings, self.files, self.slots = {}, {}, {}, {}
        self.unacknowledged = {}
        self.downloads = []
        self.chats = {"D0ANN": "im", "D0BOB": "im", self.group: "public_channel"}
        self.history = {}
        self.page_size = 999
        self.troubles = {}  # For each method, the next answers: a wait in seconds, or None for 503.
        self.answers_pings = True
        self.epoch = int(time.time())
        self._ids = itertools.count(1)
        app = web.Application(client_max_size=1 << 26)
        app.router.add_route("*", "/api/{method}", self._api)
        app.router.add_get("/link", self._link)
        app.router.add_post("/upload/{id}", self._upload)
        app.router.add_get("/files/{id}", self._download)
        app.router.add_get("/redirect", self._redirect)
        self.server = TestServer(app)

    def url(self, path):
        return str(self.server.make_url(path))

    @property
    def config(self):
        bot, app = self.secrets
        return {"botToken": bot, "appToken": app, "apiRoot": self.url("/api")}

    def ts(self, number):
        return f"{self.epoch}.{number:06}"

    def event(self, number, text, user="U0ANN", channel=None, **more):
        channel = channel or "D" + user[1:]
        kind = "im" if channel[0] == "D" else "channel"
        base = {"type": "message", "channel": channel, "channel_type": kind, "user": user}
        return {**base, "text": text, "ts": self.ts(number), **more}

    def host_file(self, file):
        key = f"F{next(self._ids)}"
        about = {"id": key, "name": file.name, "mimetype": file.mime_type, "size": len(file.data)}
        self.files[key] = ({**about, "url_private_download": self.url(f"/files/{key}")}, file.data)
        return self.files[key][0]

    async def deliver(self, message):
        text = html.escape(message.text, quote=False)
        text = f"<@{self.bot}> {text}" if message.mentions_bot else text
        more = {}
        if message.file:
            more = {"subtype": "file_share", "files": [self.host_file(message.file)]}
        if message.is_unknown_kind:
            more = {"subtype": "hologram", "blocks": [{"type": "hologram", "depth": 3}]}
        if message.replies_to:
            more["thread_ts"] = self.ts(message.replies_to.number)
        channel = self.group if message.in_group else None
        await self.announce(self.event(message.number, text, message.sender, channel, **more))

    def keep(self, event):
        """Alone, this is a message that Slack has given up retrying."""
        stored = {key: value for key, value in event.items() if not key.startswith("channel")}
        self.history.setdefault(event["channel"], {})[event["ts"]] = stored

    async def announce(self, event):
        self.keep(event)
        events = [event]
        if f"<@{self.bot}>" in event.get("text", "") and event["channel"][0] != "D":
            bare = {key: value for key, value in event.items() if key != "channel_type"}
            events.append({**bare, "type": "app_mention"})
        for each in events:
            payload = {"type": "event_callback", "team_id": self.team, "event": each}
            await self.push("events_api", payload)

    async def press(self, ts, index, user="U0ANN"):
        message = self.messages[ts]
        button = message["blocks"][-1]["elements"][index]
        payload = {
            "type": "block_actions",
            "user": {"id": user},
            "team": {"id": self.team},
            "channel": {"id": message["channel"]},
            "message": {"ts": ts, "thread_ts": message["thread_ts"]},
            "actions": [{**button, "action_ts": self.ts(900_000 + next(self._ids))}],
        }
        await self.push("interactive", payload)

    async def push(self, kind, payload, attempt=0):
        key = f"envelope-{next(self._ids)}"
        envelope = {"envelope_id": key, "type": kind, "payload": payload, "retry_attempt": attempt}
        self.unacknowledged[key] = envelope
        if self.sockets:
            with suppress(ConnectionError):
                await self.sockets[-1].send_json(envelope)

    async def retry(self):
        """Do what Slack does at once, after one minute and after five: events only."""
        waiting, self.unacknowledged = self.unacknowledged, {}
        for each in waiting.values():
            if each["type"] == "events_api" and each["retry_attempt"] < 3:
                await self.push("events_api", each["payload"], each["retry_attempt"] + 1)

    async def drop(self):
        for socket in list(self.sockets):
            await socket.close(code=1011)

    def refuse_next_send(self, retry_after):
        self.troubles.setdefault("chat.postMessage", []).append(retry_after)

    def posts(self):
        return [self._shown(message) for message in self.messages.values()]

    def _shown(self, message):
        chat = re.sub("^D", "U", message["channel"])
        if "file" in message:
            return Posted(chat, file=message["file"])
        pings = bool(re.search("<[!@]", message["text"]))
        if not message["blocks"]:
            return Posted(chat, html.unescape(message["text"]), pings=pings)
        parts = message["blocks"][0]["elements"]
        texts = ["".join(leaf.get("text", "") for leaf in part["elements"]) for part in parts]
        code = [t for t, p in zip(texts, parts, strict=True) if p["type"].endswith("preformatted")]
        pings |= any(e["type"] not in ("text", "link") for p in parts for e in p["elements"])
        return Posted(chat, "\n".join(texts), "\n".join(code), pings=pings)

    async def _link(self, request):
        if request.query["ticket"] not in self.tickets:
            raise web.HTTPUnauthorized
        self.tickets.remove(request.query["ticket"])
        socket = web.WebSocketResponse(autoping=False)
        await socket.prepare(request)
        self.sockets.append(socket)
        try:
            await socket.send_json({"type": "hello", "num_connections": len(self.sockets)})
            await self.retry()
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    self.unacknowledged.pop(frame.json()["envelope_id"], None)
                elif frame.type is WSMsgType.PING and self.answers_pings:
                    await socket.pong(frame.data)
        finally:
            self.sockets.remove(socket)
        return socket

    async def _api(self, request):
        method = request.match_info["method"]
        form = {**request.query, **await request.post()}
        self.calls.append((method, form))
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.troubles.get(method):
            if (wait := self.troubles[method].pop()) is None:
                return web.Response(status=503, text="<h1>down</h1>", content_type="text/html")
            body = {"ok": False, "error": "ratelimited"}
            return web.json_response(body, status=429, headers={"Retry-After": str(wait)})
        kinds = form.get("types") or self.chats.get(form.get("channel"), "public_channel")
        needed = {SCOPES.get(method, "").format(FAMILIES[kind]) for kind in kinds.split(",")}
        lacking = ",".join(needed - self.scopes)
        try:
            require(token in self.secrets, "invalid_auth")
            wanted = "xapp" if method == "apps.connections.open" else "xoxb"
            require(token.startswith(wanted), "not_allowed_token_type")
            require(not lacking, "missing_scope")
            return web.json_response({"ok": True, **getattr(self, method.replace(".", "_"))(form)})
        except Refused as error:
            body = {"ok": False, "error": str(error), "needed": lacking}
            return web.json_response(body)

    def auth_test(self, form):
        return {"user_id": self.bot, "bot_id": "B0BOT", "team_id": self.team}

    def apps_connections_open(self, form):
        self.tickets.add(ticket := f"ticket-{next(self._ids)}")
        return {"url": self.url(f"/link?ticket={ticket}").replace("http", "ws", 1)}

    def users_info(self, form):
        require(form["user"] in PEOPLE, "user_not_found")
        return {"user": {"real_name": PEOPLE[form["user"]], "profile": {"display_name": ""}}}

    def conversations_info(self, form):
        return {"channel": {"id": self._chat(form["channel"]), "name": "general"}}

    def conversations_open(self, form):
        require(form["users"] in PEOPLE, "user_not_found")
        return {"channel": {"id": "D" + form["users"][1:]}}

    def conversations_replies(self, form):
        chat, ts = form["channel"], form["ts"]
        opening = self.history.get(chat, {}).get(ts)
        require(opening or ts in self.openings, "thread_not_found")
        replies = [m for m in self._since(form) if m.get("thread_ts") == ts]
        opening = opening or {"ts": ts, "text": self.openings[ts]}
        return self._page("messages", [opening, *replies], form)

    def conversations_history(self, form):
        require(form["channel"] in self.chats, "channel_not_found")
        everything = self._since(form)
        latest = {m["thread_ts"]: m["ts"] for m in everything if "thread_ts" in m}
        shown = [
            m
            | ({"thread_ts": m["ts"], "latest_reply": latest[m["ts"]]} if m["ts"] in latest else {})
            for m in reversed(everything)
            if "thread_ts" not in m or m.get("subtype") == "thread_broadcast"
        ]
        return self._page("messages", shown, form)

    def users_conversations(self, form):
        kinds = form.get("types", "public_channel").split(",")
        chats = [{"id": chat} for chat, kind in self.chats.items() if kind in kinds]
        return self._page("channels", chats, form)

    def _since(self, form):
        messages = sorted(self.history.get(form["channel"], {}).items())
        return [message for ts, message in messages if float(ts) > float(form.get("oldest", 0))]

    def _page(self, key, items, form):
        require((limit := int(form.get("limit", 100))) <= 999, "invalid_limit")
        require(re.fullmatch(r"at\d+", cursor := form.get("cursor", "at0")), "invalid_cursor")
        end = (start := int(cursor[2:])) + min(limit, self.page_size)
        more = {"next_cursor": f"at{end}" if end < len(items) else ""}
        return {key: items[start:end], "response_metadata": more}

    def chat_postMessage(self, form):
        ts = self.ts(500_000 + next(self._ids))
        place = {"channel": self._chat(form["channel"]), "thread_ts": form.get("thread_ts")}
        self.messages[ts] = message = {**place, **self._content(form, 40_000)}
        echo = self.event(0, message["text"], self.bot, place["channel"], ts=ts, bot_id="B0BOT")
        self._echo = asyncio.create_task(self.announce(echo))
        return {"ts": ts}

    def chat_update(self, form):
        self._own(form).update(self._content(form, 4000))
        return {"ts": form["ts"]}

    def chat_delete(self, form):
        self._own(form)
        del self.messages[form["ts"]]
        return {}

    def files_info(self, form):
        return {"file": self.files[form["file"]][0]}

    def files_getUploadURLExternal(self, form):
        require(int(form["length"]) > 0, "missing_argument")
        key = f"F{next(self._ids)}"
        self.slots[key] = {"name": form["filename"], "length": int(form["length"])}
        return {"file_id": key, "upload_url": self.url(f"/upload/{key}")}

    def files_completeUploadExternal(self, form):
        [file] = json.loads(form["files"])
        slot = self.slots.pop(file["id"], {})
        require("data" in slot, "file_not_found")
        self.messages[file["id"]] = {
            "channel": self._chat(form["channel_id"]),
            "thread_ts": form.get("thread_ts"),
            "file": SimpleNamespace(name=slot["name"], data=slot["data"]),
        }
        return {"files": [file]}

    def _chat(self, channel):
        require(channel != "C0PRIVATE", "not_in_channel")
        require(channel in (self.group, "D0ANN", "D0BOB"), "channel_not_found")
        return channel

    def _own(self, form):
        message = self.messages.get(form["ts"], {})
        require(message.get("channel") == self._chat(form["channel"]), "message_not_found")
        return message

    def _content(self, form, most):
        text, blocks = form.get("text", ""), json.loads(form.get("blocks", "[]"))
        require(text or blocks, "no_text")
        require(len(text) <= most, "msg_too_long")
        size = 0
        for element in (element for block in blocks for element in block["elements"]):
            if element["type"] == "button":
                require(len(element["text"]["text"]) <= 75, "invalid_blocks")
                continue
            require(element["elements"], "invalid_blocks")
            for leaf in element["elements"]:
                require(leaf.get("text") and len(leaf.get("url", "")) <= 3000, "invalid_blocks")
                size += len(leaf["text"]) + len(leaf.get("url", ""))
        require(size <= 12_000, "msg_blocks_too_long")
        return {"text": text, "blocks": blocks}

    async def _upload(self, request):
        slot, data = self.slots[request.match_info["id"]], await request.read()
        if len(data) != slot["length"]:
            raise web.HTTPBadRequest
        slot["data"] = data
        return web.Response(text=f"OK - {len(data)}")

    async def _download(self, request):
        self.downloads.append(token := request.headers.get("Authorization"))
        if token != f"Bearer {self.secrets[0]}" or "files:read" not in self.scopes:
            return web.Response(text="<h1>Sign in</h1>", content_type="text/html")
        return web.Response(body=self.files[request.match_info["id"]][1])

    async def _redirect(self, request):
        raise web.HTTPFound(request.query["to"])


class Account:
    """The transport alone, with this in place of messaging."""

    def __init__(self, fake, folder, clock=None, **keys):
        self.host, self.folder = SimpleNamespace(clock=clock or Clock()), folder
        self.settings = SlackSettings.model_validate({**fake.config, **keys})
        self.received, self.beats = [], 0
        self.transport = SlackTransport(self)
        self.task = asyncio.create_task(self.transport.listen())

    async def receive(self, message):
        self.received.append(message)

    def alive(self):
        self.beats += 1

    async def got(self, count):
        await eventually(lambda: len(self.received) >= count)
        return self.received

    async def send(self, to, text="", thread=None, **more):
        address = Address(channel="slack", to=to, thread_id=thread)
        post = Post(**{"to": address, "key": "k", "text": text, "is_markup": False, **more})
        return await self.transport.send(post)


@asynccontextmanager
async def running(team):
    fake = FakeSlack(team)
    # A channel that outlives it dials again as it closes, and aiohttp would wait a minute for that.
    await fake.server.start_server(shutdown_timeout=0.1)
    async with fake.server:
        yield fake
        await fake.drop()


@pytest.fixture
async def slack():
    async with running("T0HOME") as fake:
        yield fake


@pytest.fixture
async def other_slack():
    async with running("T0WORK") as fake:
        yield fake


@pytest.fixture
async def connect(slack, tmp_path):
    accounts = []

    async def start(**keys):
        accounts.append(account := Account(slack, tmp_path, **keys))
        await eventually(lambda: account.beats or account.task.done())
        return account

    yield start
    for account in accounts:
        account.task.cancel()
    await asyncio.gather(*(account.task for account in accounts), return_exceptions=True)
