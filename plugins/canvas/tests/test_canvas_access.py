import os

import aiohttp
import pytest

from openclaw import CONVERSATIONS, Caller, Inbound, RpcError
from openclaw_testkit import Answer

CANVAS, A2UI = "/__openclaw__/canvas/", "/__openclaw__/a2ui/"
NAVIGATION = {"Sec-Fetch-Dest": "document", "Sec-Fetch-Site": "none"}

links = pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")


async def test_both_addresses_need_the_token_or_a_link(canvas):
    canvas.write("index.html", "<p>private")
    token = canvas.claw.env["OPENCLAW_GATEWAY_TOKEN"]
    link = await canvas.link()
    assert token not in str(link)
    for path in (CANVAS, A2UI):
        assert (await canvas.get(path)).status == 401
        assert (await canvas.get(f"{path}?token={token}")).status == 401
        assert (await canvas.get(f"/__openclaw__/cap/{token}{path}")).status == 401
        assert (await canvas.get(f"/__openclaw__/cap/%C3%A9%FF{path}")).status == 401
        for allowed in await canvas.get(path, canvas.bearer), await canvas.get(link["base"] + path):
            assert allowed.status == 200
            assert allowed.headers["Content-Security-Policy"].startswith("sandbox")
            assert "allow-same-origin" not in allowed.headers["Content-Security-Policy"]
    assert (await canvas.get(CANVAS, canvas.bearer)).body == b"<p>private"


async def test_a_link_expires_unless_it_is_renewed(idle_canvas, clock):
    canvas = await idle_canvas.start(clock=clock)
    canvas.write("index.html", "hi")
    link = await canvas.link()
    await clock.advance(500)
    canvas.client = await canvas.claw.connect()
    assert await canvas.link(renew=link["token"]) == link
    await clock.advance(500)
    socket, _ = await canvas.stage(link)
    await clock.expire(100)
    assert (await socket.receive()).data == 4001
    assert (await canvas.get(link["view"])).status == 401


async def test_a_link_ends_with_the_device_that_got_it(canvas):
    device = await canvas.device()
    link = await device.call("canvas.link", {})
    socket, _ = await canvas.stage(link)
    await canvas.client.call("device.pair.remove", deviceId=device.options.identity.id)
    assert (await socket.receive()).data == 4001
    assert (await canvas.get(link["view"])).status == 401
    assert (await canvas.link(renew=link["token"]))["token"] != link["token"]


async def test_the_address_that_a_page_sees_only_reads_files(canvas):
    canvas.write("index.html", "hi")
    link = await canvas.link()
    seen = (await canvas.get(link["base"] + CANVAS)).url.path
    assert link["token"] not in seen
    with pytest.raises(aiohttp.WSServerHandshakeError, match="401"):
        await canvas.socket(seen.replace(CANVAS, A2UI + "live"))
    assert (await canvas.link(renew=seen.split("/")[3]))["token"] != link["token"]


async def test_only_a_top_page_of_the_users_own_is_sent_on_to_a_link(idle_canvas):
    canvas = await idle_canvas.start({"gateway": {"auth": {"mode": "none"}}})
    assert "/cap/" in (await canvas.get(A2UI, NAVIGATION)).url.path
    for change in {"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Dest": "iframe"}:
        response = await canvas.get(A2UI, NAVIGATION | change)
        assert not response.history and "Access-Control-Allow-Origin" not in response.headers


async def test_a_reader_cannot_press_and_cannot_take_over_a_writers_link(canvas, form):
    await canvas.push(form)
    writers = await canvas.link()
    reader = await canvas.device(scopes=("operator.read",))
    link = await reader.call("canvas.link", {"renew": writers["token"]})
    socket, state = await canvas.stage(link)
    button = state["surfaces"][0]["tree"]["children"][1]
    press = {"type": "press", "seq": 1, "surface": "main", "key": button["key"], "action": "greet"}
    await socket.send_json(press)
    assert not state["mayAct"] and "operator.write" in (await socket.receive_json())["error"]


