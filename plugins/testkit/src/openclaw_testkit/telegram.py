"""Telegram's Bot API on loopback, with the limits and errors of the real one."""

import asyncio
import html
import itertools
import json
import re
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import unquote

import aiohttp
from aiohttp import web

from openclaw import Upload

Json = dict[str, Any]

TEXT_LIMIT = 4096
DOWNLOAD_LIMIT = 20 * 2**20
PHOTO_LIMIT = 10 * 2**20
UPLOAD_LIMIT = 50 * 2**20

_TAGS = (
    {"b": "bold", "strong": "bold", "i": "italic", "em": "italic", "u": "underline"}
    | {"ins": "underline", "s": "strikethrough", "strike": "strikethrough", "a": "text_link"}
    | {"del": "strikethrough", "code": "code", "pre": "pre", "blockquote": "blockquote"}
)
_HTML = re.compile(r"""<(/?)([^\s<>]*)((?:\s+[\w-]+(?:="[^"]*")?)*)\s*>|[^<]+|<""")
_ESCAPE = re.compile(r"&(?:lt|gt|amp|quot|#\d+|#x[\da-fA-F]+);")
_NAMES = re.compile(r"https?://\S+|(?<![\w/])(/\w+(?:@\w+)?)|(?<!\w)(@\w{4,32})\b", re.ASCII)


class Refusal(Exception):
    """An error response of the Bot API."""

    def __init__(self, code: int, description: str, **parameters: int) -> None:
        self.code = code
        self.body: Json = {"ok": False, "error_code": code, "description": description}
        if parameters:
            self.body["parameters"] = parameters


@dataclass
class Sent:
    """One of the bot's messages, as it stands now. Entities count in UTF-16 units."""

    id: int
    chat: int
    thread: int | None
    reply_to: int | None
    text: str = ""
    entities: list[Json] = field(default_factory=list)
    buttons: dict[str, str] = field(default_factory=dict)
    file: Upload | None = None
    is_photo: bool = False

    def marked(self, kind: str) -> list[str]:
        units = self.text.encode("utf-16-le")
        found = (each for each in self.entities if each["type"] == kind)
        return [units[2 * e["offset"] :][: 2 * e["length"]].decode("utf-16-le") for e in found]


