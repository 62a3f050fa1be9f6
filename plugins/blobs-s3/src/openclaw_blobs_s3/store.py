"""The store. It follows the config, and loads boto3 at its first use."""

from __future__ import annotations

import asyncio
import math
import re
import threading
from collections.abc import Callable
from contextlib import closing
from typing import Any, TypeVar
from urllib.parse import quote

from openclaw import BlobStore, ClawError, Host, lazy_imports
from openclaw_blobs_s3.settings import KEY, AttachmentSettings, Bucket

with lazy_imports():
    from openclaw_blobs_s3 import client

T = TypeVar("T")

MAX_URL_SECONDS = 7 * 24 * 3600
MAX_NAME_CHARS = 200
MAX_TRANSFERS = 2
"""Each holds one of the threads that the whole process shares, for as long as the network takes."""

_OPAQUE = "application/octet-stream"


class S3Store(BlobStore):
    """Keeps attachments in a bucket, and gives out presigned URLs."""

    name = "s3"

    def __init__(self, host: Host) -> None:
        self._host = host
        self._transfer_slots = asyncio.Semaphore(MAX_TRANSFERS)
        self._connecting = threading.Lock()
        self._connected: tuple[Bucket, Any] | None = None

    async def put(self, key: str, data: bytes) -> None:
        async with self._transfer_slots:
            await self._call(
                key, lambda s3, at: s3.put_object(**at, Body=data, ContentType=_OPAQUE)
            )

    async def get(self, key: str) -> bytes:
        def read(s3: Any, at: dict[str, str]) -> bytes:
            with closing(s3.get_object(**at)["Body"]) as body:
                return bytes(body.read())

        async with self._transfer_slots:
            return await self._call(key, read)

    async def url(self, key: str, file_name: str, seconds: float) -> str:
        if seconds > MAX_URL_SECONDS:
            raise ClawError("a link to S3 can last 7 days at most")

        def sign(s3: Any, at: dict[str, str]) -> str:
            params = at | {"ResponseContentDisposition": _disposition(file_name)}
            return str(s3.generate_presigned_url("get_object", params, max(math.ceil(seconds), 1)))

        return await self._call(key, sign)

    async def delete(self, key: str) -> None:
        async with self._transfer_slots:
            await self._call(key, lambda s3, at: s3.delete_object(**at))

    async def _call(self, key: str, work: Callable[[Any, dict[str, str]], T]) -> T:
        if not re.fullmatch("[0-9a-f]{32}", key):
            raise ClawError("that is not the key of an attachment")
        if not (bucket := self._host.config.get(AttachmentSettings).s3):
            raise ClawError(f"attachments are to be kept in S3, but {KEY}.bucket is not set")

        def blocking() -> T:
            try:
                with self._connecting:
                    if not self._connected or self._connected[0] != bucket:
                        self._connected = bucket, client.connect(bucket, self._host.env)
                    s3 = self._connected[1]
                return work(s3, {"Bucket": bucket.bucket, "Key": bucket.path(key)})
            except client.FAILURES as error:
                why = self._host.secrets.redact(client.explain(error))
                raise ClawError(f"S3 bucket {bucket.bucket}: {why}") from None

        return await asyncio.to_thread(blocking)


def _disposition(file_name: str) -> str:
    """RFC 6266: the name itself, and before it a plain one for clients that know no better."""
    name = re.split(r"[/\\]", file_name)[-1][-MAX_NAME_CHARS:]
    name = "".join(each if each.isprintable() else "_" for each in name)
    name = name if name.strip(". ") else "attachment"
    plain = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)
    return f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"
