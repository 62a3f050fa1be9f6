"""The contract suite for blob stores."""

import asyncio
import random
from collections.abc import Mapping
from email.message import EmailMessage
from typing import Any, ClassVar, NamedTuple

import aiohttp
import pytest
import pytest_asyncio
from yarl import URL

from openclaw import BlobStore, ClawError, Host
from openclaw_testkit.contracts.base import Contract, registered
from openclaw_testkit.scratch import Scratch

KEY, OTHER_KEY = "0123456789abcdef" * 2, "0123456789abcdef" + "f" * 16


class Download(NamedTuple):
    """The result of following a link to a blob."""

    data: bytes | None
    """None if the link was refused."""
    disposition: str


class BlobBench:
    """A running host and the blob store under test."""

    host: Host
    store: BlobStore

    def __init__(self, claw: Scratch, name: str) -> None:
        self.claw, self._name = claw, name

    async def start(self, *config: Mapping[str, Any]) -> None:
        self.host = await self.claw.start(*config)
        self.store = registered(self.host, self.host.registry.blob_stores, self._name)

    async def fetch(self, url: str) -> Download:
        """Follow a link as a stranger would, with no credentials."""
        if url.startswith("/"):
            gateway = (await self.claw.connect()).gateway.options.url
            url = gateway.replace("ws", "http", 1).rstrip("/") + url
        async with aiohttp.request("GET", URL(url, encoded=True)) as response:
            data = await response.read() if response.ok else None
            return Download(data, response.headers.get("Content-Disposition", ""))


class BlobStoreContract(Contract):
    """The tests that every blob store must pass.

    Subclass it as `Test...`, with the name of the `store`.
    """

    store: ClassVar[str]

    @pytest_asyncio.fixture
    async def bench(self, claw: Scratch, config: Mapping[str, Any]) -> BlobBench:
        bench = BlobBench(claw, self.store)
        await bench.start(config)
        return bench

    async def test_bytes_come_back_as_they_went(self, bench: BlobBench) -> None:
        for number, data in enumerate(
            [b"", b" \r\n\0\xff\n", random.Random(1).randbytes(20 << 20)]
        ):
            await bench.store.put(key := f"{number:032x}", data)
            stored = await bench.store.get(key)
            linked = (await bench.fetch(await bench.store.url(key, "a.bin", 60))).data
            are_same = (stored == data, linked == data)  # pytest would try to show a diff.
            assert are_same == (True, True), f"{len(data)} bytes, by get and by link"

    async def test_keys_written_at_once_are_kept_apart(self, bench: BlobBench) -> None:
        keys = [KEY, OTHER_KEY, *(f"{n:x}{KEY[1:]}" for n in range(1, 7))]
        await asyncio.gather(*(bench.store.put(key, key.encode()) for key in keys))
        assert [(await bench.store.get(key)).decode() for key in keys] == keys

    async def test_a_put_may_be_repeated(self, bench: BlobBench) -> None:
        for _ in range(2):
            await bench.store.put(KEY, b"once")
        assert await bench.store.get(KEY) == b"once"

    async def test_a_missing_key_is_a_claw_error(self, bench: BlobBench) -> None:
        with pytest.raises(ClawError):
            await bench.store.get(KEY)

    async def test_a_delete_removes_one_key_and_may_be_repeated(self, bench: BlobBench) -> None:
        await bench.store.put(KEY, b"gone")
        await bench.store.put(OTHER_KEY, b"kept")
        url = await bench.store.url(KEY, "a.txt", 60)
        for _ in range(2):
            await bench.store.delete(KEY)
        with pytest.raises(ClawError):
            await bench.store.get(KEY)
        assert (await bench.fetch(url)).data is None
        assert await bench.store.get(OTHER_KEY) == b"kept"

    async def test_data_and_links_outlive_a_restart(self, bench: BlobBench) -> None:
        await bench.store.put(KEY, b"kept")
        url = await bench.store.url(KEY, "a.txt", 600)
        await bench.host.stop()
        await bench.start()
        assert await bench.store.get(KEY) == (await bench.fetch(url)).data == b"kept"

    async def test_a_link_is_a_download_under_its_name(self, bench: BlobBench) -> None:
        await bench.store.put(KEY, b"<h1>not to be shown as a page</h1>")
        for name in ("page.html", "年报 ré+s%41;é&=#.pdf", "it's so.txt"):
            header = (await bench.fetch(await bench.store.url(KEY, name, 60))).disposition
            kind, *params = header.split("; ")
            parsed = EmailMessage()  # A browser prefers `filename*`, where there are both.
            encoded = [each for each in params if each.startswith("filename*")]
            parsed["Content-Disposition"] = "; ".join([kind, *(encoded or params)])
            assert (kind, parsed.get_filename()) == ("attachment", name)

    async def test_a_link_opens_no_other_key(self, bench: BlobBench) -> None:
        await bench.store.put(KEY, b"mine")
        await bench.store.put(OTHER_KEY, b"theirs")
        url = await bench.store.url(KEY, "a.txt", 60)
        assert (await bench.fetch(url.replace(KEY, OTHER_KEY))).data != b"theirs"

    async def test_a_link_expires(self, bench: BlobBench) -> None:
        await bench.store.put(KEY, b"x")
        brief, lasting = [await bench.store.url(KEY, "a.txt", seconds) for seconds in (1, 600)]
        await asyncio.sleep(2.1)  # By the store's own clock, which no test can move.
        assert [(await bench.fetch(url)).data for url in (brief, lasting)] == [None, b"x"]
