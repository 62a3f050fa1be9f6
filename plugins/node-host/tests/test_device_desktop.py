"""Real ffmpeg, X11 and notifications. Of macOS and Windows, only what their programs are told."""

import asyncio
import base64
import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from openclaw import RpcError
from openclaw_node_host.commands import built_in, devices, programs

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="it needs X11 and D-Bus"),
    pytest.mark.heavy("real server"),
]

CAMERA = {"format": "lavfi", "device": "testsrc=size=641x481"}
MICROPHONE = {"format": "lavfi", "device": "sine"}
NOISE = "nullsrc=size={},geq=random(1)*255:random(1)*255:random(1)*255"
TITLE, BODY = '-u "$(id)" <i>', "<b>粗</b> & C:\\new\\101\n'; $(id)"

AVFOUNDATION = """\
[AVFoundation indev @ 0x7f8] AVFoundation video devices:
[AVFoundation indev @ 0x7f8] [0] Desk cam
[AVFoundation indev @ 0x7f8] [1] FaceTime HD Camera
[AVFoundation indev @ 0x7f8] [2] Capture screen 0
[AVFoundation indev @ 0x7f8] AVFoundation audio devices:
[AVFoundation indev @ 0x7f8] [0] MacBook Pro Microphone
"""
DSHOW = """\
[dshow @ 01f] "Desk cam" (video)\r
[dshow @ 01f]   Alternative name "@device_pnp_\\\\?\\usb#1"\r
[dshow @ 01f] "Surface Camera Front" (video)\r
[dshow @ 01f]   Alternative name "@device_pnp_\\\\?\\usb#2"\r
[dshow @ 01f] "Microphone (Realtek)" (audio)\r
[dshow @ 01f]   Alternative name "@device_cm_{33}\\wave_{44}"\r
"""


def need(*names):
    for name in names:
        if not shutil.which(name):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on PATH")


class Node:
    def __init__(self, host):
        self._host, self._commands = host, {command.name: command for command in built_in()}

    def __call__(self, name, /, **params):
        return self._commands[name].run(self._host, params)

    def offers(self, name):
        return self._commands[name].is_available(self._host)


@pytest.fixture
def node(claw, tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "VIDEO4LINUX", tmp_path / "sys")  # Never the machine's own.
    monkeypatch.setattr(devices, "DEV", tmp_path)

    async def start(**config):
        return Node(await claw.start({"nodeHost": config}))

    return start


@pytest.fixture
def background(claw):
    with ExitStack() as stack:

        def start(*argv):
            need(argv[0])
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            process = stack.enter_context(subprocess.Popen(argv, env=claw.env, text=True, **pipes))
            stack.callback(process.terminate)
            return process

        yield start


@pytest.fixture
def xvfb(claw, background):
    server = background("Xvfb", "-displayfd", "1", "-screen", "0", "321x241x24", "-wr", "-noreset")
    claw.env["DISPLAY"] = f":{int(server.stdout.readline())}"
    return server


@pytest.fixture
def probe(tmp_path):
    need("ffmpeg", "ffprobe")

    def streams(payload):
        (tmp_path / "media").write_bytes(base64.b64decode(payload["base64"], validate=True))
        argv = ["ffprobe", "-v", "error", "-show_streams", "-of", "json", tmp_path / "media"]
        return json.loads(subprocess.check_output(argv))["streams"]

    return streams


@pytest.fixture
def stand_in(claw, tmp_path):
    """Put a program on PATH that fails with `says`, or succeeds, and notes its last call."""

    def make(name, says=""):
        file, note = tmp_path / name, tmp_path / "call.json"
        file.write_text(
            f"#!{sys.executable}\nimport json, os, sys\n"
            f"json.dump([sys.argv[1:], dict(os.environ)], open({str(note)!r}, 'w'))\n"
            f"sys.exit({says!r} or 0)"
        )
        file.chmod(0o755)
        claw.env["PATH"] = str(tmp_path)
        return lambda: json.loads(note.read_text())

    return make


