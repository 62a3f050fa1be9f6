import base64
import io
import os
import re
import struct
import zlib
from random import Random

import pillow_heif
import pytest
from PIL import Image as Pillow

from openclaw import Image, RpcError, Text, tool
from openclaw_testkit import Answer, Failure, plugin
from openclaw_testkit.model.pictures import picture


@pytest.fixture
def anthropic(model):
    """The API with the strictest limits."""
    return {"models": {"providers": {"scripted": model.provider("anthropic-messages")}}}


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def noise(width, height):
    return Pillow.frombytes("RGB", (width, height), Random(1).randbytes(width * height * 3))


def attach(data, name="a.png", mime="image/png"):
    content = data if isinstance(data, str) else base64.b64encode(data).decode()
    return {"fileName": name, "mimeType": mime, "content": content}


def sent(request):
    return [image for message in request.messages for image in message.images]


def opened(request):
    return [Pillow.open(io.BytesIO(base64.b64decode(each))) for each in sent(request)]


def originals(request, workspace):
    paths = re.findall(r"saved at ([^\]]+)\]", request.raw.decode())
    return [(workspace / path).read_bytes() for path in paths]


def shades(first, count):
    return [picture(colour=f"#0000{n:02x}") for n in range(first, first + count)]


def heic():
    pillow_heif.from_pillow(Pillow.new("RGB", (64, 32), "red")).save(file := io.BytesIO())
    return file.getvalue()


def png_that_claims(width, height):
    data = base64.b64decode(picture())
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def camera(*images):
    @tool
    def camera() -> list[Text | Image]:
        """Take pictures."""
        return [Image(data=each, mime_type="image/webp") for each in images]

    return plugin(register_tools=lambda: [camera])


async def test_a_phone_photo_arrives_upright_and_small_and_is_kept(start, model, claw, anthropic):
    client = await start(anthropic)
    photo, exif = noise(4032, 3024), Pillow.Exif()
    photo.paste("red", (0, 0, 500, 500))
    exif[0x0112], exif[0x010F] = 6, "PHONE-MAKER"
    data = saved(photo, "jpeg", quality=50, exif=exif)
    assert len(data) > 4_000_000

    assert await client.ask("see", attachments=[attach(data, "p.jpg", "image/jpeg")]) == "ok"

    [seen] = opened(request := model.requests[0])
    assert seen.height / seen.width == pytest.approx(4 / 3, abs=0.01) and seen.height >= 1500
    assert seen.getpixel((seen.width - 20, 20)) == pytest.approx((255, 0, 0), abs=10)
    assert b"PHONE-MAKER" not in base64.b64decode(sent(request)[0])
    assert "scaled from 3024x4032" in request.last
    assert originals(request, claw.workspace) == [data]


async def test_pictures_go_by_their_bytes_whatever_their_kind(start, model, claw, anthropic):
    client = await start(anthropic)
    red, blue = (Pillow.new("RGB", (64, 32), colour) for colour in ("red", "blue"))
    files = [saved(red, kind) for kind in ("png", "webp", "bmp", "tiff", "avif")]
    files += [
        heic(),
        saved(red, "gif", save_all=True, append_images=[blue]),
        saved(red, "mpo", save_all=True, append_images=[blue]),
        saved(red.convert("CMYK"), "jpeg"),
        saved(red.resize((9000, 4500)).convert("P"), "png"),
        saved(red.resize((9000, 1)), "jpeg"),
    ]
    grey = saved(Pillow.new("I;16", (8, 8), 0x8000), "png")
    labels = ("image/webp", "application/octet-stream")
    attachments = [attach(each, "x", labels[n % 2]) for n, each in enumerate([*files, grey])]

    assert await client.ask("see", attachments=attachments) == "ok"

    seen = opened(model.requests[0])
    assert {each.format for each in seen} == {"PNG", "JPEG"}
    colours = [each.convert("RGB").getpixel((0, 0)) for each in seen]
    assert colours == [pytest.approx((255, 0, 0), abs=10)] * len(files) + [(128, 128, 128)]
    assert [each.size for each in seen[-3:-1]] == [(2000, 1000), (2000, 1)]
    assert sent(model.requests[0])[0] == attachments[0]["content"]  # What is fit stays as it is.
    assert originals(model.requests[0], claw.workspace) == [*files, grey]


async def test_bad_pictures_are_named_and_the_good_one_is_shown(start, model, claw, anthropic):
    client = await start(anthropic)
    files = {
        "cut.jpg": saved(noise(200, 200), "jpeg")[:5000],
        "bomb.png": png_that_claims(60_000, 60_000),
        "big.png": png_that_claims(11_000, 11_000),
        "text.png": b"junk",
        "good.png": base64.b64decode(picture()),
    }

    reply = await client.ask("see", attachments=[attach(v, k) for k, v in files.items()])

    assert sent(model.requests[0]) == [picture()]
    assert model.requests[0].last.count("cannot be shown") == 4
    assert originals(model.requests[0], claw.workspace) == list(files.values())
    for words in ("`cut.jpg`: the file is damaged", "`text.png`: it is not a PNG"):
        assert words in reply
    assert reply.count("too many pixels") == 2 and "good.png" not in reply


async def test_no_mangled_picture_fails_a_turn(start, model, anthropic):
    client, random = await start(anthropic), Random(7)
    files = []
    for kind in ("png", "jpeg", "gif", "webp", "tiff") * 4:
        data = bytearray(saved(noise(20, 20), kind))
        for _ in range(random.randint(1, 4)):
            data[random.randrange(12, 200)] = random.randrange(256)
        files.append(attach(bytes(data)))

    reply = await client.ask("see", attachments=files)

    assert 0 < len(sent(model.requests[0])) == 20 - reply.count("cannot be shown") < 20


