import asyncio
import re

import aiohttp

from openclaw import ChannelError
from openclaw_messaging.accounts import PACKAGED
from openclaw_testkit import eventually


async def test_with_no_channel_nothing_is_opened_imported_or_offered(claw, model):
    claw.configure(model.config, {"plugins": {"deny": [f"channel-{name}" for name in PACKAGED]}})
    claw.env["PYTHONVERBOSE"] = "1"  # The import profile leaves out lazy imports.
    daemon = await claw.up()
    client = await claw.connect()
    await client.ask("hi")
    assert "openclaw_messaging.settings" in daemon.output
    assert not re.search(r"markdown_it|segno|messaging\.(inbound|outbound|channel_)", daemon.output)
    assert (await client.call("channels.status"))["channelOrder"] == []
    assert "message" not in model.requests[0].tools
    assert not (claw.paths.data / "messaging.sqlite").exists()


async def test_the_first_channel_starts_without_a_restart(chat, claw):
    section = claw.config.pop("channels")
    claw.configure()
    host = await chat.start(wait=False)
    claw.configure({"channels": section})
    await host.refresh_config()
    assert "message" in (await chat.ask("hi")).tools


async def test_accounts_inherit_all_but_credentials(chat):
    accounts = {
        "work": {"token": "token-of-work", "allowFrom": ["bob"]},
        "bare": {},
        "twin": {"token": "token-of-chat"},
        "off": {"token": "token-of-off", "enabled": False},
    }
    chat.configure(accounts=accounts, dmPolicy="allowlist")
    await chat.start()
    await chat.say("hi", "ann", via="chat/work")
    await chat.ask("hi", "bob", via="chat/work", id="same")
    await chat.ask("hi", "ann", id="same", chat_id="bob")
    assert [post.to.account_id for post in chat.posts.values()] == ["work", "default"]
    status = {each.account_id: f"{each.state} {each.detail}" for each in await chat.status()}
    assert status["bare"].startswith("failed token must be set") and status["off"] == "disabled "
    assert "same credentials" in status["twin"] and len(chat.listening) == 2


async def test_edits_restart_an_account_only_when_they_must(chat):
    host = await chat.start()
    chat.configure(allowFrom=["bob"])
    await host.refresh_config()
    await chat.ask("hi", "bob")
    assert chat.connections == 1
    client = await chat.claw.connect()
    for number in range(5):
        chat.configure(token=f"token-number-{number}")
        await asyncio.gather(host.refresh_config(), client.call("channels.restart", channel="chat"))
        assert (await chat.until_state("connected")).last_error is None
    [transport] = chat.listening
    assert transport.link.settings.token.get_secret_value() == "token-number-4"
    chat.configure(enabled=False)
    await host.refresh_config()
    assert chat.listening == []


async def test_a_restart_during_an_edit_leaves_one_transport(chat):
    host = await chat.start()
    client = await chat.claw.connect()
    chat.hangs_up.clear()
    chat.configure(token="token-of-another")
    edit = asyncio.create_task(host.refresh_config())
    await chat.until_state("starting")
    restart = asyncio.create_task(client.call("channels.restart", channel="chat"))
    for _ in range(2):
        await client.call("channels.status")
    chat.hangs_up.set()
    await asyncio.gather(edit, restart)
    await eventually(lambda: chat.listening)
    chat.configure(enabled=False)
    await host.refresh_config()
    assert chat.listening == []


async def test_a_restart_lets_a_send_finish_rather_than_repeat_it(chat):
    await chat.start()
    client = await chat.claw.connect()
    chat.answers.clear()
    await chat.say("hi")
    await chat.until("ok")
    restart = asyncio.create_task(client.call("channels.restart", channel="chat"))
    await eventually(lambda: chat.connections == 2 or chat.listening[0].link.state == "starting")
    await client.call("channels.status")
    chat.answers.set()
    await restart
    await chat.ask("more")
    assert chat.texts()[:-1] == ["ok"]


