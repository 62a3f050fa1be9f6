"""The default store: the gateway's own disk, served on its port by signed URLs that expire."""

import asyncio
import hmac
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from openclaw import BlobStore, ClawError, Host, write_atomically
from openclaw_nodes.store import STORE


class DiskStore(BlobStore):
    """Keeps each file under `attachments/` in the data folder."""

    name = "disk"

    def __init__(self, host: Host) -> None:
        self._host = host

    def path(self, key: str) -> Path:
        return self._host.paths.data / "attachments" / key

    async def put(self, key: str, data: bytes) -> None:
        def write() -> None:
            self.path(key).parent.mkdir(mode=0o700, exist_ok=True)
            write_atomically(self.path(key), data)

        try:
            await asyncio.to_thread(write)
        except OSError as error:
            raise ClawError(f"the gateway cannot store the file: {error.strerror}") from None

    async def get(self, key: str) -> bytes:
        try:
            return await asyncio.to_thread(self.path(key).read_bytes)
        except OSError as error:
            raise ClawError(f"the gateway cannot read the file: {error.strerror}") from None

    async def url(self, key: str, file_name: str, seconds: float) -> str:
        return await signed_url(self._host, "GET", key, file_name, seconds)

    async def delete(self, key: str) -> None:
        try:
            await asyncio.to_thread(self.path(key).unlink, missing_ok=True)
        except OSError as error:
            raise ClawError(f"the gateway cannot delete the file: {error.strerror}") from None


async def signed_url(host: Host, verb: str, key: str, name: str, seconds: float) -> str:
    expires = str(int(host.clock.now() + seconds))
    signature = await _signature(host, verb, key, name, expires)
    return f"/attachments/{key}/{quote(name, safe='')}?expires={expires}&sig={signature}"


async def is_signed(host: Host, verb: str, key: str, name: str, query: Mapping[str, str]) -> bool:
    if not host.services[STORE].in_use.is_set():  # A stranger's request must not create the store.
        return False
    expires = query.get("expires", "")
    right = await _signature(host, verb, key, name, expires)
    is_ours = hmac.compare_digest(right.encode(), query.get("sig", "").encode(errors="replace"))
    return is_ours and int(expires) > host.clock.now()


async def _signature(host: Host, *signed: str) -> str:
    secret = await host.services[STORE].signing_key()
    return hmac.new(secret, ascii(signed).encode(), "sha256").hexdigest()[:32]
