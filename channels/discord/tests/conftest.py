"""A fake Discord at the wire: the REST API, the gateway and the CDN."""

import asyncio
import itertools
import json
import re
import time
import zlib
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from openclaw import Address, Post, Upload
from openclaw_channel_discord.settings import DiscordSettings
from openclaw_channel_discord.transport import DiscordTransport
from openclaw_testkit import eventually
from openclaw_testkit.channels import Driver, Posted

ANN, BOB, BOT, OTHER_BOT, GUILD, GENERAL, THREAD, LOCKED, STAFF, BOT_ROLE = (
    str(400_000_000_000_000_001 + number) for number in range(10)
)
NAMES = {ANN: "Ann", BOB: "Bob", BOT: "OpenClaw", OTHER_BOT: "Other"}
DIRECT = {person: "5" + person[1:] for person in NAMES}
GUILD_MESSAGES, DIRECT_MESSAGES, MESSAGE_CONTENT = 1 << 9, 1 << 12, 1 << 15
INVITED_WITH = "274878008320"
WHEN = "2020-01-01T00:00:00+00:00"
MARKUP = re.compile(
    r"```(?:[\w+.#-]*\n)?(?P<block>.+?)\n?```|\\(?P<escaped>[^\w\s]|_)|(?P<ticks>``?)(?P<code>.+?)"
    r"(?P=ticks)(?!`)|<(?P<url>https?://[^\s>]+)>|\[(?P<label>[^\]]*)\]\(<?https?://\S+?>?\)"
    r"|(?P<mark>\*\*|__|~~|\|\||\*|_)(?P<inside>(?:\\.|[^\\])+?)(?P=mark)"
    r"|<[@#][!&]?\d+>|(?m:^(?:> |#{1,3} |-# ))",
    re.DOTALL,
)


def read_markup(content):
    """What a reader sees: the marks are gone, and so is what Discord turns into a widget."""

    def shown(found):
        if found["inside"]:
            return read_markup(found["inside"])
        return next(filter(None, found.group("block", "escaped", "code", "url", "label")), "")

    return MARKUP.sub(shown, content)


def reply(body, status=200, **headers):
    headers = {"Content-Type": "application/json", "Via": "1.1 google", **headers}
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)


class Refused(Exception):
    pass


def require(condition, status, code, message):
    if not condition:
        raise Refused(status, code, message)


def user(key):
    about = {"id": key, "username": NAMES[key].lower(), "global_name": NAMES[key], "avatar": None}
    return {**about, "discriminator": "0", "bot": key in (BOT, OTHER_BOT)}


def member(key):
    roles = {ANN: [STAFF], BOT: [BOT_ROLE]}.get(key, [])
    return {"roles": roles, "joined_at": WHEN, "deaf": False, "mute": False, "flags": 0}