@pytest.fixture
def heif_library(claw, tmp_path):
    """Put this source in the library's place, for the child process that converts."""

    def replace(source):
        (tmp_path / "pillow_heif.py").write_text(source)
        claw.env["PYTHONPATH"] = os.fspath(tmp_path)

    return replace


@pytest.mark.parametrize(
    ("library", "words"),
    [("raise ImportError", "claw plugins install heic"), ("import os; os._exit(9)", "failed")],
    ids=["absent", "crashes"],
)
async def test_without_a_heic_decoder_the_rest_is_shown(start, model, heif_library, library, words):
    heif_library(library)
    client = await start()

    reply = await client.ask("see", attachments=[attach(heic(), "a.heic"), attach(picture())])

    assert words in reply and "a.heic" in reply
    assert sent(model.requests[0]) == [picture()]


async def test_a_tools_pictures_are_made_fit_and_saved_once(start, model, claw, anthropic):
    wide = picture(9000, 90)
    client = await start(anthropic, camera=camera(wide, "not base64"))
    (claw.workspace / "big.png").write_bytes(big := saved(noise(1300, 1300), "png"))
    model.add(Answer(calls=[("camera", {}), ("read", {"path": "big.png"})]))

    assert await client.ask("look") == "ok"

    assert opened(model.requests[1])[0].size == (2000, 20)
    assert len(sent(model.requests[1])) == 2
    assert originals(model.requests[1], claw.workspace) == [base64.b64decode(wide), big]
    assert len(list(claw.workspace.glob("attachments/*/*"))) == 1


async def test_21_screenshots_are_all_seen(start, model, anthropic):
    client = await start(anthropic)

    await client.ask("one", attachments=[attach(picture(2560, 144))] * 20)
    await client.ask("two", attachments=[attach(picture(2560, 144))])

    assert len(sent(model.requests[1])) == 21


async def test_past_the_servers_limit_the_oldest_pictures_make_room(start, model):
    client = await start(camera=camera(*shades(200, 30)))
    for first in range(0, 80, 20):
        assert await client.ask("see", attachments=[*map(attach, shades(first, 20))]) == "ok"
    await start.host.stop()
    client = await start(camera=camera(*shades(200, 30)))
    model.add(Answer(calls=[("camera", {})]))

    assert await client.ask("more") == "ok"

    before, after, last = model.requests[3:]
    assert sent(before) == sent(after) == shades(35, 45)
    assert before.raw.count(b"older picture was left out") == 35
    assert sent(last)[-20:] == shades(200, 20) and "only the first 20" in last.raw.decode()


async def test_heavy_pictures_stay_within_the_size_of_a_request(start, model, anthropic):
    client = await start(anthropic)
    heavy = attach(saved(noise(495, 495), "png"))

    for _ in range(3):
        assert await client.ask("see", attachments=[heavy] * 15) == "ok"

    assert len(sent(model.requests[2])) == 15


async def test_only_the_picture_that_a_server_rejects_is_left_out(start, model):
    client = await start()
    old, first, bad, last = shades(0, 4)
    model.respond = lambda r: Failure(400, "Invalid image.") if bad in sent(r) else "fine"
    await client.ask("one", attachments=[attach(old)])

    reply = await client.ask("two", attachments=[*map(attach, (first, bad, last))])

    assert reply.startswith("fine") and "1 of the pictures" in reply
    await start.host.stop()
    asked = len(model.requests)
    assert await (await start()).ask("three") == "fine"
    [request] = model.requests[asked:]
    assert sent(request) == [old, first, last] and b"server rejected" in request.raw


async def test_a_server_that_takes_few_pictures_gets_the_newest(start, model):
    client = await start()
    model.respond = lambda r: Failure(400, "Too many images") if len(sent(r)) > 5 else "fine"
    await client.ask("one", attachments=[*map(attach, shades(0, 5))])

    assert "5 of the pictures" in await client.ask("two", attachments=[attach(picture())])
    assert sent(model.requests[-1]) == [picture()]
    await client.ask("three", attachments=[*map(attach, shades(10, 9))])
    assert sent(model.requests[-1]) == shades(14, 5)


@pytest.mark.parametrize("error", ["temperature is too high", "image_detail is unknown"])
async def test_a_rejection_for_another_cause_costs_no_picture(start, model, error):
    client = await start()
    model.respond = lambda request: Failure(400, error)
    with pytest.raises(RpcError, match=error):
        await client.ask("one", attachments=[*map(attach, shades(0, 2))])
    model.respond = lambda request: "fine"

    assert await client.ask("two") == "fine"

    assert sent(model.requests[-1]) == shades(0, 2)


async def test_a_server_that_does_not_say_why_answers_without_pictures_for_now(start, model):
    client = await start()
    model.respond = lambda r: Failure(400, "content must be a string") if sent(r) else "fine"

    assert "1 of the pictures" in await client.ask("one", attachments=[attach(picture())])

    model.respond = lambda request: "fine"
    await client.ask("two")
    assert sent(model.requests[-1]) == [picture()]


async def test_pictures_that_the_first_release_stored_are_made_fit(
    start, model, claw, anthropic, released_state
):
    for _ in range(2):
        client = await start(anthropic, released_state)
        assert await client.ask("again", sessionKey="pictures") == "ok"
        history = await client.call("chat.history", sessionKey="pictures")
        await start.host.stop()

        assert [each.size for each in opened(model.requests[-1])] == [(2000, 2), (6, 6)]
        assert b"An image stood here" in model.requests[-1].raw
        assert [len(each["content"]) for each in history["messages"][:3]] == [2, 0, 4]
        assert len(list(claw.workspace.glob("attachments/*/*-picture.png"))) == 2
