"""Reading the config, and living with an invalid one."""

import os

import pytest
from pydantic import Field, SecretStr, field_validator

from openclaw import Config, ConfigError, Settings
from openclaw_testkit import plugin


class Contact(Settings):
    name: str


class Door(Settings):
    at = "house.door"

    port: int = Field(default=1, le=65535)
    label: str = ""
    token: SecretStr | None = None
    allow_from: tuple[str, ...] = ()
    contact: str | Contact = ""

    @field_validator("label")
    @classmethod
    def _has_a_bug(cls, label):
        return label + 1 if label == "crash" else label


def door(body):
    return f"plugins: {{allow: [door]}}\nhouse:\n  door:\n    {body}\n"


@pytest.fixture
def start_door(claw):
    return lambda: claw.start(plugins={"door": plugin(register_config=lambda: Door)})


@pytest.mark.parametrize("typed", ["+15550100", "007", "4.10", "1e3", "12e3456", "0x1F", "no"])
def test_text_keeps_its_spelling(config_of, typed):
    config = config_of(door(f"{{label: {typed}, token: {typed}, allowFrom: [{typed}, 12]}}"))
    settings = config.get(Door)
    assert (settings.label, settings.token.get_secret_value()) == (typed, typed)
    assert settings.allow_from == (typed, "12")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_reads_the_same_however_it_was_saved(config_of, encoding, newline):
    text = door("port: 0080\n    label: |\n      café\n      猫").replace("\n", newline)
    assert config_of(text.encode(encoding)).get(Door) == Door(port=80, label="café\n猫\n")


def test_variables_come_from_the_environment_over_dotenv(claw, config_of, write):
    write("")
    (claw.paths.state / ".env").write_bytes(b"\xef\xbb\xbfA=file\r\nB=file\r\n")
    config = config_of(door("label: ${A} ${B} $${A}"), B="shell")
    assert config.get(Door).label == "file shell ${A}"
    assert config.variables == {"A", "B"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (door("port: 70000"), ":4: house.door.port: it should be less than or equal to 65535"),
        (door("allowFrom: 5"), ":4: house.door.allowFrom: expected a list"),
        (door("contact: {nam: x}"), ":4: house.door.contact.name: this key is required"),
        (door("port: 1\n    port: 2"), ":5: house.door.port: already set on line 4"),
        (door("token: ${NOPE}"), ":4: house.door.token: the environment variable NOPE is not set"),
        (door("port:1"), ":3: house.door: expected keys and values"),
        ("plugins: {allow: [door]}\nhouse: 5", ":2: house: expected keys and values"),
        (door("{port:1}"), ":4: put a space after the colon"),
        (door("{label: x, token:open-sesame}"), ":4: put a space after the colon"),
        (door("{allowFrom:[1]}"), ":4: put a space after the colon"),
        (door("token: !open-sesame"), ":4: a value that starts with ! needs quotes"),
        (door("token: !secret open-sesame"), ":4: a value that starts with ! needs quotes"),
        (door("token: *open-sesame"), ":4: a value that starts with * needs quotes"),
        (door("token: &open-sesame"), ":4: a value that starts with & needs quotes"),
        (door("port: 1\n---\nmore: 1"), ":5: remove the --- line"),
        (door("label: crash"), "raised TypeError"),
        (door("port: 1 // a comment"), ":4: comments start with #"),
        (door("// a comment\n    port: 1"), ":4: comments start with #"),
        (door("label: “x”"), ":4: use straight quotes"),
        (door("{token: ${A}}"), ":4: inside brackets, quote it"),
        ("house:\n\tdoor: 1", ":2: YAML takes spaces"),
        (door("label: é").encode("latin-1"), ":4: this is not UTF-8"),
        (door("port: 1").encode("utf-16"), ":1: this is not UTF-8"),
        ("```yaml\nhouse: {}\n```", ":1: remove the ``` lines"),
        ("house:\n  a:\xa01\n  b: 2", ":2: replace the no-break spaces"),
        (door("port:\xa01"), ":4: replace the no-break spaces"),
        (door("allowFrom:\n    - a\n    - b:\xa0c"), ":6: replace the no-break spaces"),
        (door("allowFrom:\n      -\xa0a"), ":5: replace the no-break spaces"),
        (door("token: abc\xa0# a comment"), ":4: replace the no-break spaces"),
        ("- a list", "expected keys and values"),
        ("a: " + "[" * 5000, ":1: this is not valid YAML: it is nested more than 32 levels"),
        ("a: " + "{" * 5000, ":1: this is not valid YAML: it is nested more than 32 levels"),
        ("- " * 5000, "not valid YAML"),
        ("a: &a [*a]", "aliases expand past"),
        ("#" * (2**20 + 1), "larger than 1 MiB"),
    ],
    ids=lambda value: repr(value[-30:]),
)
async def test_a_fault_is_named_with_its_place(claw, write, content, message):
    write(content)
    with pytest.raises(ConfigError) as refusal:
        await claw.start(plugins={"door": plugin(register_config=lambda: Door)})
    assert str(refusal.value).startswith(str(claw.paths.config))
    assert message in str(refusal.value)
    assert "sesame" not in str(refusal.value)


