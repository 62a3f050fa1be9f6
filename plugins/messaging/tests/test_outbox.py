import asyncio
import sqlite3

import pytest

from openclaw import CONVERSATIONS, MESSAGING, Address, Block, ChannelError, RpcError, Upload
from openclaw_testkit import Answer, Failure, eventually, plugin

ANN = Address(channel="chat", to="ann")
PATHS = ["reply", "blocks", "preview", "tool", "send", "service"]


async def by_way_of(path, chat, text, **plugins):
    """Have `text` go to a chat, and return what went before the message that follows it."""
    chat.configure(blockStreaming=path == "blocks", streaming=path == "preview")
    host = await chat.start(**plugins)
    if path == "send":
        call = (await chat.claw.connect()).call("send", to="ann", message=text, idempotencyKey="k")
        await asyncio.gather(call, return_exceptions=True)
    elif path == "service":
        await host.services[MESSAGING].send(ANN, text, key="k")
    else:
        by_tool = [Answer(calls=[("message", {"message": text})]), "NO_REPLY"]
        chat.model.add(*by_tool if path == "tool" else [Answer(text, chunks=pieces_of(text))])
        await chat.say("go")
    await chat.ask("and then")
    return list(chat.posts.values())[:-1]


def pieces_of(text):
    size = 3 if len(text) < 100 else 200
    return [text[at : at + size] for at in range(0, len(text), size)]


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    ("text", "shown"), [("NO_REPLY", []), ("Done.\nNO_REPLY", ["Done."]), ("NO", ["NO"])]
)
async def test_the_word_for_silence_never_shows(chat, path, text, shown):
    assert [post.text for post in await by_way_of(path, chat, text)] == shown


@pytest.mark.parametrize("path", PATHS)
async def test_the_word_for_silence_stays_in_code(chat, path):
    [post] = await by_way_of(path, chat, "```\nNO_REPLY\n```\nHEARTBEAT_OK")
    assert post.text == "<pre>NO_REPLY</pre>"


@pytest.mark.parametrize("path", PATHS)
async def test_long_code_arrives_whole_and_closed(chat, path):
    lines = [f"line_{n} = '😀'" for n in range(400)]
    posts = await by_way_of(path, chat, "```\n" + "\n".join(lines) + "\n```")
    assert all(len(post.text.encode("utf-16-le")) <= 4000 for post in posts)
    assert all(post.text.startswith("<pre>") and post.text.endswith("</pre>") for post in posts)
    assert [line for post in posts for line in post.text[5:-6].split("\n")] == lines


@pytest.mark.parametrize("path", PATHS)
async def test_refused_markup_goes_again_as_plain_text(chat, path):
    chat.refusals.append(ChannelError("markup", "can't parse entities"))
    [post] = await by_way_of(path, chat, "**Ann** <ann@example.com> a_b_c **x")
    assert (post.text, post.is_markup) == ("Ann <ann@example.com> a_b_c **x", False)


@pytest.mark.parametrize("path", PATHS)
async def test_a_hook_cancels_on_every_path(chat, path):
    censor = plugin(message_sending=lambda message: Block() if "hush" in message.text else None)
    assert await by_way_of(path, chat, "long " * 600 + "hush", censor=censor) == []
    assert len(chat.calls) == 1


@pytest.mark.parametrize("path", PATHS)
async def test_a_hook_rewrites_on_every_path(chat, claw, path):
    def edit(message):
        return message.replace(text=message.text.replace("hush", "****!"))

    [post] = await by_way_of(path, chat, "a hush", editor=plugin(message_sending=edit))
    sent = (await claw.hooks.wait_for("message_sent"))["message"]
    assert (post.text, sent.text, sent.to) == ("a ****!", "a ****!", ANN)


@pytest.mark.parametrize("text", ["", "Here"])
async def test_a_hook_judges_the_files_too(chat, claw, clock, text):
    def judge(message):
        if "keys.pem" in message.files:
            return Block("no keys")
        return message.replace(files=[name for name in message.files if name != "diary.txt"])

    def send(*names):
        files = [Upload(name, "text/plain", b"x") for name in names]
        return host.services[MESSAGING].send(ANN, text, key=names[0], files=files)

    host = await chat.start(clock=clock, censor=plugin(message_sending=judge))
    assert (await send("keys.pem")).state == "cancelled" and not chat.calls
    chat.refusals += [None, ChannelError("temporary", "slow down", retry_after=30)]
    sending = asyncio.create_task(send("a.txt", "diary.txt", "b.txt"))
    await eventually(lambda: len(chat.calls) == 2)
    sending.cancel()
    await host.stop()
    await chat.start(clock=clock)
    assert (await claw.hooks.wait_for("message_sent"))["message"].files == ("a.txt", "b.txt")
    assert [post.file.name for post in chat.posts.values() if post.file] == ["a.txt", "b.txt"]


