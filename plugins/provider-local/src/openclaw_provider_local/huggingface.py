"""Resumable downloads from the Hugging Face hub. Its own library starts over after a restart."""

import asyncio
import hashlib
import os
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import aiohttp

from openclaw import ClawError, Host
from openclaw_commons.model_api.proxies import proxy_for
from openclaw_commons.private import make_folder

IDLE_SECONDS = 60
PIECE_BYTES = 2**20


class DownloadRefused(ClawError):
    """The hub does not give out this file."""


class DownloadInterrupted(ClawError):
    """The hub or the way to it failed. It may work if it is tried again."""


class HubFile(NamedTuple):
    """A file's address, size and version."""

    name: str
    url: str
    size: int
    etag: str
    """The SHA-256 of a large file."""


class HubClient:
    """Describes and downloads files."""

    def __init__(self, host: Host, session: aiohttp.ClientSession) -> None:
        self._env, self._session = host.env, session
        self._address = (host.env.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")

    async def describe(self, repository: str, name: str) -> HubFile:
        url = f"{self._address}/{repository}/resolve/main/{name}"
        async with self._request("HEAD", url, {}) as response:
            # For a large file the hub redirects to its storage, whose own ETag is no SHA-256.
            answers = [each.headers for each in (*response.history, response)]
            tags = (each["X-Linked-Etag"] for each in answers if "X-Linked-Etag" in each)
            etag = re.sub(r"^W/|\W", "", next(tags, response.headers.get("ETag", "")))[:64]
            if response.content_length is None or not etag:
                raise DownloadInterrupted(
                    "what answered is not the hub; a network may want you to sign in"
                )
            return HubFile(name, url, response.content_length, etag)

    async def fetch(self, file: HubFile, folder: Path, report: Callable[[int], None]) -> None:
        """Download or resume a file, calling `report` with the number of bytes so far."""
        part = folder / f"{file.name}.{file.etag}.part"
        if await asyncio.to_thread((folder / file.name).exists):
            report(file.size)
            return
        with await asyncio.to_thread(_open_part, part, file) as output:
            report(done := output.tell())
            if done < file.size:
                async with self._request("GET", file.url, {"Range": f"bytes={done}-"}) as response:
                    if response.status != 206:
                        done = await asyncio.to_thread(output.truncate, 0)
                    async for piece in response.content.iter_chunked(PIECE_BYTES):
                        if (done := done + len(piece)) > file.size:
                            break
                        await asyncio.to_thread(output.write, piece)
                        report(done)
        await asyncio.to_thread(_finish, part, file)

    @asynccontextmanager
    async def _request(
        self, method: str, url: str, headers: dict[str, str]
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with self._session.request(
                method,
                url,
                headers={"Accept-Encoding": "identity", **headers},
                proxy=proxy_for(url, self._env),
                timeout=aiohttp.ClientTimeout(connect=IDLE_SECONDS, sock_read=IDLE_SECONDS),
                read_bufsize=PIECE_BYTES,
            ) as response:
                if response.status in (401, 403, 404, 410, 451):
                    raise DownloadRefused(f"HTTP {response.status}")
                if response.status >= 300:
                    raise DownloadInterrupted(f"the hub answered HTTP {response.status}")
                yield response
        except aiohttp.ClientConnectorError as error:
            raise DownloadInterrupted(f"cannot connect to {error.host}: {error.os_error}") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            # Its text may hold a proxy's password.
            raise DownloadInterrupted(f"the connection broke ({type(error).__name__})") from None


def _open_part(part: Path, file: HubFile) -> BinaryIO:
    make_folder(part.parent)
    for outdated in set(part.parent.glob(f"{file.name}.*.part")) - {part}:
        outdated.unlink()
    return part.open("ab")


def _finish(part: Path, file: HubFile) -> None:
    with part.open("r+b") as data:
        os.fsync(data.fileno())
        is_whole = part.stat().st_size == file.size and (
            len(file.etag) != 64 or hashlib.file_digest(data, "sha256").hexdigest() == file.etag
        )
    if not is_whole:
        part.unlink()
        raise DownloadInterrupted(f"{file.name} arrived damaged")
    part.replace(part.with_name(file.name))