async def test_a_bare_machine_offers_no_device(node):
    invoke = await node()
    for name in ("screen.record", "camera.list", "camera.snap", "camera.clip", "system.notify"):
        assert not await invoke.offers(name)


async def test_the_screen_is_recorded_while_there_is_one(node, xvfb, probe, tmp_path):
    invoke = await node()
    assert await invoke.offers("screen.record")

    film = await invoke("screen.record", durationMs=1000, fps=5, format="mp4")

    (video,) = probe(film)
    assert (video["codec_name"], video["width"], video["nb_frames"]) == ("h264", 320, "5")
    assert (film["format"], film["durationMs"], film["hasAudio"]) == ("mp4", 1000, False)
    as_grey = ["-vf", "scale=1:1", "-pix_fmt", "gray", "-f", "rawvideo", "-"]
    greys = subprocess.check_output(["ffmpeg", "-v", "error", "-i", tmp_path / "media", *as_grey])
    assert min(greys) > 240  # The desktop is white.
    assert probe(await invoke("screen.record", durationMs=250, fps=1))
    for params, why in [({"screenIndex": 1}, "no screen 1"), ({"durationMs": 60_001}, "60000")]:
        with pytest.raises(RpcError, match=why):
            await invoke("screen.record", **params)

    xvfb.terminate()
    xvfb.wait()
    assert not await invoke.offers("screen.record")


async def test_a_configured_camera_takes_pictures_and_films(node, probe):
    invoke = await node(camera=CAMERA, microphone=MICROPHONE)
    assert await invoke.offers("camera.snap")
    (camera,) = (await invoke("camera.list"))["devices"]

    picture = await invoke("camera.snap", maxWidth=320, deviceId=camera["id"], facing="back")
    (still,) = probe(picture)
    assert (picture["width"], picture["height"]) == (still["width"], still["height"]) == (320, 240)
    poor = await invoke("camera.snap", maxWidth=320, quality=0.1)
    assert len(poor["base64"]) < len(picture["base64"])
    assert (await invoke("camera.snap"))["width"] == 641

    film = await invoke("camera.clip", durationMs=1000)
    video, audio = probe(film)
    assert film["hasAudio"] and audio["codec_name"] == "aac" and float(video["duration"]) == 1
    assert len(probe(await invoke("camera.clip", durationMs=250, includeAudio=False))) == 1
    with pytest.raises(RpcError, match="there is no camera"):
        await invoke("camera.snap", deviceId="/etc/passwd")


async def test_a_broken_microphone_gives_a_silent_film(node, probe):
    invoke = await node(camera=CAMERA, microphone={"format": "lavfi", "device": "nothing"})
    film = await invoke("camera.clip", durationMs=250)
    assert not film["hasAudio"] and len(probe(film)) == 1


async def test_a_broken_camera_is_not_offered_and_keeps_its_password(node, probe):
    invoke = await node(camera={"format": "mjpeg", "device": "none://me:hunter2@camera"})
    assert not await invoke.offers("camera.clip")
    with pytest.raises(RpcError, match="Protocol not found") as failure:
        await invoke("camera.snap")
    assert "hunter2" not in str(failure.value)


async def test_the_longest_film_of_noise_fits_a_frame(node, probe):
    device = NOISE.format("320x240:rate=8") + ",loop=-1:32"
    invoke = await node(camera={"format": "lavfi", "device": device}, microphone=MICROPHONE)
    film = await invoke("camera.clip", durationMs=60_000)
    assert float(probe(film)[0]["duration"]) == 60
    assert 10 << 20 < 2 * len(film["base64"]) < 25 << 20


async def test_a_picture_that_would_not_fit_is_refused(node, probe):
    device = NOISE.format("500x500") + ",loop=-1:1,tile=9x9"
    invoke = await node(camera={"format": "lavfi", "device": device})
    with pytest.raises(RpcError, match="over 9 MiB"):
        await invoke("camera.snap", maxWidth=5000, quality=1, delayMs=0)