async def test_status_does_not_advise_a_restart_for_a_missing_token(chat, claw):
    chat.configure(token="")
    await chat.start(wait=False)
    shown = (await claw.run("channels", "status")).stdout
    assert "claw channels add chat" in shown and "restart" not in shown


async def test_a_failing_account_backs_off_and_says_why(chat, claw, clock):
    chat.connect_errors += [OSError("409 for token-of-chat")] * 3
    await chat.start(clock=clock, wait=False)
    await chat.until_state("down")
    shown = await claw.run("channels", "status")
    assert shown.code == 1 and "chat: down: OSError: 409 for [redacted]" in shown.stdout
    for seconds in (1, 2, 4):
        await clock.expire(seconds)
    assert (await chat.until_state("connected")).reconnect_attempts == 3


async def test_a_stalled_account_is_restarted(chat, clock):
    chat.traits["stall_seconds"] = 90
    await chat.start(clock=clock)
    await clock.advance(60)
    chat.listening[0].link.alive()
    await clock.advance(60)
    assert (await chat.status())[0].connected
    await clock.expire(30)
    assert "stalled" in (await chat.until_state("down")).detail
    await clock.expire(1)
    await chat.ask("there?")
    assert chat.connections == 2


async def test_a_permanent_failure_waits_for_the_owner(chat, claw, clock):
    chat.connect_errors.append(ChannelError("permanent", "switch on the intent"))
    await chat.start(clock=clock, wait=False)
    await chat.until_state("failed")
    await clock.advance(1000)
    assert chat.connections == 1
    await claw.run("channels", "restart", "chat")
    await chat.until_state("connected")


async def test_login_draws_the_code_and_logout_undoes_it(chat, claw):
    chat.needs_login = True
    await chat.start(wait=False)
    process = await claw.spawn("channels", "login", "chat")
    assert "█" in (await process.stdout.readuntil(b"Scan this")).decode()
    chat.listening[0].link.alive()
    assert b"is linked" in await process.stdout.read() and await process.wait() == 0
    await (await claw.connect()).call("channels.logout", channel="chat")
    await chat.until_state("needs-login")


async def test_a_webhook_reaches_its_account_within_a_limit(chat, claw):
    await chat.start()
    base = (await claw.connect()).gateway.options.url.replace("ws", "http", 1)
    async with aiohttp.ClientSession(base) as http:
        for account, body, status in [
            ("default", b"hi", 200),
            ("none", b"hi", 404),
            ("default", bytes(2**20 + 1), 413),
        ]:
            async with http.post(f"/channels/chat/{account}", data=iter_once(body)) as response:
                assert response.status == status
    assert await eventually(chat.texts) == ["ok"]


async def iter_once(body):
    yield body


async def test_doctor_names_what_is_missing_or_open(claw):
    source = """
from openclaw import Channel, hookimpl
from openclaw_messaging.api import ChannelSettings

@hookimpl
def register_channels():
    return [Channel(name="chat", settings=ChannelSettings, transport="absent:Chat")]
"""
    claw.add_plugin("chat", source)
    channels = {"chat": {"dmPolicy": "open", "allowFrom": ["*"]}, "slack": {}}
    claw.configure({"channels": channels, "plugins": {"deny": ["channel-slack"]}})
    report = " ".join((await claw.run("doctor")).stdout.split())
    assert "claw plugins install slack" in report
    assert "answers anyone's direct messages" in report and "names no owner" in report


async def test_a_failure_in_a_task_group_keeps_its_kind_and_words(chat):
    inner = ExceptionGroup("tasks", [ChannelError("permanent", "the token is revoked")])
    chat.connect_errors.append(ExceptionGroup("tasks", [inner]))
    await chat.start(wait=False)
    assert (await chat.until_state("failed")).detail == "the token is revoked"