class FakeTelegram:
    """A fake Bot API server.

    Use `async with FakeTelegram() as fake`, and put `fake.config` under `channels.telegram`.

    A positive chat id is a person and a negative one a group. The bot can write only to chats
    that `open_chat` or a message has made known, as it cannot begin a conversation.
    """

    def __init__(self, token: str = "7000001:AAF-fake_token_0123456789abcdefghijk") -> None:
        self.token, self.url = token, ""
        bot_id = int(token.partition(":")[0])
        self.me: Json = {"id": bot_id, "is_bot": True, "first_name": "Claw", "username": "claw_bot"}
        self.sent: list[Sent] = []
        self.calls: list[tuple[str, Json]] = []
        self.unconfirmed: list[Json] = []
        self.commands: list[Json] = []
        self.webhook: Json = {}
        self.webhook_error: Json = {}
        self.conflicts = 0
        self.polls_hang = False
        self._topics: dict[int, set[int]] = {}
        self._supergroups: dict[str, int] = {}
        self._files: dict[str, bytes] = {}
        self._refusals: defaultdict[str, deque[Refusal]] = defaultdict(deque)
        self._update_ids, self._message_ids = itertools.count(500), itertools.count(1000)
        self._poll: tuple[web.Request, asyncio.Future[Refusal | None]] | None = None
        self._change = asyncio.Event()

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=UPLOAD_LIMIT)
        app.router.add_route("*", "/bot{token}/{method}", self._serve)
        app.router.add_get("/file/bot{token}/files/{id}", self._download)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    @property
    def config(self) -> Json:
        return {"botToken": self.token, "apiRoot": self.url}

    @property
    def is_polled(self) -> bool:
        """A long poll is waiting now."""
        return self._poll is not None

    def open_chat(self, chat: int) -> None:
        self._topics.setdefault(chat, set())

    def message(self, sender: int, text: str = "", *, chat: int = 0, **fields: Any) -> Json:
        """Make a person's message, with any more of the Bot API's fields, without sending it."""
        self.open_chat(chat := chat or sender)
        if fields.get("is_topic_message"):
            self._topics[chat].add(fields["message_thread_id"])
        message = {
            "message_id": next(self._message_ids),
            "date": int(time.time()),
            "chat": _chat(chat),
            "from": _person(sender),
        }
        if text and {"photo", "document", "voice", "audio", "video"} & set(fields):
            message |= {"caption": text, "caption_entities": _detect(text, [])}
        elif text:
            message |= {"text": text, "entities": _detect(text, [])}
        return message | fields

    def file(self, data: bytes, **fields: Any) -> Json:
        """Store a file, and describe it for a message's `document`, `voice` or `photo`."""
        self._files[name := f"file{len(self._files)}"] = data
        return {"file_id": name, "file_unique_id": name, "file_size": len(data), **fields}

    def say(self, sender: int, text: str = "", **fields: Any) -> Json:
        self.push(message=(message := self.message(sender, text, **fields)))
        return message

    def press(self, sender: int, sent: Sent, label: str) -> None:
        query = {"id": str(next(self._message_ids)), "from": _person(sender), "chat_instance": "1"}
        self.push(callback_query=query | {"message": self.shown(sent), "data": sent.buttons[label]})

    def migrate(self, group: int, supergroup: int) -> None:
        """Make a group a supergroup, as a change of its settings does."""
        self.say(1, chat=supergroup, migrate_from_chat_id=group)
        self.say(1, chat=group, migrate_to_chat_id=supergroup)
        self._supergroups[str(group)] = supergroup

    def push(self, **update: Json) -> None:
        self.unconfirmed.append({"update_id": next(self._update_ids), **update})
        self._end_poll(None)

    def refuse(self, method: str, code: int, description: str, **parameters: int) -> None:
        """Answer the next call of a method so. A rate limit is 429 with `retry_after`."""
        self._refusals[method.lower()].append(Refusal(code, description, **parameters))

    def drop(self) -> None:
        """Cut the connection of the long poll that is waiting."""
        assert self._poll and self._poll[0].transport
        self._poll[0].transport.abort()

    async def call_webhook(self) -> list[int]:
        """Post what waits, one update at a time, up to the first failure. Return the statuses."""
        statuses = []
        headers = {"X-Telegram-Bot-Api-Secret-Token": self.webhook.get("secret_token", "")}
        async with aiohttp.ClientSession(headers=headers) as http:
            while self.unconfirmed:
                async with http.post(self.webhook["url"], json=self.unconfirmed[0]) as response:
                    statuses.append(response.status)
                if not response.ok:
                    cause = f"Wrong response from the webhook: {response.status} {response.reason}"
                    self.webhook_error = {
                        "last_error_date": int(time.time()),
                        "last_error_message": cause,
                    }
                    break
                del self.unconfirmed[0]
        return statuses

    async def until(self, look: Callable[[], Any], seconds: float = 45) -> Any:
        """Return the first true result of `look`, which is asked again after each call."""
        async with asyncio.timeout(seconds):
            while not (found := look()):
                await self._change.wait()
        return found

    async def until_text(self, part: str) -> Sent:
        found: list[Sent] = await self.until(lambda: [e for e in self.sent if part in e.text])
        return found[0]

    def shown(self, sent: Sent) -> Json:
        """Return a message of the bot's as the API gives it, for a `reply_to_message`."""
        topic = {"message_thread_id": sent.thread, "is_topic_message": True} if sent.thread else {}
        about = {"message_id": sent.id, "date": int(time.time()), "chat": _chat(sent.chat)}
        return about | topic | {"from": self.me, "text": sent.text}

    async def _serve(self, request: web.Request) -> web.Response:
        method = request.match_info["method"]
        params: Json = dict(request.query)
        is_json = request.content_type == "application/json"
        params |= await request.json() if is_json else await request.post()
        self.calls.append((method, params))
        try:
            if request.match_info["token"] != self.token:
                raise Refusal(401, "Unauthorized")
            if refusals := self._refusals[method.lower()]:
                raise refusals.popleft()
            if method.lower() == "getupdates":
                result: object = await self._get_updates(request, params)
            else:
                result = self._answer(method.lower(), params)
        except Refusal as refusal:
            return web.json_response(refusal.body, status=refusal.code)
        finally:
            self._announce()
        return web.json_response({"ok": True, "result": result})

    def _answer(self, method: str, params: Json) -> object:
        match method:
            case "getme":
                return self.me
            case "sendmessage":
                return self._add(_written(self._new(params), params))
            case "sendphoto" | "senddocument":
                return self._add(_attached(self._new(params), params, method.removeprefix("send")))
            case "editmessagetext":
                return self._edit(params)
            case "editmessagereplymarkup":
                self._find(params, "edit").buttons = _buttons(params)
            case "deletemessage":
                self.sent.remove(self._find(params, "delete"))
            case "sendchataction":
                self._known_chat(params)
            case "answercallbackquery":
                pass
            case "getfile":
                return self._get_file(params["file_id"])
            case "setmycommands":
                self.commands = _commands(params)
            case "setwebhook":
                self._set_webhook(params)
            case "deletewebhook":
                self.webhook = {}
                if _parsed(params, "drop_pending_updates"):
                    self.unconfirmed.clear()
            case "getwebhookinfo":
                info = {"url": self.webhook.get("url", ""), "has_custom_certificate": False}
                return info | {"pending_update_count": len(self.unconfirmed)} | self.webhook_error
            case _:
                raise Refusal(404, "Not Found")
        return True

    async def _get_updates(self, request: web.Request, params: Json) -> list[Json]:
        if self.webhook:
            raise Refusal(
                409,
                "Conflict: can't use getUpdates method while webhook is active; "
                "use deleteWebhook to delete the webhook first",
            )
        if self.polls_hang:
            self._announce()
            await asyncio.Event().wait()
        self.conflicts += self.is_polled
        cause = "other getUpdates request; make sure that only one bot instance is running"
        self._end_poll(Refusal(409, f"Conflict: terminated by {cause}"))
        offset = int(params.get("offset", 0))
        self.unconfirmed[:] = [each for each in self.unconfirmed if each["update_id"] >= offset]
        if not self.unconfirmed and (seconds := float(params.get("timeout", 0))):
            poll = self._poll = (request, asyncio.get_running_loop().create_future())
            self._announce()
            try:
                with suppress(TimeoutError):
                    if refusal := await asyncio.wait_for(poll[1], seconds):
                        raise refusal
            finally:
                self._poll = None if self._poll is poll else self._poll
        return self.unconfirmed[: min(int(params.get("limit", 100)), 100)]

    def _end_poll(self, refusal: Refusal | None) -> None:
        if self._poll and not self._poll[1].done():
            self._poll[1].set_result(refusal)
        self._poll = None

    def _set_webhook(self, params: Json) -> None:
        # Plain HTTP is allowed on loopback, as by a Bot API server in local mode.
        if not params["url"].startswith(("https://", "http://127.0.0.1:")):
            raise _bad("bad webhook: An HTTPS URL must be provided for webhook")
        if not re.fullmatch(r"[\w-]{0,256}", params.get("secret_token", ""), re.ASCII):
            raise _bad("secret token contains unallowed characters")
        self.webhook = params
        self._end_poll(Refusal(409, "Conflict: terminated by setWebhook request"))

    def _known_chat(self, params: Json) -> int:
        if (chat := str(params.get("chat_id"))) not in map(str, self._topics):
            raise _bad("chat not found")
        if moved := self._supergroups.get(chat):
            why = "Bad Request: group chat was upgraded to a supergroup chat"
            raise Refusal(400, why, migrate_to_chat_id=moved)
        return int(chat)

    def _new(self, params: Json) -> Sent:
        chat, thread = self._known_chat(params), _parsed(params, "message_thread_id")
        if thread and thread not in self._topics[chat]:
            raise _bad("message thread not found")
        reply_to = (_parsed(params, "reply_parameters") or {}).get("message_id")
        return Sent(next(self._message_ids), chat, thread, reply_to)

    def _add(self, sent: Sent) -> Json:
        self.sent.append(sent)
        return self.shown(sent)

    def _find(self, params: Json, verb: str) -> Sent:
        place = (self._known_chat(params), int(params["message_id"]))
        if found := [each for each in self.sent if (each.chat, each.id) == place]:
            return found[0]
        raise _bad(f"message to {verb} not found")

    def _edit(self, params: Json) -> Json:
        before = dict(vars(sent := self._find(params, "edit")))
        if vars(_written(sent, params)) == before:
            raise _bad(
                "message is not modified: specified new message content and reply markup are "
                "exactly the same as a current content and reply markup of the message"
            )
        return self.shown(sent)

    def _get_file(self, name: str) -> Json:
        if name not in self._files:
            raise _bad("invalid file_id")
        if len(self._files[name]) > DOWNLOAD_LIMIT:
            raise _bad("file is too big")
        return {"file_id": name, "file_unique_id": name, "file_path": f"files/{name}"}

    async def _download(self, request: web.Request) -> web.Response:
        data = self._files.get(request.match_info["id"])
        if data is None or request.match_info["token"] != self.token:
            return web.json_response(Refusal(404, "Not Found").body, status=404)
        return web.Response(body=data)

    def _announce(self) -> None:
        self._change.set()
        self._change = asyncio.Event()