class FakeDiscord(Driver):
    channel, limit = "discord", 2000
    owner, stranger, group, bot, other_bot = ANN, BOB, GENERAL, BOT, OTHER_BOT
    guild, thread, locked, staff, bot_role = GUILD, THREAD, LOCKED, STAFF, BOT_ROLE
    ping = f"@everyone @here <@{BOB}> <@&{STAFF}>"
    read_markup = staticmethod(read_markup)

    def __init__(self, token):
        self.secrets = [token]
        self.messages, self.files, self.nonces, self.said = {}, {}, {}, {}
        self.refusals, self.opened, self.typing, self.downloads = [], [], [], []
        self.presses = {}
        self.session = self.socket = self.write = None
        self.may_read_content = self.lists_threads = True
        self.resume_close_code = None
        self.sessions_left = 1000
        self.heartbeat_ms = 41_250
        self._last_id = 0
        app = web.Application(client_max_size=1 << 26)
        app.router.add_route("*", "/api/v10/{path:.*}", self._rest)
        app.router.add_get("/{door:gateway|resume}", self._gateway)
        app.router.add_get("/attachments/{id}", self._download)
        self.server = TestServer(app)

    def url(self, path):
        return str(self.server.make_url(path))

    @property
    def config(self):
        return {"token": self.secrets[0], "apiRoot": self.url("/api")}

    def new_id(self, seconds_ago=0):
        key = (int((time.time() - seconds_ago) * 1000) - 1_420_070_400_000) << 22
        if not seconds_ago:
            key = self._last_id = max(key, self._last_id + 1)
        return str(key)

    def attachment(self, file):
        self.files[key := self.new_id()] = file
        url = self.url(f"/attachments/{key}?ex=1&hm=2")
        about = {"id": key, "filename": file.name, "content_type": file.mime_type}
        return {**about, "size": len(file.data), "url": url, "proxy_url": url}

    async def say(self, content, author=ANN, chat=None, **more):
        mentions = [user(key) for key in re.findall(r"<@(\d+)>", content) if key in NAMES]
        message = {
            "id": self.new_id(),
            "channel_id": chat or DIRECT[author],
            "author": user(author),
            "content": content,
            "mentions": mentions,
            "type": 0,
            "timestamp": WHEN,
            "mention_roles": re.findall(r"<@&(\d+)>", content),
            "edited_timestamp": None,
            "attachments": [],
            "embeds": [],
            "tts": False,
            "pinned": False,
            "mention_everyone": False,
            **more,
        }
        self.messages[message["id"]] = message
        await self._announce(message)
        return message

    async def deliver(self, message):
        if message.number in self.said:
            return await self._announce(self.said[message.number])
        more = {"hologram": {"depth": 3}} if message.is_unknown_kind else {}
        if message.replies_to:
            earlier = self.said[message.replies_to.number]
            place = {"message_id": earlier["id"], "channel_id": earlier["channel_id"]}
            more = {"type": 19, "message_reference": place, "referenced_message": earlier}
        self.said[message.number] = await self.say(
            f"<@{BOT}> " * message.mentions_bot + message.text,
            message.sender,
            GENERAL if message.in_group else None,
            attachments=[self.attachment(message.file)] if message.file else [],
            **more,
        )
        return None

    async def press(self, message_id, index, person=ANN):
        message = self.messages[message_id]
        button, chat = message["components"][0]["components"][index], message["channel_id"]
        who = {"user": user(person)}
        if chat not in DIRECT.values():
            who = {"guild_id": GUILD, "member": {**member(person), **who}}
        self.presses[key := self.new_id()] = None
        press = {"id": key, "application_id": BOT, "type": 3, "token": "press-token", "version": 1}
        press |= {"channel": self._channel(chat), "channel_id": chat, "message": message}
        press |= {"data": {"component_type": 2, "custom_id": button["custom_id"]}}
        await self._dispatch("INTERACTION_CREATE", press | who | {"attachment_size_limit": 1})

    def sent(self):
        return [each for each in self.messages.values() if each["author"]["id"] == BOT]

    def posts(self):
        people = {chat: person for person, chat in DIRECT.items()}
        return [
            Posted(
                people.get(each["channel_id"], each["channel_id"]),
                read_markup(each["content"]),
                "\n".join(found["block"] or "" for found in MARKUP.finditer(each["content"])),
                next((self.files[file["id"]] for file in each["attachments"]), None),
                each["pings"],
            )
            for each in self.sent()
        ]

    def refuse_next_send(self, retry_after):
        self.refusals.append(retry_after)

    async def drop(self):
        self.session = None
        await self.cut(4009)

    async def cut(self, code):
        """Close the socket. The session stays, with whatever happens meanwhile."""
        socket, self.socket, self.write = self.socket, None, None
        if socket is not None:
            await socket.close(code=code)

    async def _announce(self, message):
        is_direct = message["channel_id"] in DIRECT.values()
        intents = self.session.intents if self.session else 0
        if not is_direct:
            message = {**message, "guild_id": GUILD, "member": member(message["author"]["id"])}
            if not intents & MESSAGE_CONTENT and user(BOT) not in message["mentions"]:
                message |= {"content": "", "attachments": []}
        if intents & (DIRECT_MESSAGES if is_direct else GUILD_MESSAGES):
            await self._dispatch("MESSAGE_CREATE", message)

    async def _dispatch(self, name, data):
        frames = self.session.frames
        frames.append({"op": 0, "t": name, "s": len(frames) + 1, "d": data})
        if self.write:
            await self.write(frames[-1])

    async def _gateway(self, request):
        socket, stream = web.WebSocketResponse(), zlib.compressobj()
        await socket.prepare(request)

        async def write(frame):
            with suppress(ConnectionError):
                if request.query.get("compress") != "zlib-stream":
                    return await socket.send_json(frame)
                data = stream.compress(json.dumps(frame).encode())
                return await socket.send_bytes(data + stream.flush(zlib.Z_SYNC_FLUSH))

        await write({"op": 10, "d": {"heartbeat_interval": self.heartbeat_ms}})
        async for frame in socket:
            op, data = frame.json()["op"], frame.json()["d"]
            if op == 1:
                await write({"op": 11})
            elif op not in (2, 6):
                await socket.close(code=4001)
            elif data["token"] not in self.secrets:
                await socket.close(code=4004)
            elif op == 2:
                await self._identify(socket, write, data)
            else:
                await self._resume(socket, write, data, request.match_info["door"])
        if self.socket is socket:
            self.socket = self.write = None
        return socket

    async def _identify(self, socket, write, data):
        self.opened.append("identify")
        self.sessions_left -= 1
        if data["intents"] & MESSAGE_CONTENT and not self.may_read_content:
            await socket.close(code=4014)
            return
        self.socket, self.write = socket, write
        self.session = SimpleNamespace(id=self.new_id(), intents=data["intents"], frames=[])
        ready = {"v": 10, "user": user(BOT), "guilds": [{"id": GUILD, "unavailable": True}]}
        ready |= {"session_id": self.session.id, "resume_gateway_url": self._ws("/resume")}
        await self._dispatch("READY", {**ready, "application": {"id": BOT, "flags": 0}})
        roles = [
            {"id": GUILD, "name": "@everyone", "permissions": "0"},
            {"id": STAFF, "name": "staff", "permissions": "0"},
            {"id": BOT_ROLE, "name": "OpenClaw", "permissions": INVITED_WITH},
        ]
        roles[-1] |= {"managed": True, "tags": {"bot_id": BOT}}
        guild = {"id": GUILD, "name": "Home", "unavailable": False, "owner_id": ANN, "roles": roles}
        guild |= {"channels": [self._channel(GENERAL), self._channel(LOCKED)]}
        guild |= {"threads": [self._channel(THREAD)] * self.lists_threads}
        await self._dispatch(
            "GUILD_CREATE", guild | {"members": [member(BOT) | {"user": user(BOT)}]}
        )

    async def _resume(self, socket, write, data, door):
        self.opened.append("resume")
        if self.resume_close_code:
            await socket.close(code=self.resume_close_code)
        elif door != "resume" or not self.session or data["session_id"] != self.session.id:
            await write({"op": 9, "d": False})
        else:
            for frame in self.session.frames[data["seq"] :]:
                await write(frame)
            self.socket, self.write = socket, write
            await self._dispatch("RESUMED", {})

    def _ws(self, path):
        return self.url(path).replace("http", "ws", 1)

    def _channel(self, key):
        for person, chat in DIRECT.items():
            if chat == key:
                return {"id": key, "type": 1, "recipients": [user(person)]}
        require(key in (GENERAL, THREAD, LOCKED), 404, 10003, "Unknown Channel")
        last = max((k for k, m in self.messages.items() if m["channel_id"] == key), default=None)
        room = {"id": key, "guild_id": GUILD, "last_message_id": last}
        if key != THREAD:
            return {**room, "type": 0, "name": "general", "position": 0}
        about = {"archived": False, "auto_archive_duration": 60, "archive_timestamp": WHEN}
        room |= {"type": 11, "name": "plans", "parent_id": GENERAL, "owner_id": ANN}
        return {**room, "thread_metadata": about, "message_count": 0, "member_count": 1}

    async def _rest(self, request):
        try:
            token = request.headers.get("Authorization", "").removeprefix("Bot ")
            require(token in self.secrets, 401, 0, "401: Unauthorized")
            answer = await self._route(request, request.match_info["path"].split("/"))
        except Refused as error:
            status, code, message = error.args
            return reply({"code": code, "message": message}, status)
        if isinstance(answer, web.Response):
            return answer
        bucket = {"Limit": "50", "Remaining": "49", "Reset-After": "1"}
        headers = {f"X-RateLimit-{name}": value for name, value in bucket.items()}
        return web.Response(status=204) if answer is None else reply(answer, **headers)

    async def _route(self, request, path):
        if path[0] == "channels":
            self._channel(path[1])
            require(path[1] != LOCKED, 403, 50001, "Missing Access")
        match [request.method, *path]:
            case ["GET", "users", "@me"]:
                return user(BOT)
            case ["GET", "oauth2", "applications", "@me"]:
                about = {"id": BOT, "name": "OpenClaw", "description": "", "icon": None}
                about |= {"bot_public": False, "bot_require_code_grant": False}
                return {**about, "owner": user(ANN), "verify_key": ""}
            case ["GET", "gateway", "bot"]:
                limit = {"total": 1000, "remaining": self.sessions_left, "reset_after": 60_000}
                return {"url": self._ws("/gateway"), "shards": 1, "session_start_limit": limit}
            case ["POST", "users", "@me", "channels"]:
                person = str((await request.json())["recipient_id"])
                require(person in DIRECT, 400, 50033, "Invalid Recipient(s)")
                return self._channel(DIRECT[person])
            case ["GET", "guilds", _, "members", person]:
                return {**member(person), "user": user(person)}
            case ["GET", "channels", chat]:
                return self._channel(chat)
            case ["POST", "channels", chat, "typing"]:
                return self.typing.append(chat)
            case ["GET", "channels", chat, "messages"]:
                count, before = int(request.query["limit"]), request.query.get("before", "9" * 20)
                require(count <= 100 and "after" not in request.query, 400, 50035, "Invalid Form")
                found = [m for m in self.messages.values() if m["channel_id"] == chat]
                found = [m for m in found if int(m["id"]) < int(before)]
                return sorted(found, key=lambda m: -int(m["id"]))[:count]
            case ["POST", "channels", chat, "messages"]:
                return await self._create(request, chat)
            case [verb, "channels", chat, "messages", key]:
                is_there = self.messages.get(key, {}).get("channel_id") == chat
                require(is_there, 404, 10008, "Unknown Message")
                if verb == "GET":
                    return self.messages[key]
                if verb == "DELETE":
                    del self.messages[key]
                    return None
                self.messages[key] |= self._checked(await request.json())
                return self.messages[key]
            case ["POST", "interactions", key, "press-token", "callback"]:
                require(self.presses[key] is None, 400, 40060, "Already acknowledged")
                self.presses[key] = (await request.json())["type"]
                return None
        raise Refused(404, 0, "404: Not Found")

    async def _create(self, request, chat):
        if self.refusals:
            if (wait := self.refusals.pop()) is None:
                return web.Response(status=503, text="upstream connect error")
            body = {"message": "You are being rate limited.", "retry_after": wait, "global": False}
            return reply(body, 429, **{"Retry-After": str(wait)})
        files = []
        if request.content_type == "multipart/form-data":
            form = await request.post()
            body, part = json.loads(form["payload_json"]), form["files[0]"]
            with part.file:
                file = Upload(body["attachments"][0]["filename"], "", part.file.read())
            require(len(file.data) <= 10 << 20, 413, 40005, "Request entity too large")
            files = [self.attachment(file)]
        else:
            body = await request.json()
        require(body.get("content") or files, 400, 50006, "Cannot send an empty message")
        require(len(str(body.get("nonce"))) <= 25, 400, 50035, "Invalid Form Body")
        if body.get("enforce_nonce") and body["nonce"] in self.nonces:
            return self.nonces[body["nonce"]]
        more = self._checked(body) | {"attachments": files, "flags": body.get("flags", 0)}
        more["replies_to"] = body.get("message_reference", {}).get("message_id")
        self.nonces[body.get("nonce")] = await self.say(author=BOT, chat=chat, **more)
        return self.nonces[body.get("nonce")]

    def _checked(self, body):
        content, rows = body.get("content") or "", body.get("components") or []
        require(len(content) <= 2000, 400, 50035, "Invalid Form Body")
        for row in rows:
            buttons = row["components"]
            fit = all(len(b["label"]) <= 80 and len(b["custom_id"]) <= 100 for b in buttons)
            require(fit and len(buttons) <= 5, 400, 50035, "Invalid Form Body")
        may_ping = body.get("allowed_mentions", {"parse": ["everyone"]}).get("parse")
        pings = bool(may_ping and re.search(r"@everyone|@here|<@", content))
        return {"content": content, "components": rows, "pings": pings}

    async def _download(self, request):
        self.downloads.append(request.headers.get("Authorization"))
        if "hm" not in request.query:
            raise web.HTTPNotFound
        return web.Response(body=self.files[request.match_info["id"]].data)


