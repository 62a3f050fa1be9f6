"""Telling a picture from other data. The agent converts whatever `Image` a tool returns."""

import base64
import re

from openclaw import Image

MAX_PICTURE_BYTES = 50 * 2**20

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
    "image/bmp": rb"BM.{4}\0{4}",
    "image/tiff": rb"II\*\0|MM\0\*",
    "image/avif": rb".{4}ftyp(.{4}){0,8}avi[fs]",  # Before HEIC: both may begin with `mif1`.
    "image/heic": rb".{4}ftyp(he[iv][cxms]|m[is]f1)",
}


def picture_type(data: bytes) -> str | None:
    """Return the MIME type that the first bytes show. Names and stated types are often wrong."""
    found = (kind for kind, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL))
    return next(found, None)


def as_image(data: bytes, path: str | None = None) -> Image | None:
    """Return a block for a tool's result, or None if this is no picture."""
    if kind := picture_type(data):
        return Image(data=base64.b64encode(data).decode(), mime_type=kind, path=path)
    return None
