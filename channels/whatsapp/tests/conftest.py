import asyncio
import itertools
import os
import pickle
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from openclaw import MESSAGING, ClawError
from openclaw_testkit import eventually

try:
    from openclaw_channel_whatsapp.library import content, events
except ClawError as error:
    if os.environ.get("CI"):
        raise

    def pytest_pycollect_makemodule(reason=str(error)):
        pytest.skip(reason)


def whole(message):
    """Give each required field a value, as Go does."""
    for field in message.DESCRIPTOR.fields:
        if field.message_type and not field.is_repeated:
            if field.is_required or message.HasField(field.name):
                getattr(message, field.name).SetInParent()
                whole(getattr(message, field.name))
        elif field.is_required:
            setattr(message, field.name, getattr(message, field.name))
    return message


def jid(text):
    user, _, server = text.replace("+", "").partition("@")
    user, _, device = user.partition(":")
    return {"User": user, "Device": int(device or 0), "Server": server or "s.whatsapp.net"}


@dataclass
class Sent:
    id: str
    chat: str
    message: Any

    @property
    def text(self):
        return self.message.conversation or self.message.extendedTextMessage.text


class FakeWhatsApp:
    """The far end of `fake_go.py`: one account, of which the gateway is device 12."""

    phone, lid, device = "+15550100001", "8001@lid", 12

    def __init__(self):
        from neonize.proto import Neonize_pb2

        self.go = Neonize_pb2
        self.is_linked = True
        self.sent, self.calls, self.errors, self.media, self.phones = [], [], [], {}, {}
        self.stream, self.offline, self.dials = None, [], 0
        self.on_send = lambda sent: None
        self.downloads = asyncio.Event()
        self.downloads.set()
        self.numbers = itertools.count(1)

    async def __aenter__(self):
        self.server = await asyncio.start_server(self.serve, "127.0.0.1", 0)
        self.config = {"proxy": f"http://127.0.0.1:{self.server.sockets[0].getsockname()[1]}"}
        return self

    async def __aexit__(self, *_):
        self.server.close()

    def write(self, writer, value):
        data = pickle.dumps(value)
        writer.write(len(data).to_bytes(4) + data)

    def emit(self, event):
        item = (events.EVENT_TO_INT[type(event)], whole(event).SerializeToString())
        self.write(self.stream, item) if self.stream else self.offline.append(item)

    def qr(self, text):
        self.write(self.stream, ("qr", text.encode()))

    def scan(self):
        self.is_linked = True
        self.emit(events.PairStatusEv(Status="SUCCESS"))
        self.emit(events.ConnectedEv())

    def say(self, sender, text=None, *, chat=None, alt=None, id=None, age=0, **message):
        source = {"Sender": jid(sender), "Chat": jid(chat or sender) | {"Device": 0}}
        source["IsFromMe"] = source["Sender"]["User"] in (self.phone[1:], self.lid[:-4])
        source |= {"IsGroup": source["Chat"]["Server"] == "g.us", "SenderAlt": alt and jid(alt)}
        id, at = id or f"IN{next(self.numbers)}", int(time.time() - age) * 1000
        info = {"MessageSource": source, "ID": id, "Timestamp": at, "Pushname": "Pat"}
        if "undecryptable" in message:
            self.emit(events.UndecryptableMessageEv(Info=info, **message["undecryptable"]))
        else:
            body = message.get("whole_message", {"conversation": text, **message})
            self.emit(events.MessageEv(Info=info, Message=body))
        return id

    def file(self, data, **fields):
        self.media[path := f"/media/{len(self.media)}"] = data
        return {"directPath": path, "fileLength": len(data), **fields}

    async def until_text(self, part):
        return (await eventually(lambda: [each for each in self.sent if part in each.text]))[0]

    async def serve(self, reader, writer):
        try:
            size = int.from_bytes(await reader.readexactly(4))
            name, *arguments = pickle.loads(await reader.readexactly(size))
            self.calls.append((name, *arguments))
            if name == "Neonize":
                await self.connect(reader, writer)
                return
            if name == "DownloadAny":
                await self.downloads.wait()
            answer = await self.answer(name, *arguments)
            self.write(writer, answer and whole(answer).SerializeToString())
        except ConnectionError:
            pass
        finally:
            writer.close()

    async def connect(self, reader, writer):
        self.stream, self.dials = writer, self.dials + 1
        try:
            self.emit(events.ConnectedEv()) if self.is_linked else self.qr("2@first")
            while self.offline:
                self.write(writer, self.offline.pop(0))
            await reader.read()
        finally:
            self.stream = None if self.stream is writer else self.stream

    async def answer(self, name, *arguments):
        go = self.go
        match name:
            case "GetMe":
                return go.Device(JID=jid(f"{self.phone}:{self.device}"), LID=jid(self.lid))
            case "GetPNFromLID" | "GetLIDFromPN":
                known = {
                    jid(a)["User"]: jid(b)
                    for pair in self.phones.items()
                    for a, b in (pair, pair[::-1])
                }
                found = known.get(go.JID.FromString(arguments[0]).User, {"IsEmpty": True})
                return go.GetJIDFromStoreReturnFunction(Jid=found)
            case "SendMessage" if self.errors:
                return go.SendMessageReturnFunction(Error=self.errors.pop(0))
            case "SendMessage":
                to, message = go.JID.FromString(arguments[0]), arguments[2]
                chat = f"+{to.User}" if to.Server == "s.whatsapp.net" else f"{to.User}@{to.Server}"
                sent = Sent(f"3EB0{next(self.numbers)}", chat, content.Message.FromString(message))
                self.apply(sent)
                if waiting := self.on_send(sent):
                    await waiting
                return go.SendMessageReturnFunction(SendResponse={"ID": sent.id})
            case "Upload":
                about = self.file(arguments[0])
                found = {"DirectPath": about["directPath"], "FileLength": about["fileLength"]}
                return go.UploadReturnFunction(UploadResponse=found)
            case "DownloadAny":
                [(_, media)] = content.Message.FromString(arguments[0]).ListFields()
                return go.DownloadReturnFunction(Binary=self.media[media.directPath])
            case "PairPhone":
                return go.PairPhoneReturnFunction(Code="ABCD-1234")
            case "Logout":
                self.is_linked = False
        assert name in ("Logout", "Disconnect", "SendChatPresence")
        return b""

    def apply(self, sent):
        change = sent.message.editedMessage.message.protocolMessage
        if sent.message.HasField("protocolMessage"):
            self.sent = [e for e in self.sent if e.id != sent.message.protocolMessage.key.ID]
        elif change.key.ID:
            [old] = [each for each in self.sent if each.id == change.key.ID]
            old.message = change.editedMessage
        else:
            self.sent.append(sent)