def _bad(why: str) -> Refusal:
    return Refusal(400, f"Bad Request: {why}")


def _parsed(params: Json, name: str) -> Any:
    value = params.get(name)
    return json.loads(value) if isinstance(value, str) else value


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _person(id: int) -> Json:
    return {"id": id, "is_bot": False, "first_name": f"Person {id}"}


def _chat(id: int) -> Json:
    return (
        {"id": id, "type": "private"} if id > 0 else {"id": id, "type": "supergroup", "title": "Us"}
    )


def _written(sent: Sent, params: Json) -> Sent:
    text, entities = params.get("text", ""), _parsed(params, "entities") or []
    if mode := params.get("parse_mode"):
        if mode.lower() != "html":
            raise _bad("unsupported parse_mode")  # Telegram also has two Markdowns.
        text, entities = _read_html(text)
    if not text.strip():
        raise _bad("message text is empty")
    if _units(text) > TEXT_LIMIT:
        raise _bad("message is too long")
    sent.buttons = _buttons(params)
    sent.text, sent.entities = text, entities + _detect(text, entities)
    return sent


def _attached(sent: Sent, params: Json, kind: str) -> Sent:
    if not isinstance(part := params.get(kind), web.FileField):
        raise _bad(f"there is no {kind} in the request")
    with part.file:
        data = part.file.read()
    if not data:
        raise _bad("file must be non-empty")
    sent.is_photo = kind == "photo"
    if sent.is_photo and (
        len(data) > PHOTO_LIMIT or not data.startswith((b"\x89PNG", b"\xff\xd8"))
    ):
        raise _bad("IMAGE_PROCESS_FAILED")
    sent.file = Upload(unquote(part.filename), part.content_type, data)
    return sent


