import asyncio

import aiohttp
import pytest

from openclaw import Route
from openclaw_testkit import plugin

WEB = {"id": "webchat-ui", "version": "1", "platform": "web", "mode": "webchat"}
SERVED = {
    "Tailscale-User-Login": "ann@example.com",
    "X-Forwarded-For": "100.64.0.7",
    "X-Forwarded-Proto": "https",
    "X-Forwarded-Host": "box.tail.example",
}
PROXIED = {"X-Forwarded-For": "203.0.113.7", "X-User": "ann", "X-Forwarded-Proto": "https"}


def auth(**settings):
    return {"gateway": {"auth": settings}}


def behind_proxy(proxies=("127.0.0.1",), **changes):
    proxy = {
        "userHeader": "x-user",
        "requiredHeaders": ["x-forwarded-proto"],
        "allowUsers": ["ann"],
        "allowLoopback": True,
    }
    settings = {"mode": "trusted-proxy", "trustedProxy": proxy | changes}
    return {"gateway": {"trustedProxies": list(proxies), "auth": settings}}


@pytest.fixture
def routes():
    async def page(request):
        return aiohttp.web.Response(text="page")

    mounted = [Route("/private", page), Route("/", page, public=True)]
    return {"pages": plugin(register_routes=lambda: mounted)}


async def test_the_token_is_needed_on_loopback_too(claw, port):
    await claw.start()
    assert (await port.refused(auth={}))["code"] == "AUTH_TOKEN_MISSING"
    assert (await port.refused(auth={"password": port.token}))["code"] == "AUTH_TOKEN_MISSING"
    refusal = await port.refused(auth={"token": "wröng"})
    assert refusal["code"] == "AUTH_TOKEN_MISMATCH"
    assert refusal["recommendedNextStep"] == "update_auth_credentials"
    assert (await (await claw.connect()).call("device.pair.list"))["pending"] == []


async def test_a_password_takes_the_tokens_place(claw, port):
    claw.env["OPENCLAW_GATEWAY_PASSWORD"] = "pässword one"
    await claw.start(auth(mode="password"))
    assert (await port.refused())["code"] == "AUTH_PASSWORD_MISSING"
    assert (await port.refused(auth={"password": "no"}))["code"] == "AUTH_PASSWORD_MISMATCH"
    await port.admitted(auth={"password": "pässword one"})
    assert (await (await claw.connect()).call("status"))["gateway"]["authMode"] == "password"


async def test_with_no_secret_a_remote_device_must_still_pair(claw, port):
    await claw.start(auth(mode="none"))
    await port.admitted(auth={})
    assert (await port.refused(port.REMOTE, auth={}))["code"] == "PAIRING_REQUIRED"
    assert (await port.refused(auth={}, device=None))["code"] == "DEVICE_IDENTITY_REQUIRED"


async def test_no_secret_is_refused_beyond_loopback(claw):
    host = await claw.start({"gateway": {"bind": "lan", "auth": {"mode": "none"}}})
    assert "allowNoneBeyondLoopback" in host.plugins.failures["gateway"]


async def test_an_edit_cannot_open_an_exposed_gateway(claw, port, monkeypatch):
    # Loopback is passed off as exposed, so that the test listens on no real network.
    monkeypatch.setattr("openclaw_gateway.server.listener.is_exposed", lambda address: True)
    await claw.start()
    claw.configure(auth(mode="none"))
    assert "allowNoneBeyondLoopback" in (await port.refused(auth={}))["message"]
    claw.configure(auth(allowNoneBeyondLoopback=True))
    await port.admitted(auth={})


async def test_a_device_is_required_unless_the_owner_says_otherwise(claw, port):
    await claw.start()
    refusal = await port.refused(device=None)
    assert refusal["code"] == "DEVICE_IDENTITY_REQUIRED"
    assert "gateway.auth.allowLocalWithoutDevice" in refusal["reasonSent"]
    claw.configure(auth(allowLocalWithoutDevice=True))
    socket = await port.admitted(device=None)
    assert "deviceToken" not in socket.hello["auth"]
    assert (await socket.call("status"))["ok"]
    for headers, changes in [
        (port.REMOTE, {}),
        ({"Origin": "http://localhost:3000"}, {}),
        ({}, {"role": "node"}),
        ({}, {"auth": {"token": "wrong"}}),
    ]:
        await port.refused(headers, device=None, **changes)
    claw.configure(auth(allowLocalWithoutDevice=False))
    await port.refused(device=None)
    assert await socket.closed() == 4001