@pytest.fixture
async def whatsapp():
    async with FakeWhatsApp() as fake:
        yield fake


class Account:
    """An install with a linked account, and the owner +15550100123."""

    owner = "+15550100123"

    def __init__(self, claw, model, whatsapp):
        self.claw = claw
        claw.configure(model.config, {"messages": {"queue": {"mode": "followup"}}})
        claw.add_plugin("fake_go", Path(__file__).with_name("fake_go.py").read_text())
        self.configure(allowFrom=[self.owner], **whatsapp.config)
        self.session = self.link("default")

    def link(self, name):
        session = self.claw.paths.data / "channels/whatsapp" / name / "session.db"
        session.parent.mkdir(parents=True)
        session.touch()
        return session

    def configure(self, **keys):
        self.claw.configure({"channels": {"whatsapp": keys}})

    async def start(self, state="connected", clock=None, **keys):
        self.configure(**keys)
        self.host = await self.claw.start(clock=clock)
        assert not self.host.plugins.failures and not self.host.config.warnings
        return await self.until(state)

    async def until(self, state):
        async def look():
            statuses = await self.host.services[MESSAGING].status()
            return all(each.state == state for each in statuses) and statuses[0]

        return await eventually(look)


@pytest.fixture
async def account(whatsapp, model, claw):
    yield Account(claw, model, whatsapp)
    await claw.aclose()  # While the fake can still answer.
