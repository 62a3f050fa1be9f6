"""Reply tags and `MEDIA:` lines."""

import asyncio

import pytest

from openclaw import RpcError
from openclaw_testkit import Answer, eventually, plugin

ONE, TWO = "a" * 900, "b" * 900


def files_of(chat):
    return [(post.file.name, post.file.data) for post in chat.posts.values() if post.file]


@pytest.mark.parametrize(
    ("tag", "quoted"), [("", None), ("[[reply_to_current]] ", "q1"), ("[[reply_to:17]]", "17")]
)
@pytest.mark.parametrize("blocks", [False, True])
async def test_a_reply_tag_quotes_in_the_first_message(chat, model, tag, quoted, blocks):
    chat.configure(blockStreaming=blocks)
    await chat.start()
    model.add(f"{tag}{ONE}\n\n{TWO}\n\n{'c' * 900}")
    await chat.say("go", id="q1")
    await chat.until("ccc")

    first, *rest = chat.posts.values()
    assert first.text.startswith(ONE) and first.reply_to_id == quoted
    assert rest and not any(each.reply_to_id for each in rest)


@pytest.mark.parametrize("is_early", [True, False])
async def test_a_previewed_reply_quotes_wherever_its_tag_stands(chat, model, clock, is_early):
    chat.configure(streaming=True)
    await chat.start(clock=clock)
    tag, hold = "[[reply_to_current]]", asyncio.Event()
    look = [("read", {"path": "SOUL.md"})]
    model.add(Answer(tag * is_early + "Looking.", look, hold=hold), f"{tag} Noon.")
    await chat.say("go", id="q1")
    await clock.expire(1)
    await chat.until("Looking.")
    hold.set()

    post = await chat.until("Noon.")
    assert list(chat.posts.values()) == [post] and post.reply_to_id == "q1"
    assert [verb for verb, _ in chat.calls].count("send") == (1 if is_early else 2)


async def test_no_block_holds_reasoning_once_the_model_is_known_to_lack_the_opener(chat, model):
    chat.configure(blockStreaming=True)
    await chat.start()
    model.add("Short thoughts.</think>One.", f"{ONE}\n\n{TWO}\n\n{ONE}\n\n</think>Two.")
    for reply in ("One.", "Two."):
        await chat.say("go")
        await chat.until(reply)

    assert chat.texts() == ["One.", "Two."]


@pytest.mark.parametrize("words", ["Here.\n", ""])
async def test_a_media_line_sends_the_file_once(chat, model, claw, words):
    await chat.start()
    await chat.ask("hi")
    (claw.workspace / "chart.png").write_bytes(b"png")
    model.add(f"{words}MEDIA:./chart.png\nMEDIA:{claw.workspace}/chart.png")
    await chat.say("draw")
    await chat.ask("thanks")

    assert files_of(chat) == [("chart.png", b"png")]
    assert chat.texts()[1:-1] == [*words.split(), ""]


async def test_a_file_outlasts_a_restart_and_passes_the_guard(chat, model, claw):
    guard = plugin(message_sending=lambda message: message.replace(files=message.files[:1]))
    await chat.start(guard=guard)
    await chat.ask("hi")
    for name in ("a.txt", "b.txt"):
        (claw.workspace / name).write_text(name)
    chat.refusals.append(ConnectionResetError())
    model.add("MEDIA:a.txt\nMEDIA:b.txt")
    await chat.say("send them")
    await eventually(lambda: not chat.refusals)
    await chat.host.stop()
    (claw.workspace / "a.txt").unlink()

    await chat.start(guard=guard)
    await chat.ask("thanks")

    assert files_of(chat) == [("a.txt", b"a.txt")]


async def test_only_what_the_file_tools_could_read_is_sent(chat, model, claw):
    chat.configure(dmPolicy="open", allowFrom=["ann", "*"], mediaMaxMb=0.001)
    home = claw.paths.state.parent
    await chat.start({"agents": {"defaults": {"workspace": str(home)}}})
    config = claw.paths.state / "openclaw.yaml"
    (home / "link.txt").symlink_to(config)
    (home / "big.bin").write_bytes(bytes(2000))
    (home / "owners.txt").write_text("private")
    for sender, name in [
        *(("ann", each) for each in (config, "link.txt", "big.bin", f"file://{config}", "../x.y")),
        *(("bob", each) for each in (home / "owners.txt", "../../../../../owners.txt")),
    ]:
        chat.posts.clear()
        model.add(f"MEDIA:{name}")
        await chat.say("send it", sender)
        await chat.until("a file was not sent")
    model.add(Answer(calls=[("message", {"media": str(config)})]), "Refused.")
    await chat.say("use the tool")
    await chat.until("Refused.")
    with pytest.raises(RpcError, match="not a file inside the workspace"):
        await (await claw.connect()).call(
            "send", to="ann", mediaUrl=str(config), idempotencyKey="k"
        )
    assert not any(post.file for _, post in chat.calls)

    model.add(Answer(calls=[("write", {"path": "own.txt", "content": "mine"})]), "MEDIA:own.txt")
    await chat.say("make one", "bob")
    assert await eventually(lambda: files_of(chat)) == [("own.txt", b"mine")]
