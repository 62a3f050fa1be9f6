import json

import pytest

from openclaw import Config


async def get(claw, key):
    return (await claw.run("config", "get", key, "--json")).json()


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("12", 12),
        ("-1.5", -1.5),
        ("true", True),
        ("null", None),
        ("[a, +15550100, 007]", ["a", "+15550100", "007"]),
        ("{a: {b: 1}}", {"a": {"b": 1}}),
        ('"12"', "12"),
        *(
            (text, text)
            for text in ("", "+15550100", "007", "no", "a: b", "a #b", "*x", "${A}", "---", "~")
        ),
    ],
)
def test_how_a_typed_value_is_read(typed, value):
    assert json.dumps(Config.parse_value(typed)) == json.dumps(value)


@pytest.mark.parametrize("value", ["+15550100", "4.10", "-x: 猫 # y"])
async def test_set_changes_one_value_and_keeps_its_spelling(claw, write, value):
    rest = "  # Mine.\n  locks: [{pin: '${PIN}'}]\nunknown: {plugin: key}\n"
    before = write(f"door:\n  label: old\n{rest}")

    assert (await claw.run("config", "set", "door.label", value)).code == 0

    assert await get(claw, "door.label") == value
    assert claw.paths.config.read_text(encoding="utf-8").endswith(rest)
    assert claw.paths.config.with_suffix(".yaml.bak").read_text() == before


async def test_set_creates_the_file(claw):
    assert not (await claw.run("config", "path", "--json")).json()["exists"]
    result = await claw.run("config", "set", "plugins.deny", "[x]", "--json")
    assert result.json() == {"key": "plugins.deny", "path": str(claw.paths.config), "warnings": []}
    assert claw.paths.config.read_text() == "plugins:\n  deny: [x]\n"


async def test_set_refuses_a_wrong_value_and_warns_of_an_unknown_key(claw, write):
    before = write("door: {port: 1}\n")
    wrong = await claw.run("config", "set", "door.port", "many")
    assert wrong.code == 1 and "door.port: it should be a valid integer" in wrong.stderr
    assert claw.paths.config.read_text() == before

    unknown = await claw.run("config", "set", "door.prot", "2")
    assert unknown.code == 0 and "Did you mean 'port'?" in unknown.stderr


async def test_an_invalid_file_is_named_and_can_be_mended(claw, write):
    write("door:\n  port: many\n  open: ajar\n")
    invalid = await claw.run("config", "validate", "--json")
    assert invalid.code == 1
    assert [":3: door.port" in line for line in json.loads(invalid.stdout)["errors"]] == [1, 0]

    first = await claw.run("config", "set", "door.port", "2")
    assert first.code == 0 and "door.open" in first.stderr
    await claw.run("config", "set", "door.open", "null")
    assert (await claw.run("config", "validate")).code == 0


async def test_set_supplies_what_a_plugin_needs_without_complaint(claw, write):
    claw.add_plugin(
        "needy",
        "from openclaw import Settings, hookimpl\n"
        "class Needs(Settings):\n    at = 'needy'\n    key: str\n"
        "register_config = hookimpl(lambda: Needs)",
    )
    write()
    result = await claw.run("config", "set", "needy.key", "-", stdin="\ufefffrom a pipe\r\n")
    assert (result.code, result.stderr) == (0, "")
    assert await get(claw, "needy.key") == "from a pipe"


async def test_get_fills_in_defaults(claw, write):
    write("door: {open: on, locks: [{}]}\n")
    expected = {"port": 80, "label": "", "open": True, "locks": [{"name": "front"}], "extra": {}}
    assert await get(claw, "door") == expected
    assert (await claw.run("config", "get", "door.port")).stdout.strip() == "80"
    assert "- name: front" in (await claw.run("config", "get", "door")).stdout
    missing = await claw.run("config", "get", "door.prot")
    assert missing.code == 1 and "Did you mean 'port'?" in missing.stderr


