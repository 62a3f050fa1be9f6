import asyncio

import pytest
from yarl import URL

from openclaw import Address, Button, ChannelError, Post, RichText, Upload
from openclaw_channel_slack import rich_text, socket_mode
from openclaw_channel_slack.web_api import is_slack_url
from openclaw_testkit import eventually

PDF = Upload("plan é.pdf", "application/pdf", b"%PDF \x00\xff")


async def test_an_envelope_is_acknowledged_only_once_it_is_received(slack, connect):
    account = await connect()
    on_disk, order = asyncio.Event(), []

    async def receive(message):
        order.append(message.text)
        if message.text == "slow":
            await on_disk.wait()

    account.receive = receive
    await slack.announce(slack.event(1, "slow"))
    await slack.announce(slack.event(2, "behind it"))
    await slack.announce(slack.event(3, "another chat", "U0BOB"))
    await eventually(lambda: len(slack.unacknowledged) == 2 and len(order) == 2)
    waiting = [each["payload"]["event"]["text"] for each in slack.unacknowledged.values()]
    assert waiting == ["slow", "behind it"]
    on_disk.set()
    await eventually(lambda: not slack.unacknowledged)
    assert order[2:] == ["behind it"]


async def test_what_could_not_be_stored_comes_again(slack, connect):
    account = await connect()

    async def receive(message):
        raise OSError("the disk is full")

    account.receive = receive
    await slack.announce(slack.event(1, "keep me"))
    with pytest.raises(OSError, match="full"):
        await account.task
    [message] = await (await connect()).got(1)
    assert (message.text, message.is_backlog) == ("keep me", False)


async def test_a_refresh_opens_a_new_socket_and_still_reads_the_old(slack, connect):
    account = await connect()
    [old] = slack.sockets
    await old.send_json({"type": "disconnect", "reason": "warning"})
    await eventually(lambda: len(slack.sockets) == 2)
    slack.sockets.reverse()
    await slack.announce(slack.event(1, "on the old"))
    await old.send_json({"type": "disconnect", "reason": "refresh_requested"})
    await account.got(1)
    await old.close()
    await eventually(lambda: len(slack.sockets) == 1)
    await slack.announce(slack.event(2, "on the new"))
    assert (await account.got(2))[-1].text == "on the new" and not account.task.done()


@pytest.mark.parametrize(
    ("reason", "kind"), [("link_disabled", "permanent"), ("too_many_websockets", "temporary")]
)
async def test_other_disconnects_are_reported(slack, connect, reason, kind):
    account = await connect()
    await slack.sockets[0].send_json({"type": "disconnect", "reason": reason})
    with pytest.raises(ChannelError) as caught:
        await account.task
    assert caught.value.kind == kind


async def test_it_is_alive_only_while_pings_are_answered(slack, connect, monkeypatch):
    # aiohttp times pings on the loop's own clock. A short interval would make a slow pong a loss.
    loop, skipped = asyncio.get_running_loop(), 0
    monkeypatch.setattr(loop, "time", lambda real=loop.time: real() + skipped)
    account = await connect()
    await eventually(lambda: account.beats)
    skipped += socket_mode.PING_SECONDS + 1
    await eventually(lambda: account.beats > 1)
    slack.answers_pings = False
    for _ in range(4):  # Enough for a ping, and for the wait for its answer.
        skipped += socket_mode.PING_SECONDS
        await asyncio.sleep(0.01)
    with pytest.raises(ChannelError, match="lost"):
        await account.task


@pytest.mark.parametrize("key", ["botToken", "appToken"])
async def test_a_wrong_token_is_named(slack, connect, key):
    account = await connect(**{key: "xoxb-revoked"})
    with pytest.raises(ChannelError, match=f"invalid_auth; check {key}") as caught:
        await account.task
    assert caught.value.kind == "permanent" and not account.beats


@pytest.mark.parametrize(("allowed", "heard"), [(False, []), (True, ["other bot", "webhook"])])
async def test_bots_and_notices_are_left_out(slack, connect, allowed, heard):
    account = await connect(allowBots=allowed)
    for number, (text, more) in enumerate(
        [
            ("my own", {"user": slack.bot, "bot_id": "B0BOT"}),
            ("my file", {"user": slack.bot, "subtype": "file_share"}),
            ("other bot", {"user": "U0OTHER", "bot_id": "B0OTHER"}),
            ("webhook", {"user": None, "bot_id": "B0HOOK", "subtype": "bot_message"}),
            ("joined", {"subtype": "channel_join"}),
            ("edited", {"subtype": "message_changed"}),
            ("person", {}),
        ]
    ):
        await slack.announce(slack.event(number, text, channel=slack.group) | more)
    await eventually(lambda: not slack.unacknowledged)
    assert [message.text for message in account.received] == [*heard, "person"]


async def test_a_thread_message_is_read_in_full(slack, connect):
    account = await connect()
    slack.openings[slack.ts(1)] = "ship &lt;it&gt;?"
    text = (
        "<@U0BOT>: ask <@U0BOB> in <#C1|ops>, <!here> &amp;lt; <https://a.test/?x=1&amp;y|this> "
        "<mailto:a@b.test|a@b.test>"
    )
    await slack.announce(slack.event(2, text, channel=slack.group, thread_ts=slack.ts(1)))
    message, twin = await account.got(2)
    assert message.text == "ask @Bob in #ops, @here &lt; this (https://a.test/?x=1&y) a@b.test"
    assert (message.chat_id, message.thread_id) == (slack.group, slack.ts(1))
    assert (message.kind, message.team_id, message.is_mention) == ("channel", "T0HOME", True)
    assert (message.sender_name, message.chat_name) == ("Ann", "general")
    assert (message.quoted, twin.id) == ("ship <it>?", message.id)