async def test_a_foreign_origin_is_refused_before_pairing(claw, port):
    await claw.start({"gateway": {"controlUi": {"allowedOrigins": ["https://Ours.example:443/"]}}})
    for origin in ["https://evil.example", "null", "", "http://localhost.evil.example", "http://["]:
        refusal = await port.refused({"Origin": origin}, client=WEB)
        assert refusal["code"] == "CONTROL_UI_ORIGIN_NOT_ALLOWED"
    await port.refused(client=WEB)
    await port.refused({"Origin": "http://localhost", **dict(port.REMOTE)}, client=WEB)
    known = await (await claw.connect()).call("device.pair.list")
    assert (len(known["pending"]), len(known["paired"])) == (0, 1)
    for origin in ["http://127.0.0.1:3000", "http://[::1]", "https://ours.example"]:
        await port.admitted({"Origin": origin}, client=WEB)
    assert (await port.refused({"Origin": "http://localhost"}))["code"] == "PAIRING_REQUIRED"


async def test_a_page_that_is_taken_off_the_list_is_disconnected(claw, port):
    origins = ["https://kept.example", "https://dropped.example"]
    host = await claw.start({"gateway": {"controlUi": {"allowedOrigins": origins}}})
    web = {"id": "webchat", "version": "1", "platform": "web", "mode": "webchat"}
    kept, dropped, local = [
        await port.admitted({"Origin": each}, client=web) for each in (*origins, "http://localhost")
    ]
    claw.configure({"gateway": {"controlUi": {"allowedOrigins": origins[:1]}}})
    await host.refresh_config()
    assert (await kept.call("health"))["ok"] and (await local.call("health"))["ok"]
    async with asyncio.timeout(10):
        assert await dropped.closed() == 4001


async def test_a_foreign_host_name_is_refused_and_a_listed_one_is_remote(claw, port):
    host = await claw.start()
    assert (await port.get("/health", Host="evil.example"))[0] == 403
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        await port.dial({"Host": "claw.example:18789"})
    await port.admitted({"Host": "localhost:18789"})
    claw.configure({"gateway": {"allowedHosts": ["Claw.example"]}})
    await host.refresh_config()
    assert (await port.refused({"Host": "claw.example:18789"}))["code"] == "PAIRING_REQUIRED"


async def test_wrong_secrets_are_throttled_on_loopback_too(claw, port, clock, key):
    await claw.start(clock=clock)
    token = (await port.admitted(device=key)).hello["auth"]["deviceToken"]
    for _ in range(10):
        await port.admitted(device=key)
        assert (await port.refused(auth={"token": "guess"}))["code"] == "AUTH_TOKEN_MISMATCH"
    refusal = await port.refused()
    assert (refusal["code"], refusal["retryAfterMs"]) == ("AUTH_RATE_LIMITED", 300_000)
    paired = await port.admitted(device=key, auth={"token": port.token, "deviceToken": token})
    assert paired.hello["auth"]["method"] == "device-token"  # It tells nothing of the secret.
    await clock.advance(301)
    await port.admitted()


async def test_old_failures_are_forgotten(claw, port, clock):
    await claw.start(auth(rateLimit={"maxAttempts": 2}), clock=clock)
    await port.refused(auth={"token": "guess"})
    await clock.advance(61)
    await port.refused(auth={"token": "guess"})
    await port.admitted()


async def test_made_up_addresses_neither_escape_the_throttle_nor_lock_out_the_owner(claw, port):
    await claw.start(auth(rateLimit={"maxAttempts": 2}))
    codes = [
        (await port.refused({"X-Forwarded-For": f"203.0.113.{n}"}, auth={"token": "x"}))["code"]
        for n in range(3)
    ]
    assert codes[-1] == "AUTH_RATE_LIMITED"
    await port.admitted()


