"""The worker process that turns pictures into upright PNGs or JPEGs which every model takes."""

import base64
from io import BytesIO
from typing import Any

from PIL import ExifTags, Image, ImageOps

from openclaw_commons.pictures import picture_type
from openclaw_commons.processes import limit_own_memory
from openclaw_commons.workers import serve

MAX_SIDE = 2000  # Anthropic's limit in a request with over 20 pictures, and the lowest of all.
MAX_BYTES = 750_000  # So that a message's 20 pictures fit in one request.
MAX_PIXELS = 100_000_000
MAX_JPEG_PIXELS = 250_000_000  # A JPEG is scaled down as it is decoded.
MEMORY_BYTES = 1536 * 2**20

_FORMATS = {"image/heic": "HEIF"}
_PHOTOS = ("JPEG", "MPO", "HEIF", "AVIF")


class UnusablePicture(Exception):
    """A picture that cannot be converted. Its message follows "cannot be shown:"."""


def convert_all(data: bytes, sizes: list[int]) -> list[dict[str, Any]]:
    limit_own_memory(MEMORY_BYTES)
    Image.MAX_IMAGE_PIXELS = MAX_JPEG_PIXELS // 2  # Pillow refuses at twice this.
    stream = BytesIO(data)
    return [_answer(stream.read(size)) for size in sizes]


def _answer(data: bytes) -> dict[str, Any]:
    try:
        return _convert(data)
    except UnusablePicture as error:
        return {"problem": str(error)}
    except (Image.DecompressionBombError, MemoryError):
        return {"problem": "it has too many pixels; send a smaller copy"}
    except Exception:  # Decoders raise errors of many kinds.
        return {"problem": "the file is damaged or incomplete"}


def _convert(data: bytes) -> dict[str, Any]:
    source = _open(data)
    width, height = source.size
    scale = min(1, MAX_SIDE / max(width, height))
    source.draft(None, (max(1, int(width * scale)), max(1, int(height * scale))))
    if source.width * source.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    source.load()
    is_fit = (
        scale == 1
        and len(data) <= MAX_BYTES
        and source.format in ("PNG", "JPEG")
        and source.mode in ("RGB", "RGBA", "L", "P")
        and not getattr(source, "is_animated", False)
        and not source.getexif()  # It may turn the picture, and tell where it was taken.
    )
    if not is_fit:
        if source.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
            width, height = height, width
        picture = _in_plain_colours(source)
        picture.thumbnail((MAX_SIDE, MAX_SIDE), Image.Resampling.LANCZOS)
        data = _encode(ImageOps.exif_transpose(picture), is_photo=source.format in _PHOTOS)
    return {
        "image": {"data": base64.b64encode(data).decode(), "mimeType": picture_type(data)},
        "size": (width, height),
        "shownSize": Image.open(BytesIO(data)).size,
    }


def _open(data: bytes) -> Image.Image:
    if not (kind := picture_type(data)):
        raise UnusablePicture("it is not a PNG, JPEG, GIF, WebP, AVIF, HEIC, BMP or TIFF picture")
    if kind == "image/heic":
        try:
            from pillow_heif import register_heif_opener  # noqa: PLC0415
        except ImportError:
            raise UnusablePicture(
                "HEIC needs the extra `heic`, which `claw plugins install heic` adds"
            ) from None
        register_heif_opener()
    # Only this format's decoder: Pillow has dozens, and one of them runs Ghostscript.
    name = _FORMATS.get(kind) or kind.removeprefix("image/").upper()
    return Image.open(BytesIO(data), formats=[name])


def _in_plain_colours(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I;16"):  # Converted as it is, nearly all would be white.
        picture = picture.convert("I").point(lambda value: value / 256)
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    return picture if picture.mode == mode else picture.convert(mode)


def _encode(picture: Image.Image, *, is_photo: bool) -> bytes:
    """Drawings and screenshots stay lossless if they can. Quality gives way before size does."""
    picture.info.clear()
    if not is_photo and len(data := _saved(picture, "PNG")) <= MAX_BYTES:
        return data
    if picture.mode == "RGBA":
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture).convert("RGB")
    while True:
        for quality in (85, 65):
            if len(data := _saved(picture, "JPEG", quality=quality)) <= MAX_BYTES:
                return data
        picture = ImageOps.scale(picture, 0.75)


def _saved(picture: Image.Image, format: str, **options: Any) -> bytes:
    picture.save(file := BytesIO(), format, **options)
    return file.getvalue()


if __name__ == "__main__":
    serve(convert_all)
