"""Uploads and downloads, which are too big for a frame."""

from collections import Counter
from urllib.parse import quote

from aiohttp import web
from pydantic import Field

from openclaw import ClawError, Host, MethodCall, Value
from openclaw_nodes.attachments.disk import DiskStore, is_signed, signed_url
from openclaw_nodes.attachments.stored import STORED_FILES, UPLOAD_SECONDS
from openclaw_nodes.hub.rights import account_of

MAX_UPLOADS_AT_ONCE = 8
MAX_UPLOADING_BYTES = 384 << 20
"""Of all accounts together. Each may always have one upload."""
STALL_SECONDS = 60


class UploadParams(Value):
    """The file that is about to be uploaded."""

    file_name: str = Field(default="", max_length=4096)
    mime_type: str = "application/octet-stream"
    size: int = Field(ge=0)


class Upload(Value):
    """Where to upload a file, and the id to attach it by."""

    blob_id: str
    url: str
    """PUT the bytes here, on the gateway's port."""


async def begin_upload(call: MethodCall, params: UploadParams) -> Upload:
    files, account = call.host.services[STORED_FILES], account_of(call.caller)
    id = await files.reserve(account, params.file_name, params.mime_type, params.size)
    return Upload(blob_id=id, url=await signed_url(call.host, "PUT", id, "upload", UPLOAD_SECONDS))


async def upload(host: Host, request: web.Request) -> web.StreamResponse:
    files, key = host.services[STORED_FILES], await _signed_key(host, request)
    try:
        record = await files.record(key)
    except ClawError as error:
        raise web.HTTPNotFound(text=f"{error}\n") from None
    account, size = record.account, record.size
    if record.is_stored or files.uploading[key]:
        raise web.HTTPConflict(text="This file has been uploaded already.\n")
    if request.content_length != size or "Content-Encoding" in request.headers:
        raise web.HTTPBadRequest(text=f"Send the {size} bytes that were announced, as they are.\n")
    is_full = files.uploading_bytes + size > MAX_UPLOADING_BYTES
    if files.uploading[account] >= (1 if is_full else MAX_UPLOADS_AT_ONCE):
        raise web.HTTPTooManyRequests(headers={"Retry-After": "1"})
    files.uploading += (busy := Counter([account, key]))
    files.uploading_bytes += size
    try:
        chunks = []
        while not request.content.at_eof():
            async with host.clock.timeout(STALL_SECONDS):
                chunks.append(await request.content.readany())
        return web.json_response((await files.write(key, b"".join(chunks))).to_json())
    except (TimeoutError, ConnectionError):
        raise web.HTTPRequestTimeout(text="The upload stalled. Send it again.\n") from None
    except ClawError as error:
        raise web.HTTPServiceUnavailable(text=host.secrets.redact(f"{error}\n")) from None
    finally:
        files.uploading -= busy
        files.uploading_bytes -= size


async def download(host: Host, request: web.Request) -> web.StreamResponse:
    key = await _signed_key(host, request)
    # It is served from the web page's own origin, so it must never be shown as a page.
    headers = {
        "Content-Type": "application/octet-stream",
        "Content-Disposition": "attachment; filename*=UTF-8''"
        + quote(request.match_info["name"], safe=""),
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    return web.FileResponse(DiskStore(host).path(key), headers=headers)


async def _signed_key(host: Host, request: web.Request) -> str:
    key, name = request.match_info["key"], request.match_info["name"]
    if not await is_signed(host, request.method, key, name, request.query):
        raise web.HTTPForbidden(text="This link is wrong, or has expired.\n")
    return key
