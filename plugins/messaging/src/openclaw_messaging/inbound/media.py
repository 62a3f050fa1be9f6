"""Fetching the files of a message that has been admitted."""

import asyncio
import base64
import logging
import re
from dataclasses import dataclass, field

from openclaw import Attachment, Host, RemoteFile
from openclaw_messaging.accounts import ChannelAccount
from openclaw_messaging.connection import safe_error

log = logging.getLogger(__name__)

# The agent's own limits, less the padding of base64.
MAX_FILES = 20
MAX_TOTAL_BYTES = 25 * 2**20 - 2 * MAX_FILES
FETCH_SECONDS = 120
UNKNOWN_TYPE = "application/octet-stream"

_MIME_TYPE = re.compile(r"[ -~]{1,255}")  # The sender chooses it.


@dataclass
class FetchedFiles:
    """A message's attachments, and a sentence about each file that did not arrive."""

    attachments: list[Attachment] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    has_voice: bool = False
    count: int = 0
    size: int = 0


async def fetch_files(
    host: Host,
    account: ChannelAccount,
    files: tuple[RemoteFile, ...],
    after: FetchedFiles | None = None,
) -> FetchedFiles:
    """What was fetched for the same message, `after`, counts towards the limits."""
    fetched = FetchedFiles(count=after.count, size=after.size) if after else FetchedFiles()
    for file in files:
        name = plain_name(file.name)
        limit = min(MAX_TOTAL_BYTES - fetched.size, int(account.settings.media_max_mb * 2**20))
        megabytes = f"{limit / 2**20:.3g} MB"
        too_big = f"`{name}` is too big: at most {megabytes} can be taken."
        if fetched.count == MAX_FILES:
            fetched.errors.append(f"Only the first {MAX_FILES} files were taken.")
            break
        fetched.count += 1
        if (file.size or 0) > limit:
            fetched.errors.append(too_big)
            continue
        try:
            async with host.clock.timeout(FETCH_SECONDS):
                data = await file.fetch(limit)
        except Exception as error:
            cause = safe_error(host, error)
            log.warning("%s: the file %r could not be fetched: %s", account.name, name, cause)
            fetched.errors.append(f"`{name}` could not be fetched, or is over {megabytes}.")
            continue
        if len(data) > limit:
            fetched.errors.append(too_big)
            continue
        fetched.size += len(data)
        fetched.has_voice = fetched.has_voice or file.is_voice
        encoded = (await asyncio.to_thread(base64.b64encode, data)).decode()
        kind = file.mime_type if _MIME_TYPE.fullmatch(file.mime_type) else UNKNOWN_TYPE
        fetched.attachments.append(Attachment(name=name, mime_type=kind, data=encoded))
    return fetched


def plain_name(name: str) -> str:
    """The end is what is kept of a long name, since it says what kind of file this is."""
    tail = re.sub(r"[^\w .()+-]", "_", name).encode()[-150:].decode(errors="ignore")
    return tail.strip(". ") or "file"
