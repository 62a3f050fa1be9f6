import asyncio
import os
import re
import sys

import pytest

PAGE = {"id": "webchat", "version": "1", "platform": "web", "mode": "webchat"}


async def issue(claw):
    return (await (await claw.connect()).call("device.code.issue"))["code"]


def page_at(origin, **more):
    return {"Origin": origin, "Host": origin.partition("://")[2], **dict(more)}


async def test_a_code_pairs_one_remote_device_as_the_owner(claw, port, key):
    await claw.start()
    auth = {"bootstrapToken": await issue(claw)}
    for misuse in ({"role": "node"}, {"device": False}):
        assert (await port.refused(auth=auth, **misuse))["code"] == "AUTH_BOOTSTRAP_TOKEN_INVALID"
    first = await port.admitted(port.REMOTE, auth=auth, device=key, scopes=["operator.read"])
    assert "operator.admin" in first.hello["auth"]["scopes"]
    for _ in range(11):  # An old link earns no lockout.
        assert "claw dashboard" in (await port.refused(auth=auth))["message"]
    await port.admitted()
    kept = {"deviceToken": first.hello["auth"]["deviceToken"]}
    again = await port.admitted(port.REMOTE, auth=auth | kept, device=key)
    assert (await again.call("device.pair.list"))["ok"]


async def test_an_invitation_pairs_one_node_and_no_operator(claw, port):
    await claw.start()
    assert "--bind lan" in (await claw.run("devices", "invite")).stderr
    assert "give one such as" in (await claw.run("devices", "invite", "--url", "wss://a;b")).stderr
    command = (await claw.run("devices", "invite", "--url", "wss://box.example")).stdout
    code = re.fullmatch(r"claw node --gateway wss://box.example --code (\w+)\n", command)[1]
    auth = {"bootstrapToken": code}
    await port.refused(port.REMOTE, auth=auth)
    node = await port.admitted(port.REMOTE, auth=auth, role="node")
    assert node.hello["auth"]["deviceToken"] and not node.hello["auth"]["scopes"]
    assert "claw devices invite" in (await port.refused(auth=auth, role="node"))["message"]


async def test_a_code_ends_with_time_and_with_the_secret(claw, port, clock):
    await claw.start({"gateway": {"auth": {"token": "the-old-one"}}}, clock=clock)
    late = await issue(claw)
    await clock.advance(600)
    await port.refused(auth={"bootstrapToken": late})
    voided = await issue(claw)
    claw.configure({"gateway": {"auth": {"token": "the-new-one"}}})
    await port.refused(auth={"bootstrapToken": voided})


async def test_up_and_dashboard_print_links_that_stay_out_of_the_log(claw, port):
    daemon = await claw.up("-v")
    link = re.escape(daemon.url.replace("ws", "http")) + r"/#code=(\w+)\n"
    codes = [re.search(link, daemon.output)[1]]
    codes.append(re.fullmatch(link, (await claw.run("dashboard")).stdout)[1])
    for code in codes:
        await port.admitted(auth={"bootstrapToken": code})
    elsewhere = await claw.run("dashboard", "--url", "https://box.example/")
    assert elsewhere.stdout.startswith("https://box.example/#code=")
    in_clear = await claw.run("dashboard", "--url", "http://box.example/")
    assert not in_clear.stdout and "https" in in_clear.stderr
    await daemon.stop()
    log = (claw.paths.logs / "gateway.log").read_text()
    assert "listening" in log and not any(code in log for code in codes)
    assert port.token not in daemon.output


async def test_systemds_journal_gets_no_code(claw):
    reading, writing = os.pipe()
    stream = os.fstat(writing)
    env = claw.env | {"JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"}
    command = (sys.executable, "-m", "openclaw", "up")
    process = await asyncio.create_subprocess_exec(*command, env=env, stdout=writing)
    claw.cleanups.push_async_callback(process.wait)
    claw.cleanups.callback(process.kill)
    os.close(writing)
    with os.fdopen(reading) as journal:
        line = await asyncio.to_thread(next, (each for each in journal if "  Open " in each), "")
    assert "claw dashboard" in line and "#code" not in line


async def test_with_no_page_there_is_no_link(claw):
    claw.configure({"plugins": {"deny": ["webchat"]}})
    assert "#code" not in (await claw.up()).output
    assert "serves no page" in (await claw.run("dashboard")).stderr


@pytest.mark.parametrize(
    ("origin", "more", "is_allowed"),
    [
        ("http://192.0.2.1:18789", {}, True),
        ("http://listed.example", {}, True),
        ("https://box.example", {"X-Forwarded-Proto": "https"}, True),
        ("http://rebound.example:18789", {}, False),
        ("https://box.example", {}, False),
        ("http://192.0.2.1:8000", {"Host": "192.0.2.1:18789"}, False),
        ("https://other.example", {"Host": "box.example", "X-Forwarded-Proto": "https"}, False),
    ],
)
async def test_the_gateways_own_page_needs_no_listing(claw, port, origin, more, is_allowed):
    await claw.start({"gateway": {"allowedHosts": ["listed.example"]}})
    socket = await port.dial(page_at(origin, **more, **dict(port.REMOTE)))
    response = await socket.connect(client=PAGE, auth={"bootstrapToken": await issue(claw)})
    assert response["ok"] or response["error"]["details"]["code"] == "CONTROL_UI_ORIGIN_NOT_ALLOWED"
    assert response["ok"] == is_allowed


async def test_a_sandboxed_page_is_never_allowed(claw, port):
    await claw.start({"gateway": {"controlUi": {"allowedOrigins": ["*"]}}})
    refusal = await port.refused({"Origin": "null"}, client=PAGE)
    assert refusal["code"] == "CONTROL_UI_ORIGIN_NOT_ALLOWED"