@pytest.mark.parametrize("path", ["reply", "send"])
@pytest.mark.parametrize("text", ["#", ">", "```", "-"])
async def test_a_reply_of_nothing_but_markup_is_sent_as_written(chat, path, text):
    assert [post.text for post in await by_way_of(path, chat, text)] == [text]


async def test_half_a_surrogate_pair_stops_no_message(chat):
    [post] = await by_way_of("service", chat, "cut \ud83d")
    assert post.text == "cut ?"


async def test_a_broken_hook_also_stops_notices_and_files(chat, claw, model):
    no_grace = {"agents": {"defaults": {"shutdownGraceSeconds": 0}}}
    await chat.start(no_grace, broken=plugin(message_sending=lambda message: 1 / 0))
    (claw.workspace / "a.txt").write_text("a")
    model.add(Answer(calls=[("message", {"media": "a.txt"}), ("exec", {"command": "echo hi"})]))
    await chat.say("let me in", "bob")
    await chat.say("go")
    await claw.hooks.wait_for("message_sending", 3)
    await chat.host.stop()
    assert chat.calls == []


async def test_a_reply_waits_out_a_stop_and_a_late_channel(chat, claw, clock):
    host = await chat.start(clock=clock)
    chat.refusals += [None, ChannelError("temporary", "slow down", retry_after=30)]
    chat.model.add("a" * 1500 + "\n\n" + "b" * 1500)
    await chat.say("hi", thread_id="7")
    await eventually(lambda: len(chat.calls) == 2)
    await host.stop()
    chat.is_up.clear()
    await chat.start(clock=clock, wait=False)
    await clock.advance(10)
    assert (await chat.status())[0].waiting == 1
    chat.is_up.set()
    await chat.ask("next", thread_id="7")
    assert [text[0] for text in chat.texts()] == ["a", "b", "r"]
    assert {post.to.thread_id for post in chat.posts.values()} == {"7"}


async def test_old_messages_expire_and_are_listed(chat, claw, clock):
    host = await chat.start(clock=clock)
    send = host.services[MESSAGING].send
    await send(ANN, "confirmed", key="first")
    chat.refusals.append(ChannelError("temporary", "slow down", retry_after=10**6))
    watchers = [asyncio.create_task(send(ANN, f"old {n}", key=str(n))) for n in range(100)]

    async def count(field):
        return getattr((await chat.status())[0], field) == 100

    await eventually(lambda: count("waiting"))
    await eventually(lambda: not chat.refusals)
    for each in watchers:
        each.cancel()
    await host.stop()
    await clock.advance(15 * 3600)
    await chat.start(clock=clock)
    await eventually(lambda: count("undelivered"))
    assert chat.texts() == ["confirmed"]
    listed = (await claw.run("channels", "undelivered", "--json")).json()
    assert [(row["text"], row["state"]) for row in listed] == [
        (f"old {n}", "expired") for n in range(100)
    ]
    assert "old 99" in (await claw.run("channels", "undelivered")).stdout
    await claw.run("channels", "undelivered", "--retry", str(listed[5]["id"]))
    await chat.until("old 5")


async def test_a_rate_limit_holds_up_its_own_chat_only(chat, clock):
    chat.configure(allowFrom=["ann", "bob"])
    await chat.start(clock=clock)
    chat.refusals.append(ChannelError("temporary", "slow down", retry_after=37))
    chat.model.add("one", "two")
    await chat.say("1")
    await chat.say("2")
    await chat.claw.hooks.wait_for("agent_end", 2)
    await eventually(lambda: chat.calls)
    await chat.ask("hi", "bob")
    assert chat.texts("ann") == []
    await clock.expire(37)
    await chat.until("two")
    assert chat.texts("ann") == ["one", "two"]


