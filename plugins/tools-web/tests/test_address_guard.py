import asyncio

import pytest

from openclaw import ConfigError
from openclaw_commons.address_guard import AddressPolicy

INNER = """0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.7.7 172.31.0.1 192.168.1.1 192.0.0.200
198.18.0.1 224.0.0.9 255.255.255.255 :: ::1 fe80::7%1 fec0::7 fd12::7 ff0e::7 ::ffff:10.1.2.3
::10.1.2.3 64:ff9b::10.1.2.3 64:ff9b:1::7 2002:a01:203:: 2001::7"""


def test_only_public_addresses_pass_by_default():
    """These are only classified. Nothing is dialled."""
    assert [each for each in INNER.split() if AddressPolicy().allows(each)] == []
    public = ["44.1.2.3", "2a01::7", "::ffff:44.1.2.3", "64:ff9b::44.1.2.3"]
    assert all(AddressPolicy().allows(each) for each in public)


@pytest.mark.parametrize(
    ("policy", "passes"),
    [
        ({"allowRfc2544BenchmarkRange": True}, ["198.18.0.1"]),
        ({"allowIpv6UniqueLocalRange": True}, ["fd12::7"]),
        ({"allowedRanges": ["192.168.1.9/24"]}, ["192.168.1.1"]),
        ({"dangerouslyAllowPrivateNetwork": True}, INNER.split()),
    ],
)
def test_an_exemption_covers_its_range_and_no_more(policy, passes):
    policy = AddressPolicy.model_validate(policy)
    assert [each for each in INNER.split() if policy.allows(each)] == passes


async def test_loopback_is_refused_before_connecting_however_it_is_spelt_or_reached(agent, sites):
    public, inner = await sites(), await sites()
    await agent.start()
    for name in ("inner.test", "127.0.0.1", "[::ffff:127.0.0.1]", "public.test@127.0.0.1"):
        target = inner.url("/", name)
        public.page("/second", status=307, Location=target)
        for url in (target, public.page("/first", status=302, Location="/second")):
            assert "not a public address" in await agent.fetch(url), url
    for name in ("2130706433", "127.1", "0x7f.0.0.1", "0177.0.0.1", "１２７.0.0.1"):
        assert (await agent.fetch(inner.url("/", name))).startswith(("Refused", "It could not"))

    assert inner.connections == 0 and len(public.requests) == 8


async def test_a_name_that_changes_its_address_is_judged_again(agent, sites, names):
    first = await sites()
    try:
        second = await sites("127.0.0.2", first.port)
    except OSError:
        pytest.skip("this system has only one loopback address")
    names["shifty.test"] = ["127.0.0.1", "127.0.0.2"]
    first.page("/", status=302, Location="/again")
    await agent.start({"ssrfPolicy": {"allowedRanges": ["127.0.0.1/32"]}})

    assert "leads to 127.0.0.2" in await agent.fetch(first.url("/", "shifty.test"))
    assert (first.connections, second.connections) == (1, 0)


async def test_a_blocked_name_beats_an_exemption(agent, site):
    policy = {"allowedRanges": ["127.0.0.0/8"], "blockedHostnames": ["*.TEST"]}
    await agent.start({"ssrfPolicy": policy})
    assert "blockedHostnames" in await agent.fetch(site.url("/", "Public.test."))
    assert site.connections == 0


async def test_only_web_urls_are_followed(agent, site, tmp_path):
    (file := tmp_path / "private").write_text("diary")
    await agent.start()
    for url in (file.as_uri(), "public.test", site.page("/", status=302, Location=file.as_uri())):
        assert "http:// or https:// URL" in await agent.fetch(url)


@pytest.mark.parametrize("is_trusted", [False, True])
async def test_a_proxy_is_used_only_if_trusted_and_hides_no_inner_address(
    agent, claw, sites, is_trusted
):
    site, proxy = await sites(), await sites()
    site.page("/", "direct", "text/plain")
    proxy.page("/", "proxied", "text/plain")
    claw.env["HTTP_PROXY"] = proxy.url("", "127.0.0.1")
    await agent.start({"useTrustedEnvProxy": is_trusted})

    assert ("proxied" if is_trusted else "direct") in await agent.fetch(site.url("/"))
    assert "not a public address" in await agent.fetch(site.url("/", "inner.test"))
    assert site.connections + proxy.connections == 1


async def test_a_proxys_refusal_does_not_show_its_password(agent, claw, model):
    async def refuse(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 407 Sign in\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as proxy:
        claw.env["HTTPS_PROXY"] = f"http://me:hunter2@127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        search = {"searxng": {"baseUrl": "https://public.test"}}
        await agent.start({"useTrustedEnvProxy": True}, search)

        assert "407" in await agent.fetch("https://public.test/")
        assert "407" in await agent.call("web_search", query="tide")
    assert b"hunter2" not in model.requests[-1].raw


async def test_a_misspelt_range_is_a_config_error(agent):
    with pytest.raises(ConfigError, match=r"allowedRanges.*198\.18"):
        await agent.start({"ssrfPolicy": {"allowedRanges": ["my network"]}})
