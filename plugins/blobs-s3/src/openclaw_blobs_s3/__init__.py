"""Keep attachments in S3."""

from __future__ import annotations

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import BlobStore, Check, Host, Settings
    from openclaw_blobs_s3 import settings
    from openclaw_blobs_s3.check import check_bucket
    from openclaw_blobs_s3.store import S3Store


@hookimpl
def register_config() -> type[Settings]:
    return settings.AttachmentSettings


@hookimpl
async def register_blob_stores(host: Host) -> list[BlobStore]:
    return [S3Store(host)]


@hookimpl
async def register_checks() -> list[Check]:
    return [Check("s3", check_bucket)]