async def test_send_keeps_its_key_across_a_restart_and_tells_a_failure(chat, claw):
    host = await chat.start()
    first = await (await claw.connect()).call("send", to="ann", text="hi", idempotencyKey="k")
    await host.stop()
    await chat.start()
    client = await claw.connect()
    assert await client.call("send", to="chat:ann", text="hi", idempotencyKey="k") == first
    chat.refusals.append(ChannelError("permanent", "token-of-chat may not write there"))
    with pytest.raises(RpcError, match=r"\[redacted\] may not write there"):
        await client.call("send", to="bob", text="hi", idempotencyKey="k2")
    assert chat.texts() == ["hi"] and (await chat.status())[0].undelivered == 1


async def test_an_outcome_that_comes_twice_is_not_sent_again(chat, claw):
    chat.configure(blockStreaming=True)
    host = await chat.start()
    await chat.ask("hi")
    await host.services[CONVERSATIONS].wait(chat.last_message.caller, chat.last_message.id)
    ended = claw.hooks.of("agent_end")[0]
    await host.services[MESSAGING].on_outcome(ended["run"], ended["outcome"])
    await chat.ask("more")
    assert len(chat.texts()) == 2


async def test_what_was_sent_is_not_kept(chat, claw):
    host = await chat.start()
    await chat.ask("hi")
    await host.stop()
    connection = sqlite3.connect(claw.paths.data / "messaging.sqlite")
    assert connection.execute("SELECT state, letter FROM outbox").fetchall() == [("sent", None)]
    connection.close()


async def test_an_error_is_told_with_its_details_to_owners_alone(chat, model):
    chat.configure(allowFrom=["ann", "*"])
    model.respond = lambda request: Failure(400, "bad thing at /srv/models")
    await chat.start()
    await chat.say("hi", "bob")
    await chat.say("hi")
    await chat.until("/srv/models")
    assert (await chat.until("Sorry")).to.to == "bob" and "/srv" not in chat.texts("bob")[0]


async def test_a_reply_does_not_repeat_what_the_tool_sent_to_its_chat(chat, model):
    await chat.start()
    calls = [("message", {"message": "Booked."}), ("message", {"message": "Bye.", "target": "bob"})]
    model.add(Answer(calls=calls), "Booked.\n\nBye.")
    await chat.say("book it", thread_id="7")
    await chat.ask("thanks", thread_id="7")
    assert chat.texts("ann")[:-1] == ["Booked.", "Bye."] and chat.texts("bob") == ["Bye."]
    assert [post.to.thread_id for post in chat.posts.values()] == ["7", None, "7", "7"]
    assert len(model.requests[0].raw) < 14_000


async def test_only_files_in_the_workspace_go_out(chat, claw, model):
    await chat.start()
    (outside := claw.paths.state / "x").write_text("hush")
    (claw.workspace / "link").symlink_to(outside)
    names = ["../x", "~/.openclaw/x", "link", str(outside), ".", "a\0b"]
    model.add(Answer(calls=[("message", {"media": name}) for name in names]))
    request = await chat.ask("go")
    assert sum("not a file inside" in each.text for each in request.messages) == len(names)
    client = await claw.connect()
    for name in names:
        with pytest.raises(RpcError, match="not a file inside"):
            await client.call("send", to="ann", mediaUrl=name, idempotencyKey="k")
    assert len(chat.posts) == 1


async def test_a_guest_with_the_tool_reaches_only_their_own_chat(chat, model):
    chat.configure(allowFrom=["ann", "*"])
    await chat.start({"tools": {"guestAllow": ["message"]}})
    model.add(Answer(calls=[("message", {"message": "psst", "target": "ann"})]))
    assert "only this chat" in (await chat.ask("go", "bob")).last
    model.add(Answer(calls=[("message", {"message": "psst", "accountId": "guess"})]))
    assert "only this chat" in (await chat.ask("go", "bob")).last
    assert chat.texts("ann") == []


@pytest.mark.parametrize("blocks", [False, True])
@pytest.mark.parametrize(("mode", "later"), [("first", None), ("all", "q1")])
async def test_a_reply_can_quote_its_question(chat, blocks, mode, later):
    chat.configure(replyToMode=mode, blockStreaming=blocks)
    await chat.start()
    chat.model.add("word " * 500 + "end")
    await chat.say("hi", id="q1")
    await chat.until("end")
    first, *rest = [post.reply_to_id for post in chat.posts.values()]
    assert (first, set(rest)) == ("q1", {later})
