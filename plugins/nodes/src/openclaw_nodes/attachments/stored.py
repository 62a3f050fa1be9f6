"""Files on their way between machines: their owners, limits and expiry."""

import asyncio
import base64
import logging
import secrets
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from openclaw import Attachment, BlobStore, Caller, ClawError, Finding, Host, Inbound, ServiceKey
from openclaw_nodes.hub.rights import OWNER, account_of
from openclaw_nodes.interface import Nodes
from openclaw_nodes.paths import file_name
from openclaw_nodes.records import BlobRecord
from openclaw_nodes.settings import AttachmentRules, NodeSettings
from openclaw_nodes.store import STORE, blob_totals
from openclaw_nodes.wire import MAX_FILE_BYTES, MAX_FILES, Parcel

log = logging.getLogger(__name__)

UPLOAD_SECONDS = 3600
LEAST_COUNTED_BYTES = 64 * 1024
"""So that the quota bounds the number of files too."""


def remote_use_key(caller: Caller, conversation: str) -> str:
    """Return the key under which a node's conversation uses files. A local one uses its own key."""
    return f"{conversation} of {account_of(caller)}"


class StoredFiles:
    """Puts files in the configured blob store, gives out their URLs, and deletes expired ones."""

    def __init__(self, host: Host) -> None:
        self.uploading: Counter[str] = Counter()
        """The uploads under way, by account and by file."""
        self.uploading_bytes = 0
        self._host, self._store = host, host.services[STORE]

    @property
    def _rules(self) -> AttachmentRules:
        return self._host.config.get(NodeSettings).nodes.attachments

    async def reserve(self, account: str, name: str, mime_type: str, size: int) -> str:
        if size > MAX_FILE_BYTES:
            raise ClawError(f"a file may have {MAX_FILE_BYTES >> 20} MiB at most")
        rules, now = self._rules, self._host.clock.now_ms()
        blob = BlobRecord(
            id=secrets.token_hex(16),
            account=account,
            name=file_name(name),
            mime_type=mime_type[:255],
            size=size,
            store=self._blob_store(rules.store).name,
            expires_at=now + UPLOAD_SECONDS * 1000,
        )
        quota = rules.max_total_mb << 20
        if not await self._store.add_blob(blob, now, quota=quota, min_size=LEAST_COUNTED_BYTES):
            raise ClawError(
                f"your attachments already fill {rules.max_total_mb} MiB "
                "(nodes.attachments.maxTotalMb); try again when some have expired"
            )
        return blob.id

    async def write(self, id: str, data: bytes) -> Parcel:
        with self._blob_store_of(blob := await self.record(id)) as store:
            await store.put(id, data)
        ends = self._host.clock.now_ms() + int(self._rules.expires_hours * 3_600_000)
        await self._store.mark_blob_stored(id, ends)
        return await self.parcel(blob.account, id)

    async def read(self, id: str) -> bytes:
        with self._blob_store_of(await self.record(id)) as store:
            return await store.get(id)

    async def record(self, id: str, account: str | None = None) -> BlobRecord:
        blob = await self._store.blob(id, self._host.clock.now_ms())
        if blob is None or account not in (None, blob.account):
            raise ClawError("there is no such attachment; it may have expired")
        return blob

    async def parcel(self, account: str, id: str) -> Parcel:
        if not (blob := await self.record(id, account)).is_stored:
            raise ClawError(f"the upload of {blob.name!r} has not finished")
        seconds = max(blob.expires_at / 1000 - self._host.clock.now(), 1)
        with self._blob_store_of(blob) as store:
            url = await store.url(id, blob.name, seconds)
        return Parcel(blob_id=id, name=blob.name, mime_type=blob.mime_type, size=blob.size, url=url)

    async def with_urls(
        self, account: str, parcels: Iterable[Parcel], *, skip_missing: bool = False
    ) -> tuple[Parcel, ...]:
        """Rebuild parcels from our records, so that nobody can point a node at their own URL."""
        rebuilt = []
        for each in parcels:
            try:
                rebuilt.append(await self.parcel(account, each.blob_id))
            except ClawError as error:
                if not skip_missing:
                    raise
                log.warning("a file that a node sent back is left out: %s", error)
        return tuple(rebuilt)

    async def release(self, conversation: str) -> None:
        """Delete the files that only this conversation used. The sweep retries a failed store."""
        if await self._store.release_blobs(conversation):
            await self.sweep()

    @contextmanager
    def _blob_store_of(self, blob: BlobRecord) -> Iterator[BlobStore]:
        try:
            yield self._blob_store(blob.store)
        except ClawError as error:
            if blob.account == OWNER:
                raise
            # Its message may name the owner's servers.
            log.warning("the store of attachments failed for %s: %s", blob.account, error)
            raise ClawError("the store of attachments failed; the gateway's log says why") from None

    def _blob_store(self, name: str) -> BlobStore:
        if store := self._host.registry.blob_stores.get(name):
            return store
        installed = ", ".join(self._host.registry.blob_stores)
        raise ClawError(f"no store {name!r} is installed for attachments; there is: {installed}")

    async def sweep(self) -> None:
        failing = set()
        for blob in await self._store.expired_blobs(self._host.clock.now_ms()):
            if blob.store in failing:
                continue
            try:
                await self._blob_store(blob.store).delete(blob.id)
            except ClawError as error:
                failing.add(blob.store)
                log.warning("expired attachments stay until the next sweep: %s", error)
            else:
                await self._store.delete_blob(blob.id)


