"""The doctor's check, which stores a sample, fetches it by its signed URL and deletes it."""

import secrets

import aiohttp
from yarl import URL

from openclaw import BlobStore, ClawError, Finding, Host
from openclaw_blobs_s3.settings import KEY, AttachmentSettings
from openclaw_blobs_s3.store import S3Store

SAMPLE = b"claw doctor"
FETCH_SECONDS = 10


async def check_bucket(host: Host) -> list[Finding]:
    settings, store = host.config.get(AttachmentSettings), S3Store(host)
    if settings.store != store.name:
        unused = Finding(
            "warning", f"{KEY} is set but not used", "Set nodes.attachments.store: s3."
        )
        return [unused] if settings.s3 else []
    key = secrets.token_hex(16)
    try:
        await store.put(key, SAMPLE)
        try:
            return [await _try_link(store, key)]
        finally:
            await store.delete(key)
    except ClawError as error:
        problem, _, fix = str(error).partition("; ")
        return [Finding("error", problem, fix and f"{fix[0].upper()}{fix[1:]}.")]


async def _try_link(store: BlobStore, key: str) -> Finding:
    await store.get(key)
    link = URL(await store.url(key, "doctor.txt", 60), encoded=True)
    timeout = aiohttp.ClientTimeout(FETCH_SECONDS)
    try:
        async with aiohttp.ClientSession(timeout=timeout, trust_env=True) as web:
            async with web.get(link) as signed:
                if signed.status != 200 or await signed.read() != SAMPLE:
                    problem = f"S3 answers a signed link with HTTP {signed.status}, not the file"
                    return Finding(
                        "error", problem, f"Check {KEY}.region and this machine's clock."
                    )
            async with web.get(link.with_query(None)) as unsigned:
                is_public = unsigned.status == 200
    except (aiohttp.ClientError, TimeoutError) as error:
        problem = f"a signed link to {link.host} could not be fetched ({type(error).__name__})"
        return Finding("error", problem, f"Check {KEY}.endpoint.")
    if is_public:
        problem = "the S3 bucket is public, so links to attachments never expire"
        return Finding("warning", problem, "Remove its policy for anonymous reading.")
    return Finding("ok", "S3 stores attachments, and serves them by signed links only")