def _buttons(params: Json) -> dict[str, str]:
    rows = (_parsed(params, "reply_markup") or {}).get("inline_keyboard", ())
    buttons = {each["text"]: each["callback_data"] for row in rows for each in row}
    if not all(1 <= len(data.encode()) <= 64 for data in buttons.values()):
        raise _bad("BUTTON_DATA_INVALID")
    return buttons


def _commands(params: Json) -> list[Json]:
    commands: list[Json] = _parsed(params, "commands")
    if len(commands) > 100:
        raise _bad("BOT_COMMANDS_TOO_MUCH")
    if not all(re.fullmatch("[a-z0-9_]{1,32}", each["command"]) for each in commands):
        raise _bad("BOT_COMMAND_INVALID")
    if not all(1 <= len(each["description"]) <= 256 for each in commands):
        raise _bad("BOT_COMMAND_DESCRIPTION_INVALID")
    return commands


def _read_html(source: str) -> tuple[str, list[Json]]:
    text, length, entities = "", 0, []
    opened: list[tuple[str, int, str]] = []
    for found in _HTML.finditer(source):
        is_end, tag, attributes = found.groups()
        if not found[0].startswith("<"):
            text += (part := _ESCAPE.sub(lambda each: html.unescape(each[0]), found[0]))
            length += _units(part)
        elif tag not in _TAGS or (is_end and (not opened or opened[-1][0] != tag)):
            fault = "Unexpected end tag" if is_end else f'Unsupported start tag "{tag or ""}"'
            offset = len(source[: found.start()].encode())
            raise _bad(f"can't parse entities: {fault} at byte offset {offset}")
        elif is_end:
            _, start, attributes = opened.pop()
            entity = {"type": _TAGS[tag], "offset": start, "length": length - start}
            if address := re.search(r'href="([^"]*)"', attributes):
                entity["url"] = html.unescape(address[1])
            if length > start and not (tag == "code" and opened and opened[-1][0] == "pre"):
                entities.append(entity)
        else:
            opened.append((tag, length, attributes))
    if opened:
        fault = f'Can\'t find end tag corresponding to start tag "{opened[-1][0]}"'
        raise _bad(f"can't parse entities: {fault}")
    return text, entities


def _detect(text: str, given: list[Json]) -> list[Json]:
    """Telegram finds commands and @names by itself, except in code and in links."""
    taken = [each for each in given if each["type"] in ("code", "pre", "text_link")]
    entities = []
    for found in _NAMES.finditer(text):
        start, length = _units(text[: found.start()]), _units(found[0])
        is_taken = any(-length < start - each["offset"] < each["length"] for each in taken)
        if found.lastindex and not is_taken:
            kind = "bot_command" if found[1] else "mention"
            entities.append({"type": kind, "offset": start, "length": length})
    return entities
