"""`claw logs`."""

import logging
import random
from logging.handlers import RotatingFileHandler

import pytest

from openclaw_service.logs import LogFollower


def test_no_line_is_lost_or_repeated_across_rotations(tmp_path):
    chance, path = random.Random(3), tmp_path / "gateway.log"
    handler = RotatingFileHandler(path, maxBytes=200, backupCount=2, encoding="utf-8")
    follower, written, read = LogFollower(path), [], []

    for _ in range(300):
        for _ in range(chance.randrange(20)):
            written.append(f"línea {len(written):08}")
            handler.emit(logging.makeLogRecord({"msg": written[-1]}))
        read += follower.read()
    handler.close()

    assert read == written


def test_half_lines_wait_and_an_emptied_or_deleted_file_starts_over(tmp_path):
    path = tmp_path / "gateway.log"
    follower = LogFollower(path)

    def after(data, mode):
        with path.open(mode) as file:
            file.write(data)
        return list(follower.read())

    assert after(b"one\r\ntw\xc3", "wb") == ["one"]
    assert after(b"\xb6\n", "ab") == ["twö"]
    assert after(b"new\n", "wb") == ["new"]
    path.unlink()
    assert list(follower.read()) == []
    assert after(b"a longer one\n", "wb") == ["a longer one"]


@pytest.mark.heavy("kill")
async def test_it_follows_a_gateway_through_a_rotation_and_a_restart(claw):
    claw.add_plugin(
        "herald",
        "import logging, os\nfrom openclaw import hookimpl\n@hookimpl\n"
        "def gateway_start(): logging.getLogger('herald').info('I am %d', os.getpid())",
    )
    assert "no log yet" in (await claw.run("logs")).stderr
    following = await claw.spawn("logs", "-f")
    await following.stderr.readuntil(b"Waiting for")

    first = await claw.up()
    await following.stdout.readuntil(b"I am %d\n" % first.pid)
    await first.kill()
    with (claw.paths.logs / "gateway.log").open("a") as file:
        file.write("filler" * 2**20 + "\n")
    await following.stdout.readexactly(6 * 2**20)
    second = await claw.up()
    since = await following.stdout.readuntil(b"I am %d\n" % second.pid)

    assert (claw.paths.logs / "gateway.log.1").exists() and since.count(b"I am") == 1
    assert len((await claw.run("logs", "-n", "1")).stdout.splitlines()) == 1
