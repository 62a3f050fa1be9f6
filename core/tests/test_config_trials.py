"""Calls that write no file: a trial of a config, and a write where admin is missing."""

import subprocess

from openclaw import Config, Settings


class Door(Settings):
    at = "door"

    width: int = 1
    sign: str = ""


def test_only_a_valid_trial_takes_effect_and_none_is_written(claw):
    claw.configure({"door": {"width": 2}})
    before = claw.paths.config.read_bytes()
    config = Config(claw.paths, claw.env)
    config.adopt([Door])

    errors, unknown = config.try_out({"door": {"width": "wide", "colour": "red"}})
    assert (list(errors), unknown) == ([("door", "width")], [("door", "colour")])
    assert config.get(Door).width == 2

    assert config.try_out({"door": {"width": 3, "sign": "🙂\x85"}}) == ({}, [])
    assert config.get(Door) == Door(width=3, sign="🙂\x85")
    assert claw.paths.config.read_bytes() == before


def test_without_admin_a_write_says_what_to_install(claw, tmp_path):
    metadata = tmp_path / "openclaw_admin-0.dist-info"  # It shadows the real one's entry point.
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: openclaw-admin\nVersion: 0\n")
    code = "from openclaw import Config; Config.read().set({'a': 1})"
    env = claw.env | {"PYTHONPATH": str(tmp_path)}

    done = subprocess.run([claw.python, "-c", code], env=env, capture_output=True, text=True)

    assert "ClawError: editing the config needs the package openclaw-admin" in done.stderr
    assert not claw.paths.config.exists()