async def test_linux_lists_each_camera_once(node, tmp_path):
    for name, index in [("video0", 0), ("video1", 1)]:
        (tmp_path / "sys" / name).mkdir(parents=True)
        (tmp_path / "sys" / name / "index").write_text(f"{index}\n")
        (tmp_path / "sys" / name / "name").write_text("Integrated Camera\n")
        (tmp_path / name).touch()
    (camera,) = (await (await node())("camera.list"))["devices"]
    assert (camera["id"], camera["position"]) == (str(tmp_path / "video0"), "front")


@pytest.mark.parametrize(
    ("system", "listing", "front", "screen"),
    [
        ("darwin", AVFOUNDATION, "-f avfoundation -i 1:none", "-f avfoundation -i 2:none"),
        ("win32", DSHOW, "-f dshow -i video=@device_pnp_\\\\?\\usb#2", "-f gdigrab -i desktop"),
    ],
    ids=["macOS", "Windows"],
)
async def test_other_systems_devices(node, stand_in, monkeypatch, system, listing, front, screen):
    monkeypatch.setattr(programs, "SYSTEM", system)
    last_call, invoke = stand_in("ffmpeg", listing), await node()
    cameras = (await invoke("camera.list"))["devices"]
    assert [camera["position"] for camera in cameras] == ["unspecified", "front"]
    assert cameras[0]["name"] == "Desk cam"
    for name, source in [("camera.snap", front), ("screen.record", screen)]:
        with pytest.raises(RpcError, match="could not capture"):
            await invoke(name)
        assert source in " ".join(last_call()[0])


async def test_a_notification_reaches_the_desktop_as_text(claw, node, xvfb, background, tmp_path):
    need("notify-send", "dunstctl")
    (tmp_path / "bus.conf").write_text(
        "<busconfig><listen>unix:tmpdir=/tmp</listen><policy context='default'>"
        "<allow own='*'/><allow send_destination='*'/><allow receive_sender='*'/>"
        "</policy></busconfig>"
    )
    bus = background("dbus-daemon", f"--config-file={tmp_path}/bus.conf", "--print-address")
    claw.env["DBUS_SESSION_BUS_ADDRESS"] = bus.stdout.readline().strip()
    invoke = await node()
    assert not await invoke.offers("system.notify")
    with pytest.raises(RpcError, match="was not shown"):
        await invoke("system.notify", title="Anyone?")
    desktop = background("dunst")
    while not await invoke.offers("system.notify"):
        assert desktop.poll() is None
        await asyncio.sleep(0.05)

    await invoke("system.notify", title=TITLE, body=BODY, priority="timeSensitive")

    subprocess.run(["dunstctl", "close-all"], env=claw.env, check=True)
    (shown,) = json.loads(subprocess.check_output(["dunstctl", "history"], env=claw.env))["data"][0]
    assert shown["summary"]["data"] == TITLE
    assert shown["body"]["data"] == "&lt;b&gt;粗&lt;/b&gt; &amp; C:\\new\\101\n'; $(id)"
    with pytest.raises(RpcError, match="a title or a body"):
        await invoke("system.notify", title=" ")


@pytest.mark.parametrize(("system", "name"), [("darwin", "osascript"), ("win32", "powershell.exe")])
async def test_a_notification_stays_out_of_the_script(node, stand_in, monkeypatch, system, name):
    monkeypatch.setattr(programs, "SYSTEM", system)
    last_call, invoke = stand_in(name), await node()
    assert await invoke.offers("system.notify")

    await invoke("system.notify", title=TITLE, body=BODY)

    argv, env = last_call()
    if system == "darwin":
        assert argv[-3:] == ["--", TITLE, BODY]
        del argv[-2:]
    else:
        assert (env["NOTICE_TITLE"], env["NOTICE_BODY"]) == (TITLE, BODY)
    assert "$(id)" not in " ".join(argv)