@links
async def test_no_path_or_link_leads_out_of_the_folder(canvas):
    secret = canvas.claw.workspace / "secret.txt"
    canvas.write(".env", "SECRET")
    canvas.write("inner/fine.txt", "fine")
    secret.write_text("SECRET")
    for name, target in {
        "file": secret,
        "up": "..",
        "loop": "loop",
        "hidden": ".env",
        "round": "loop/../up/secret.txt",
        "alias": "inner/fine.txt",
    }.items():
        (canvas.folder / name).symlink_to(target)
    os.mkfifo(canvas.folder / "pipe")
    files = (await canvas.stage())[1]["files"]
    for name in [
        *("file", "up/secret.txt", "loop", "round", "hidden", ".env", "pipe", "inner", "x" * 5000),
        *(
            "../secret.txt",
            "%2e%2e/secret.txt",
            "..%2fsecret.txt",
            "..%5csecret.txt",
            "a%00",
            "%ff",
        ),
        *(str(secret), str(secret).replace("/", "%2f"), "inner/../../secret.txt", "c:/secret.txt"),
    ]:
        for response in (
            await canvas.get(files + name),
            await canvas.get(CANVAS + name, canvas.bearer),
        ):
            assert response.status == 404 and b"SECRET" not in response.body, name
    assert (await canvas.get(files + "alias")).body == b"fine"
    assert (await canvas.get(A2UI + "..%2f__init__.py", canvas.bearer)).status == 404
    for url in ("file", "up/secret.txt", "../secret.txt", "%2e%2e/secret.txt", ".env"):
        assert "Shown" not in await canvas.tool("present", url=url, html="overwritten")
    assert secret.read_text() == "SECRET"


@links
async def test_the_folder_itself_may_not_be_a_link(canvas):
    canvas.claw.workspace.mkdir(exist_ok=True)
    canvas.folder.symlink_to(canvas.claw.paths.state)
    assert (await canvas.get(CANVAS + "openclaw.yaml", canvas.bearer)).status == 404
    assert "is a link" in await canvas.tool("present", html="hi")


async def test_each_agent_has_its_own_canvas(idle_canvas, form):
    canvas = await idle_canvas.start({"agents": {"list": [{"id": "main"}, {"id": "work"}]}})
    await canvas.tool("present", "agent:work:main", html="work's")
    await canvas.push(form, session="agent:work:main")
    assert (await canvas.get(CANVAS, canvas.bearer)).status == 404
    assert (await canvas.get(CANVAS + "?agentId=work", canvas.bearer)).body == b"work's"
    assert not (await canvas.stage())[1]["surfaces"]
    assert (await canvas.stage(await canvas.link(agentId="work")))[1]["surfaces"]
    with pytest.raises(RpcError, match="no agent 'wrok'"):
        await canvas.link(agentId="wrok")


async def test_a_guest_gets_nothing_even_if_the_tool_is_listed_for_guests(idle_canvas, model):
    canvas = await idle_canvas.start({"tools": {"guestAllow": ["canvas"]}})
    model.add(Answer(calls=[("canvas", {"action": "present", "html": "hi"})]), "Sorry.")
    guest = Caller(user_id="telegram:9", source_channel="telegram")
    message = Inbound(id="1", caller=guest, text="Show it", session_key="guest")
    await canvas.host.services[CONVERSATIONS].submit(message)
    assert "the owner's alone" in (await model.wait_for(2)).last
    assert not canvas.folder.exists()


async def test_an_account_gets_no_link_no_panel_and_no_file(idle_canvas, claw):
    await claw.run("accounts", "add", "ann")
    token = (await claw.run("accounts", "token", "ann")).stdout.strip()
    canvas = await idle_canvas.start()
    ann = await canvas.device(token=None, jwt=token, scopes=("operator.read", "operator.write"))
    with pytest.raises(RpcError):
        await ann.call("canvas.link", {})
    assert "canvas" not in str(await ann.call("web.panels", {}))
    assert "canvas" in str(await canvas.client.call("web.panels"))
    assert (await canvas.get(CANVAS, {"Authorization": f"Bearer {token}"})).status == 401
    node = await canvas.device(
        token=None, jwt=token, role="node", scopes=(), commands=("canvas.present",)
    )
    assert node.hello.plugin_surface_urls is None


async def test_switched_off_it_offers_nothing(idle_canvas, model):
    canvas = await idle_canvas.start({"canvasHost": {"enabled": False}})
    canvas.write("index.html", "hi")
    model.add("Hi.")
    await canvas.client.ask("Hi")
    assert "canvas" not in model.requests[0].tools
    assert (await canvas.get(CANVAS, canvas.bearer)).status == 404
    with pytest.raises(RpcError, match=r"canvasHost\.enabled"):
        await canvas.link()