@pytest.mark.parametrize("port", ["1", "invalid"])
async def test_a_secret_is_printed_only_when_asked_for_by_name(claw, write, port):
    claw.env["PIN"] = "hush-env"
    write(f"""
door:
  port: {port}
  locks: [{{pin: hush}}, {{pin: "${{PIN}}"}}]
  extra: {{url: "http://me:hush@host/", headers: {{X-Mine: hush}}, maxTokens: 5}}
absent: {{botToken: hush}}
""")
    whole = await get(claw, "")
    assert "hush" not in json.dumps([whole, await get(claw, "door.extra.headers")])
    assert [lock["pin"] for lock in whole["door"]["locks"]] == ["[redacted]", "${PIN}"]
    assert whole["door"]["extra"]["maxTokens"] == 5
    assert await get(claw, "door.locks[0].pin") == "hush"
    assert await get(claw, "door.locks[1].pin") == "hush-env"


SECRETS = """
door:
  locks: [{name: front, pin: hush-1}, {name: back, pin: hush-2}, {name: side, pin: "${PIN}"}]
  extra: {url: "http://me:hush-3@host/", headers: {X-Mine: hush-4}}
"""


async def test_a_section_that_is_given_back_keeps_its_secrets(claw, write):
    claw.env["PIN"] = "hush-env"
    write(SECRETS)
    door = await get(claw, "door")
    door |= {"port": 81, "locks": door["locks"][::-1]}

    assert (await claw.run("config", "set", "door", json.dumps(door))).code == 0

    saved = Config(claw.paths, claw.env).value("door", resolved=False)
    assert [lock["pin"] for lock in saved["locks"]] == ["${PIN}", "hush-2", "hush-1"]
    assert saved["extra"] == {"url": "http://me:hush-3@host/", "headers": {"X-Mine": "hush-4"}}
    assert saved["port"] == 81


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("door.locks[0].pin", "[redacted]"),
        ("door.locks", '[{name: new, pin: "[redacted]"}]'),
        ("door.extra", '{url: "http://[redacted]@another/"}'),
        ("door.label", "Bearer [redacted]"),
    ],
)
async def test_a_mask_that_stands_for_nothing_is_refused(claw, write, key, value):
    before = write(SECRETS)
    result = await claw.run("config", "set", key, value)
    assert result.code == 1 and "in place of a secret" in result.stderr
    assert claw.paths.config.read_text() == before


async def test_a_mask_that_is_in_the_file_already_is_reported(claw, write):
    write('door: {locks: [{pin: "[redacted]"}]}')
    assert "door.locks[0].pin: [redacted] is only" in (await claw.run("doctor")).stdout


async def test_unset_brings_back_the_default_and_names_a_misspelt_key(claw, write):
    before = write("door:\n  port: 1\n  label: mine  # stays\n")
    wrong = await claw.run("config", "unset", "door.prot")
    assert wrong.code == 1 and "Did you mean 'port'?" in wrong.stderr

    assert (await claw.run("config", "unset", "door.port")).code == 0

    assert claw.paths.config.read_text() == before.replace("  port: 1\n", "")
    assert await get(claw, "door.port") == 80


@pytest.mark.parametrize(("command", "left"), [(("set", "[1]"), [1]), (("unset",), None)])
async def test_a_running_gateway_has_applied_the_change(claw, monkeypatch, command, left):
    monkeypatch.setattr("openclaw.host.CONFIG_POLL_SECONDS", 3600)
    host = await claw.start({"door": {"allowFrom": [1, 2]}})

    assert (await claw.run("config", command[0], "door.allowFrom", *command[1:])).code == 0

    assert host.config.value("door.allowFrom") == left
    assert "config_changed" in claw.hooks.names


async def test_set_says_what_the_running_gateway_does_not_apply(claw):
    await claw.start()
    denied = await claw.run("config", "set", "plugins.deny", "[canvas]")
    assert denied.code == 0 and "when the gateway is restarted" in denied.stderr

    claw.env = claw.env | {"ONLY_IN_THIS_SHELL": "Asia/Tokyo"}
    key = "agents.defaults.userTimezone"
    refused = await claw.run("config", "set", key, "${ONLY_IN_THIS_SHELL}")
    assert refused.code == 1 and "ONLY_IN_THIS_SHELL is not set" in refused.stderr


async def test_set_succeeds_when_it_changes_who_may_connect(claw):
    await claw.start({"gateway": {"auth": {"token": "the-first-token"}}})
    renewed = await claw.run("config", "set", "gateway.auth.token", "the-second-token")
    assert (renewed.code, renewed.stderr) == (0, "")

    locked = await claw.run("config", "set", "gateway.auth.mode", "password")
    assert locked.code == 0 and "does not let this command in" in locked.stderr