def test_colons_tags_and_anchors_that_are_meant_pass(config_of):
    text = "{label: !!str 1, allowFrom: [telegram:1, &a x, *a], llama3:8b: {}, qwen:7b: null}"
    assert config_of(door(text)).get(Door) == Door(label="1", allow_from=("telegram:1", "x", "x"))


async def test_an_unknown_key_is_only_a_warning(write, start_door):
    write(door("prot: 2") + "retired:\n  key: ${NOPE}\n")
    first, second = (await start_door()).config.warnings
    assert first.endswith("house.door.prot: no enabled plugin reads this key. Did you mean 'port'?")
    assert ":5: retired: no enabled plugin" in second


async def test_secrets_are_learnt_from_the_config(write, start_door):
    write(door("token: open-sesame"))
    assert (await start_door()).secrets.redact("say open-sesame") == "say [redacted]"


async def test_an_edit_applies_by_itself(claw, write, start_door):
    write(door("port: 2"))
    host = await start_door()
    write(door("port: 3"))
    await claw.hooks.wait_for("config_changed")
    assert host.config.get(Door).port == 3


@pytest.mark.parametrize(("edit", "named"), [("port: many", "house.door.port"), ("[", "YAML")])
async def test_the_last_good_config_rules_until_the_file_is_mended(
    claw, write, start_door, caplog, edit, named
):
    write(door("port: 2"))
    host = await start_door()
    write(door(edit))
    await host.refresh_config()
    assert host.config.get(Door).port == 2
    assert named in caplog.text and not claw.hooks.of("config_changed")

    await host.stop()
    host = await start_door()
    assert host.config.get(Door).port == Config.read(Door, env=claw.env).get(Door).port == 2
    assert named in str(host.config.error)

    write(door("port: 3"))
    await host.refresh_config()
    assert (host.config.get(Door).port, host.config.error) == (3, None)


async def test_a_file_that_is_empty_for_a_moment_changes_nothing(write, start_door):
    write(door("port: 2"))
    host = await start_door()
    write("")
    await host.refresh_config()
    assert host.config.get(Door).port == 2


async def test_when_the_last_good_copy_is_no_use_the_files_fault_is_named(claw, write, start_door):
    claw.env["TOKEN"] = "set"
    write(door("token: ${TOKEN}"))
    await (await start_door()).stop()
    del claw.env["TOKEN"]
    for attempt in (start_door, lambda: Config.read(Door, env=claw.env)):
        with pytest.raises(ConfigError, match=r"openclaw\.yaml:4: house\.door\.token"):
            await attempt()


def test_a_write_keeps_a_backup_the_mode_and_a_link(claw, config_of, tmp_path):
    config = config_of("a: 1\n")
    target = claw.paths.config.rename(tmp_path / "dotfiles.yaml")
    target.chmod(0o640)
    claw.paths.config.symlink_to(target)
    config.set({"a": 2})

    assert target.read_text() == "a: 2\n"
    assert claw.paths.config.with_suffix(".yaml.bak").read_text() == "a: 1\n"
    assert os.name != "posix" or target.stat().st_mode & 0o777 == 0o640


@pytest.mark.skipif(os.name != "posix", reason="mode bits are POSIX's")
@pytest.mark.parametrize(("token", "mode"), [("short", 0o600), ("${TOKEN}", 0o644)])
def test_a_file_that_is_given_a_secret_becomes_private(claw, config_of, token, mode):
    config = config_of(door("port: 2"), TOKEN="from-the-shell")
    config.adopt([Door])
    claw.paths.config.chmod(0o644)
    config.set({"house.door.token": token})
    assert claw.paths.config.stat().st_mode & 0o777 == mode


@pytest.mark.parametrize("before", ["port: 2", "port: many", "token: ${NOPE}"])
@pytest.mark.parametrize("change", [{"port": "few"}, {"label": "x", "contact.nam": "x"}])
def test_a_write_that_brings_in_a_fault_changes_nothing(claw, config_of, before, change):
    config = config_of(door("port: 2"))
    config.adopt([Door])
    claw.paths.config.write_text(door(before))
    with pytest.raises(ConfigError, match="Nothing was changed"):
        config.set({f"house.door.{key}": value for key, value in change.items()})
    assert claw.paths.config.read_text() == door(before)


def test_an_invalid_file_can_be_mended_key_by_key(config_of, write):
    config = config_of(door("port: 2"))
    config.adopt([Door])
    write(door("{port: many, allowFrom: 5, token: '${NOPE}'}"))

    assert len(config.set({"house.door.port": 3})) == 2
    assert config.get(Door).port == 2
    (left,) = config.set({"house.door.allowFrom": ["5"]})
    assert "NOPE is not set" in left
    assert config.set({"house.door.token": None}) == []
    assert config.get(Door) == Door(port=3, allow_from=("5",))
