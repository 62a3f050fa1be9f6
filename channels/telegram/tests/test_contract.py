import pytest

from openclaw_testkit.channels import Driver, Posted
from openclaw_testkit.contracts import ChannelContract


class TelegramDriver(Driver):
    channel, limit = "telegram", 4096
    cuts_at = 4096
    owner, stranger, group = "11", "22", "-1001"
    ping = "@alice **@**bobby [x](tg://user?id=22)"

    def __init__(self, fake):
        self.fake, self.secrets = fake, [fake.token.partition(":")[2]]
        self.said = {}
        fake.open_chat(11)

    @property
    def config(self):
        return self.fake.config

    async def deliver(self, said):
        fields = {"message_id": said.number, "chat": int(self.group) if said.in_group else 0}
        if file := said.file:
            about = {"file_name": file.name, "mime_type": file.mime_type}
            fields["document"] = self.fake.file(file.data, **about)
        if said.is_unknown_kind:
            fields["hologram"] = {"depth": 3}
        if said.replies_to:
            fields["reply_to_message"] = self.said[said.replies_to.number]
        text = "@claw_bot " * said.mentions_bot + said.text
        self.said[said.number] = self.fake.say(int(said.sender), text, **fields)

    def posts(self):
        return [
            Posted(
                str(each.chat),
                each.text,
                "\n".join(each.marked("pre")),
                each.file,
                pings=bool(each.marked("mention"))
                or any(entity.get("url", "").startswith("tg:") for entity in each.entities),
            )
            for each in self.fake.sent
        ]

    def refuse_next_send(self, retry_after):
        if retry_after:
            description = f"Too Many Requests: retry after {retry_after}"
            self.fake.refuse("sendMessage", 429, description, retry_after=retry_after)
        else:
            self.fake.refuse("sendMessage", 502, "Bad Gateway")

    async def drop(self):
        await self.fake.until(lambda: self.fake.is_polled)
        self.fake.drop()


class TestTelegram(ChannelContract):
    @pytest.fixture
    def driver(self, telegram):
        return TelegramDriver(telegram)