async def test_behind_a_trusted_proxy_each_address_is_throttled_alone(claw, port):
    await claw.start(
        {"gateway": {"trustedProxies": ["127.0.0.0/8"]}}, auth(rateLimit={"maxAttempts": 1})
    )
    await port.refused({"X-Forwarded-For": "198.51.100.1, 203.0.113.7"}, auth={"token": "x"})
    assert (await port.refused(port.REMOTE))["code"] == "AUTH_RATE_LIMITED"
    other = await port.refused({"X-Forwarded-For": "198.51.100.1:4711"})
    assert other["code"] == "PAIRING_REQUIRED"
    (request,) = (await (await claw.connect()).call("device.pair.list"))["pending"]
    assert request["remoteIp"] == "198.51.100.1"


async def test_a_forwarded_connection_is_remote_and_its_identity_headers_are_ignored(
    claw, port, tailscale
):
    await claw.start()
    for name in [
        "Forwarded",
        "X-Forwarded-For",
        "X-Forwarded-Proto",
        "X-Forwarded-Host",
        "X-Real-IP",
    ]:
        assert (await port.refused({name: "127.0.0.1"}))["code"] == "PAIRING_REQUIRED"
    assert (await port.refused(SERVED | PROXIED, auth={}))["code"] == "AUTH_TOKEN_MISSING"


async def test_a_proxy_on_this_machine_works_once_it_is_configured(claw, port, key):
    await claw.start(behind_proxy(allowLoopback=False))
    assert "allowLoopback" in (await port.refused(PROXIED, auth={}))["message"]
    claw.configure(behind_proxy(proxies=["10.0.0.1"]))
    assert "trustedProxies" in (await port.refused(PROXIED, auth={}))["message"]
    claw.configure(behind_proxy())
    for change in [{"X-User": "bob"}, {"X-User": ""}, {"X-Forwarded-Proto": ""}]:
        assert (await port.refused(PROXIED | change))["code"] == "AUTH_UNAUTHORIZED"
    request = await port.refused(PROXIED, auth={}, device=key)
    await (await claw.connect()).call("device.pair.approve", requestId=request["requestId"])
    socket = await port.admitted(PROXIED, auth={}, device=key)

    claw.configure(behind_proxy(allowUsers=["bob"]))
    kept = {"deviceToken": socket.hello["auth"]["deviceToken"]}
    assert (await port.refused(PROXIED, auth=kept, device=key))["code"] == "AUTH_UNAUTHORIZED"
    assert await socket.closed() == 4001


async def test_tailscale_vouches_for_a_user(claw, port, key, tailscale):
    await claw.start(auth(allowTailscale=True))
    for code, change in [
        ("IDENTITY_MISSING", {"Tailscale-User-Login": ""}),
        ("IDENTITY_MISMATCH", {"Tailscale-User-Login": "bob@example.com"}),
        ("WHOIS_FAILED", {"X-Forwarded-For": "100.64.0.7, 100.64.0.8"}),
        ("PROXY_MISSING", {"X-Forwarded-For": "--help"}),
    ]:
        assert (await port.refused(SERVED | change, auth={}))["code"] == f"AUTH_TAILSCALE_{code}"
    request = await port.refused(SERVED, auth={}, device=key)
    await (await claw.connect()).call("device.pair.approve", requestId=request["requestId"])
    assert (await port.admitted(SERVED, auth={}, device=key)).hello["auth"]["method"] == "tailscale"


async def test_routes_need_the_secret_unless_they_are_public(claw, port, routes):
    await claw.start(auth(rateLimit={"maxAttempts": 2}), plugins=routes)
    bearer = f"Bearer {port.token}"
    assert await port.get("/healthz") == (200, '{"ok": true, "status": "live"}')
    assert await port.get("/") == (200, "page")
    await port.admitted()
    assert await port.get("/private", Authorization=bearer) == (200, "page")
    assert (await port.get("/private", Authorization=bearer, Origin="https://x.example"))[0] == 403
    assert [(await port.get("/private"))[0] for _ in range(3)] == [401] * 3
    guesses = [(await port.get("/private", Authorization="Bearer x"))[0] for _ in range(3)]
    assert guesses == [401, 401, 429]


async def test_a_bad_route_disables_only_its_plugin(claw, port, routes):
    bad = plugin(register_routes=lambda: [Route("no-slash", print)])
    host = await claw.start({"plugins": {"deny": ["webchat"]}}, plugins={"bad": bad, **routes})
    assert list(host.plugins.failures) == ["bad"]
    assert await port.get("/") == (200, "page")
