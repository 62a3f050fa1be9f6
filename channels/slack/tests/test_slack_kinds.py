"""What a message holds beside its text."""

from openclaw import Upload


def rich(*runs):
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": runs}]}


def raw(text):
    return {"type": "raw_text", "text": text}


LINK = {"type": "link", "url": "https://e.org/?a&b", "text": "site"}
TABLE = {
    "type": "table",
    "rows": [
        [raw("<@U0BOB> &lt;"), rich({"type": "user", "user_id": "U0BOB"}), None],
        [rich(LINK), {"type": "raw_number", "value": 12}, raw("")],
    ],
}
SHOWN = "| <@U0BOB> &lt; | @Bob |  |\n| site (https://e.org/?a&b) | 12 |  |"


async def test_a_pasted_table_is_part_of_the_text(slack, connect):
    account = await connect()
    pasted = [{"id": 1, "fallback": "[no preview available]", "blocks": [TABLE]}]
    typed = [rich({"type": "text", "text": "sum it"})]
    await slack.announce(slack.event(1, "sum it", blocks=typed, attachments=pasted))
    await slack.announce(slack.event(2, "", blocks=[*typed, TABLE]))
    assert [each.text for each in await account.got(2)] == [f"sum it\n{SHOWN}"] * 2


async def test_a_shared_message_is_quoted_with_its_table_and_files(slack, connect):
    account = await connect()
    file = slack.host_file(Upload("a.png", "image/png", b"picture"))
    inner = [{"message": {"blocks": [rich({"type": "text", "text": "/new"}), TABLE]}}]
    share = {"is_share": True, "text": "/new", "message_blocks": inner, "files": [file]}
    await slack.announce(slack.event(1, "", attachments=[share]))
    [message] = await account.got(1)
    assert (message.text, message.quoted) == ("", f"/new\n{SHOWN}")
    assert await message.quoted_files[0].fetch(100) == b"picture"


async def test_an_apps_blocks_are_read_or_named_and_notices_are_not(slack, connect):
    account = await connect()
    for number, subtype in enumerate(("channel_topic", "pinned_item", "huddle_thread"), 2):
        await slack.announce(slack.event(number, "a notice", subtype=subtype))
    section = {"type": "section", "text": {"type": "mrkdwn", "text": "a &amp; b"}}
    blocks = [section, {"type": "call", "call_id": "R1"}]
    card = {"title": "Build", "fields": [{"title": "State", "value": "red"}]}
    await slack.announce(slack.event(9, "a &amp; b", blocks=blocks[:1]))
    await slack.announce(slack.event(10, "", blocks=blocks, attachments=[card]))
    first, second = await account.got(2)
    assert first.text == "a & b"
    assert (second.text, second.quoted) == ("a & b", "Build\nState: red")
    assert second.unread == ("call block",)
