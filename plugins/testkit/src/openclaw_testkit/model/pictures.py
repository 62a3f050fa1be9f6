"""Make pictures for tests, and refuse those that the services refuse.

Where the servers of one API differ, the limit is that of the strictest large one.
"""

from __future__ import annotations

import base64
import io
from collections.abc import Sequence
from typing import NamedTuple

from openclaw import lazy_imports
from openclaw_testkit.model.wire import require

with lazy_imports():
    from PIL import Image

TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")


def picture(width: int = 8, height: int = 8, kind: str = "png", colour: str = "red") -> str:
    """Return a real picture of one colour, in base64."""
    file = io.BytesIO()
    Image.new("RGB", (width, height), colour).save(file, kind)
    return base64.b64encode(file.getvalue()).decode()


def check_for_anthropic(sources: Sequence[dict[str, str]]) -> None:
    count, largest = len(sources), 5 * 2**20  # As on Bedrock and Vertex. Anthropic's own take 10.
    require(count <= 100, f"Too much media: 0 document pages + {count} images > 100")
    side, when = (2000, " for many-image requests") if count > 20 else (8000, "")
    for source in sources:
        declared, size = source["media_type"], len(source["data"])
        require(
            declared in TYPES,
            "image.source.base64.media_type: Input should be 'image/jpeg', 'image/png', "
            "'image/gif' or 'image/webp'",
        )
        require(
            size <= largest,
            f"image.source.base64: image exceeds 5 MB maximum: {size} bytes > {largest} bytes",
        )
        found = _read(source["data"])
        require(found.type in TYPES, "Could not process image")
        require(
            found.type == declared,
            f"image.source.base64: The image was specified using the {declared} media type, but "
            f"the image appears to be a {found.type} image",
        )
        require(
            found.longest_side <= side,
            "image.source.base64.data: At least one of the image dimensions exceed max allowed "
            f"size{when}: {side} pixels",
        )


def check_for_openai(urls: Sequence[str]) -> None:
    """OpenAI goes by the bytes, whichever picture type is declared, and scales by itself."""
    require(len(urls) <= 50, "Exceeded maximum number of images (50) allowed in the request.")
    for url in urls:
        declared, _, data = url.removeprefix("data:").partition(";base64,")
        require(
            declared.startswith("image/"),
            "Invalid image URL. Expected a base64-encoded data URL with an image MIME type, but "
            f"got unsupported MIME type '{declared[:80]}'.",
        )
        require(
            len(data) * 3 // 4 <= 20 * 2**20 and _read(data).type in TYPES,
            "You uploaded an unsupported image. Please make sure your image is below 20 MB in size "
            "and is of one the following formats: ['png', 'jpeg', 'gif', 'webp'].",
        )


def check_for_ollama(images: Sequence[str]) -> None:
    for data in images:
        require(_read(data).type in TYPES, "failed to process inputs: image: unknown format")


class _ImageInfo(NamedTuple):
    type: str | None = None
    longest_side: int = 0


def _read(data: str) -> _ImageInfo:
    try:
        with Image.open(io.BytesIO(base64.b64decode(data, validate=True))) as image:
            kind = "image/jpeg" if image.format == "MPO" else image.get_format_mimetype()
            return _ImageInfo(kind, max(image.size))
    except (OSError, ValueError, Image.DecompressionBombError):
        return _ImageInfo()
