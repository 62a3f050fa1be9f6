import asyncio
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from openclaw_channel_whatsapp.library import events
from openclaw_testkit import eventually


@pytest.fixture
def unlinked(account, whatsapp):
    account.session.unlink()
    whatsapp.is_linked = False
    return account


async def log_in(claw, until, **params):
    client, params = await claw.connect(), {"channel": "whatsapp", **params}
    now = await client.call("channels.login", **params)
    while not now.get(until):
        now = await client.call("channels.login", **params, wait=True)
    return now[until]


async def test_the_command_draws_each_qr_code_until_one_is_scanned(unlinked, whatsapp, claw):
    await unlinked.start("needs-login")
    assert whatsapp.dials == 0
    command = await claw.spawn("channels", "login", "whatsapp")
    first = await command.stdout.readuntil(b"scan the code")
    whatsapp.qr("2@second")
    second = await command.stdout.readuntil(b"scan the code")
    assert "█".encode() in first and first[-500:] != second[-500:]
    whatsapp.scan()
    assert b"is linked and connected" in (await command.communicate())[0]
    whatsapp.say(unlinked.owner, "hello")
    await whatsapp.until_text("ok")
    assert whatsapp.dials == 1


async def test_a_number_gets_one_pairing_code(unlinked, whatsapp, claw):
    await unlinked.start("needs-login")
    assert await log_in(claw, "qr") == "2@first"
    assert await log_in(claw, "code", phone="+1 555 010 0001") == "ABCD-1234"
    whatsapp.qr("2@second")
    whatsapp.scan()
    await unlinked.until("connected")
    [asked] = [call[1] for call in whatsapp.calls if call[0] == "PairPhone"]
    assert whatsapp.go.PairPhoneParams.FromString(asked).phone == "15550100001"


async def test_a_wrong_number_dials_nothing(unlinked, whatsapp, claw):
    await unlinked.start("needs-login")
    result = await claw.run("channels", "login", "whatsapp", "--phone", "0171 234567")
    assert result.code and "country code" in result.stderr and whatsapp.dials == 0


async def test_a_code_that_is_not_used_ends_the_attempt(unlinked, whatsapp, claw, clock):
    await unlinked.start("needs-login", clock=clock)
    await log_in(claw, "qr")
    await clock.expire(70)
    assert "not used in time" in (await unlinked.until("failed")).detail
    assert not unlinked.session.exists()
    assert await log_in(claw, "qr") == "2@first"


@pytest.mark.parametrize("who", ["the owner", "the phone"])
async def test_it_can_be_unlinked_and_linked_again(account, whatsapp, claw, who):
    await account.start()
    if who == "the owner":
        await (await claw.connect()).call("channels.logout", channel="whatsapp")
    else:
        whatsapp.is_linked = False
        whatsapp.emit(events.LoggedOutEv(Reason="LOGGED_OUT"))
    await account.until("needs-login")
    assert not (account.session.exists() or whatsapp.is_linked) and whatsapp.dials == 1
    await log_in(claw, "qr")
    whatsapp.scan()
    whatsapp.say(account.owner, "back")
    await whatsapp.until_text("ok")


async def test_a_session_without_a_device_waits_for_the_owner(account, whatsapp):
    whatsapp.is_linked = False
    await account.start("needs-login")
    await eventually(lambda: whatsapp.stream is None)


@pytest.mark.parametrize(
    ("event", "state", "cause"),
    [
        (events.StreamReplacedEv(), "failed", "another program"),
        (events.TemporaryBanEv(), "failed", "banned"),
        (events.ClientOutdatedEv(), "failed", "upgrade"),
        (events.KeepAliveTimeoutEv(ErrorCount=3), "down", "stopped answering"),
    ],
)
async def test_trouble_is_named_and_the_session_kept(account, whatsapp, clock, event, state, cause):
    await account.start(clock=clock)
    whatsapp.emit(event)
    assert cause in (await account.until(state)).detail and account.session.exists()
    await eventually(lambda: whatsapp.stream is None)


async def test_a_quick_redial_keeps_the_client(account, whatsapp, clock):
    await account.start(clock=clock)
    whatsapp.emit(events.DisconnectedEv())
    whatsapp.emit(events.ConnectedEv())
    whatsapp.say(account.owner, "still there?")
    await whatsapp.until_text("ok")
    await clock.advance(60)
    whatsapp.say(account.owner, "and now?")
    await eventually(lambda: len(whatsapp.sent) == 2)
    assert not (await account.until("connected")).last_error and whatsapp.dials == 1


async def test_accounts_are_apart_and_all_stop(account, whatsapp, model):
    async with type(whatsapp)() as work:
        account.link("work")
        await account.start(accounts={"default": {}, "work": work.config})
        model.respond = lambda request: "at work" if "for work" in request.last else "at home"
        work.say(account.owner, "for work")
        await work.until_text("at work")
        whatsapp.say(account.owner, "for home")
        await whatsapp.until_text("at home")
        assert len(work.sent) == len(whatsapp.sent) == 1
        await account.host.stop()
        await eventually(lambda: work.stream is None and whatsapp.stream is None)


async def test_the_real_library_starts_and_stops_behind_a_proxy_that_lets_nothing_out(claw):
    asked = asyncio.Queue()

    async def refuse(reader, writer):
        asked.put_nowait(await reader.readline())
        writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as server:
        proxy = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        claw.env["OPENCLAW_STATE_DIR"] = str(claw.paths.home / "état #1 100%")
        claw.paths = type(claw.paths)(claw.env)
        claw.configure({"channels": {"whatsapp": {"proxy": proxy}}})
        daemon = await claw.up()
        result = await claw.run("channels", "login", "whatsapp")
        assert result.code and "WhatsApp cannot be reached" in result.stderr
        assert (await asked.get()).startswith(b"CONNECT web.whatsapp.com:443")
        assert not list(claw.paths.home.glob("état "))  # Where the path would end, as a URI.
        assert await daemon.stop() == 0


async def python(script, **env):
    pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
    guard = "import sys; sys.addaudithook(lambda name, _: name in DIALS and sys.exit('it dials'))"
    source = f"DIALS = ('socket.connect', 'socket.getaddrinfo')\n{guard}\n{script}"
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", source, env=env, **pipes)
    return (await process.communicate())[0].decode()


async def test_importing_leaves_logging_as_it_was(claw):
    script = "import logging, openclaw_channel_whatsapp.transport\n"
    script += "print(logging.root.handlers, logging.root.level)"
    assert (await python(script, **claw.env)).strip() == "[] 30"


async def test_a_missing_native_library_is_never_downloaded(claw, tmp_path):
    package = Path(find_spec("neonize").origin).parent
    shutil.copytree(package, tmp_path / "neonize", ignore=shutil.ignore_patterns("neonize-*"))
    env = claw.env | {"PYTHONPATH": str(tmp_path)}
    output = await python("import openclaw_channel_whatsapp.transport", **env)
    assert "pip install --force-reinstall" in output and "it dials" not in output
