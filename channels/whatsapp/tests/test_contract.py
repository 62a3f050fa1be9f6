import re
from types import MappingProxyType

import pytest

from openclaw import Upload
from openclaw_channel_whatsapp.library import content, events
from openclaw_testkit.channels import Driver, Posted
from openclaw_testkit.contracts import ChannelContract

# A mark counts at the edges of words only, and not in a code block.
MARKUP = re.compile(r"```([\s\S]+?)```|(?<![\w*~`])([*_~`])(\S(?:.*?\S)??)\2(?!\w)")


class WhatsAppDriver(Driver):
    channel, limit = "whatsapp", 4000
    owner, stranger, group = "+15550100123", "+15550100999", "120363001@g.us"
    ping = "@15550100999 @120363000000001@g.us"
    lacks = MappingProxyType({"rate limits": "its errors name no time to wait"})

    def __init__(self, fake):
        self.fake, self.said = fake, {}

    @property
    def config(self):
        return self.fake.config

    async def deliver(self, said):
        text, context = said.text, {}
        if said.mentions_bot:
            text, context = f"@8001 {text}", {"mentionedJID": [self.fake.lid]}
        if said.replies_to:
            context["quotedMessage"] = self.said[said.replies_to.number]
        message = {"extendedTextMessage": {"text": text, "contextInfo": context}}
        if file := said.file:
            about = {"fileName": file.name, "mimetype": file.mime_type, "caption": text}
            message = {"documentMessage": self.fake.file(file.data, **about)}
        if said.is_unknown_kind:
            message = {"whole_message": content.Message.FromString(b"\xfa\x7f\x00")}  # Field 2047.
        chat, self.said[said.number] = self.group if said.in_group else None, message
        self.fake.say(said.sender, chat=chat, id=f"SAID{said.number}", **message)

    def posts(self):
        return [self.read(each) for each in self.fake.sent]

    def read(self, sent):
        if sent.message.HasField("documentMessage"):
            file = sent.message.documentMessage
            upload = Upload(file.fileName, file.mimetype, self.fake.media[file.directPath])
            return Posted(sent.chat, file=upload)
        context = sent.message.extendedTextMessage.contextInfo
        return Posted(
            sent.chat,
            MARKUP.sub(lambda found: found[1] or found[3], sent.text),
            "\n".join(found[1] for found in MARKUP.finditer(sent.text) if found[1]),
            pings=bool(context.mentionedJID or context.groupMentions),
        )

    def refuse_next_send(self, retry_after):
        self.fake.errors.append("server returned error 500")

    async def drop(self):
        self.fake.emit(events.DisconnectedEv())


class TestWhatsApp(ChannelContract):
    @pytest.fixture
    def driver(self, whatsapp, account, monkeypatch):
        # The contract runs on the real clock.
        monkeypatch.setattr("openclaw_channel_whatsapp.connection.REDIAL_SECONDS", 0.1)
        return WhatsAppDriver(whatsapp)