STORED_FILES = ServiceKey[StoredFiles]("node-files")


async def attachments_for_node(
    message: Inbound, files: StoredFiles, nodes: Nodes
) -> tuple[Parcel, ...]:
    """Put inline attachments in the gateway's store, from where the node fetches each."""
    await _check_attachments(message, files)
    parcels = []
    for each in message.attachments:
        if not (id := each.blob_id):
            name, data = file_name(each.name), await asyncio.to_thread(base64.b64decode, each.data)
            id = (await nodes.hoist(message.caller, name, each.mime_type, data)).blob_id
        parcels.append(Parcel(blob_id=id))
    return tuple(parcels)


async def with_uploads_inlined(message: Inbound, files: StoredFiles) -> Inbound:
    """Replace uploads by their bytes, for this host's agent, which knows nothing of uploads."""
    if not any(each.blob_id for each in message.attachments):
        return message
    uploads, attachments = await _check_attachments(message, files), []
    for each in message.attachments:
        if parcel := uploads.get(each.blob_id or ""):
            data = await asyncio.to_thread(base64.b64encode, await files.read(parcel.blob_id))
            each = Attachment(name=parcel.name, mime_type=parcel.mime_type, data=data.decode())
        attachments.append(each)
    return message.replace(attachments=tuple(attachments))


async def _check_attachments(message: Inbound, files: StoredFiles) -> dict[str, Parcel]:
    """Return the uploads by id, if they are the sender's and all is within the limits."""
    if len(message.attachments) > MAX_FILES:
        raise ClawError(f"a message may have {MAX_FILES} attachments at most")
    ids = [each.blob_id for each in message.attachments if each.blob_id]
    uploads = {id: await files.parcel(message.caller.account, id) for id in ids}
    inline = sum(len(each.data) for each in message.attachments) * 3 // 4
    if inline + sum(uploads[id].size for id in ids) > MAX_FILE_BYTES:
        raise ClawError(f"a message's attachments may come to {MAX_FILE_BYTES >> 20} MiB at most")
    return uploads


async def check_files(host: Host) -> list[Finding]:
    text = "{:,} files on their way between machines take {:,.1f} MiB ({})"
    totals = await blob_totals(host)
    return [Finding("ok", text.format(count, size / 2**20, store)) for store, count, size in totals]
