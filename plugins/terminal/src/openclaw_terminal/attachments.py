"""The files of `claw agent --file`."""

import base64
import mimetypes
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin

import aiohttp
import click

from openclaw import ClawError
from openclaw_client.api import GatewayClient, WireAttachment

MAX_MIB = 25
INLINE_MIB = 12
"""As base64 these still fit, with the longest message, in the protocol's frame of 25 MiB."""
UPLOAD_SECONDS = 540


class LocalFile(NamedTuple):
    """A file that has been read, to be attached."""

    name: str
    mime_type: str
    data: bytes


def read(paths: Sequence[Path]) -> list[LocalFile]:
    files, room = [], MAX_MIB << 20
    for path in paths:
        try:
            with path.open("rb") as source:
                data = source.read(room + 1)
        except OSError as error:
            raise ClawError(f"cannot read {path}: {error.strerror}") from None
        if (room := room - len(data)) < 0:
            raise ClawError(f"the files may come to {MAX_MIB} MiB at most")
        kind = mimetypes.guess_type(path.name)[0] or "application/octet-stream"
        files.append(LocalFile(click.format_filename(path.name), kind, data))
    return files


async def attach(client: GatewayClient, files: Sequence[LocalFile]) -> list[WireAttachment]:
    """Files that do not fit in the message are uploaded before it."""
    if sum(len(file.data) for file in files) <= INLINE_MIB << 20:
        return [
            WireAttachment(file_name=name, mime_type=kind, content=base64.b64encode(data).decode())
            for name, kind, data in files
        ]
    has_port = client.options.url.startswith(("ws://", "wss://"))
    if not has_port or "attachments.upload" not in client.hello.features.methods:
        raise ClawError(f"no uploads are taken here, so files may come to {INLINE_MIB} MiB at most")
    return [await _upload(client, file) for file in files]


async def _upload(client: GatewayClient, file: LocalFile) -> WireAttachment:
    params = {"fileName": file.name, "mimeType": file.mime_type, "size": len(file.data)}
    slot, gateway = await client.call("attachments.upload", params), client.options
    url = urljoin("http" + gateway.url.removeprefix("ws"), slot["url"])
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(UPLOAD_SECONDS)) as http,
            http.put(url, data=BytesIO(file.data), ssl=gateway.pin or True) as response,
        ):
            if response.status == 200:
                return WireAttachment(blob_id=slot["blobId"])
            why = f"HTTP {response.status} {(await response.text(errors='replace'))[:200]}"
    except (aiohttp.ClientError, TimeoutError) as error:
        why = type(error).__name__  # Its message may quote the signed address.
    raise ClawError(f"{file.name} could not be uploaded: {why.strip()}")