class Account:
    """The transport alone, with this in place of messaging."""

    def __init__(self, fake, folder, clock, **keys):
        self.host, self.folder = SimpleNamespace(clock=clock), folder
        self.settings = DiscordSettings.model_validate({**fake.config, **keys})
        self.received, self.beats = [], 0
        self.transport = DiscordTransport(self)
        self.task = asyncio.create_task(self.transport.listen())
        self._keys = itertools.count()

    async def receive(self, message):
        self.received.append(message)

    def alive(self):
        self.beats += 1

    async def until(self, text):
        def has_come():
            if self.task.done():
                self.task.result()
            return any(message.text == text for message in self.received)

        await eventually(has_come)
        return self.received

    async def send(self, to, text="", thread=None, **more):
        address = Address(channel="discord", to=to, thread_id=thread)
        post = {"to": address, "key": f"key{next(self._keys)}", "text": text, "is_markup": False}
        return await self.transport.send(Post(**post | more))

    async def stop(self):
        self.task.cancel()
        await asyncio.gather(self.task, return_exceptions=True)


@asynccontextmanager
async def running(token):
    fake = FakeDiscord(token)
    # A channel that outlives it dials again as it closes, and aiohttp would wait a minute for that.
    await fake.server.start_server(shutdown_timeout=0.1)
    async with fake.server:
        yield fake
        await fake.drop()


@pytest.fixture
async def discord():
    async with running("first.bot.secret") as fake:
        yield fake


@pytest.fixture
async def other_discord():
    async with running("second.bot.secret") as fake:
        yield fake


@pytest.fixture
async def connect(discord, tmp_path, clock):
    accounts = []

    async def start(**keys):
        accounts.append(account := Account(discord, tmp_path, clock, **keys))
        await eventually(lambda: account.beats or account.task.done())
        return account

    yield start
    for account in accounts:
        await account.stop()