async def test_a_message_needs_no_names_and_an_old_one_is_backlog(slack, connect):
    slack.scopes -= {"users:read", "channels:read"}
    slack.epoch -= 3600
    account = await connect()
    await slack.announce(slack.event(1, "hi <@U0BOB>", channel=slack.group))
    [message] = await account.got(1)
    assert (message.text, message.sender_name, message.is_backlog) == ("hi @U0BOB", "", True)


async def test_the_slash_command_stands_for_ours(slack, connect):
    account = await connect()
    payload = {"command": "/claw", "text": "model a/b", "user_id": "U0ANN", "trigger_id": "1.2"}
    await slack.push("slash_commands", {**payload, "channel_id": "D0SOMEONE"})
    [message] = await account.got(1)
    assert (message.text, message.chat_id, message.kind) == ("/model a/b", "U0ANN", "direct")


async def test_a_press_comes_back_in_its_thread(slack, connect):
    account = await connect()
    buttons = [Button("Allow", "/approve 1 once"), Button("No" * 50, "/approve 1 deny")]
    ts = await account.send(slack.group, "Run it?", "1.5", buttons=buttons)
    await slack.press(ts, 1, "U0BOB")
    [press] = await account.got(1)
    assert (press.text, press.sender_id, press.thread_id) == ("/approve 1 deny", "U0BOB", "1.5")
    answer = await account.send(slack.group, "ok", reply_to_id=press.id)
    assert press.is_mention and slack.messages[answer]["thread_ts"] is None


async def test_plain_text_is_shown_as_it_is(slack, connect):
    text = f"*a* & {slack.ping}"
    await (await connect()).send("U0BOB", text)
    [post] = slack.posts()
    assert (post.chat, post.text, post.pings) == ("U0BOB", text, False)
    assert dict(slack.calls)["chat.postMessage"]["mrkdwn"] == "false"


async def test_a_full_message_can_be_edited_and_deleted_twice(slack, connect):
    account = await connect()
    ts, to = await account.send("U0ANN", "draft"), Address(channel="slack", to="U0ANN")
    text = rich_text.render(RichText("&" * 4000))
    await account.transport.edit(ts, Post(to=to, key="k", text=text))
    assert slack.posts()[0].text == "&" * 4000
    for _ in range(2):
        await account.transport.delete(ts, to)
    assert not slack.posts()


async def test_refusals_say_what_to_do(slack, connect):
    account = await connect()

    async def refusal(*arguments, **more):
        with pytest.raises(ChannelError) as caught:
            await account.send(*arguments, **more)
        return caught.value

    assert "/invite" in str(error := await refusal("C0PRIVATE", "hi")) and error.kind == "permanent"
    too_much = rich_text.render(RichText("x" * 13_000))
    assert (await refusal("U0ANN", too_much, is_markup=True)).kind == "markup"
    slack.refuse_next_send(7)
    assert (await refusal("U0ANN", "hi")).retry_after == 7
    slack.refuse_next_send(None)
    assert (await refusal("U0ANN", "hi")).kind == "temporary"
    slack.scopes.remove("files:write")
    assert "add the scope files:write" in str(await refusal("U0ANN", file=PDF))


async def test_a_file_goes_to_its_thread(slack, connect):
    key = await (await connect()).send(slack.group, thread="1.5", file=PDF)
    message = slack.messages[key]
    assert (message["file"].name, message["file"].data) == (PDF.name, PDF.data)
    assert message["thread_ts"] == "1.5"


async def test_files_are_fetched_from_slack_alone(slack, other_slack, connect):
    account = await connect()
    ours, theirs = slack.host_file(PDF), other_slack.host_file(PDF)
    moved = [
        {**file, "url_private_download": slack.url(f"/redirect?to={file['url_private_download']}")}
        for file in (ours, theirs)
    ]
    stub = {"id": ours["id"], "file_access": "check_file_info"}
    await slack.announce(slack.event(1, "", subtype="file_share", files=[stub, *moved, theirs]))
    files = (await account.got(1))[0].files
    assert [await file.fetch(100) for file in files[:2]] == [PDF.data] * 2
    for file in files[2:]:
        with pytest.raises(ChannelError, match="not stored in Slack"):
            await file.fetch(100)
    assert not other_slack.downloads
    with pytest.raises(ChannelError, match="too big"):
        await files[0].fetch(3)
    slack.scopes.remove("files:read")
    with pytest.raises(ChannelError, match="files:read"):
        await files[0].fetch(100)


@pytest.mark.parametrize(
    ("url", "verdict"),
    [
        ("https://files.slack.com/a", True),
        ("https://slack-files.com/a", True),
        ("http://files.slack.com/a", False),
        ("https://notslack.com/a", False),
        ("https://files.slack.com.example.test/a", False),
        ("https://files.slack.com@example.test/a", False),
        ("", False),
    ],
)
def test_which_hosts_are_slacks(url, verdict):
    assert is_slack_url(URL(url), URL("https://slack.com/api")) is verdict


async def test_requests_go_through_the_proxy(slack, other_slack, connect):
    # The fake answers whatever is sent through it.
    account = await connect(apiRoot=other_slack.url("/api"), proxy=slack.url("/"))
    await account.send(slack.owner, "hi")
    assert len(slack.posts()) == 1 and not other_slack.calls
