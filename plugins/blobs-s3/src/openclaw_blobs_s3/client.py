"""boto3, and what its failures mean. All of this blocks."""

from collections.abc import Mapping
from typing import Any

from boto3 import Session  # type: ignore[import-untyped]
from botocore import exceptions  # type: ignore[import-untyped]
from botocore.config import Config  # type: ignore[import-untyped]

from openclaw_blobs_s3.settings import KEY, Bucket

FAILURES = (exceptions.BotoCoreError, exceptions.ClientError, ValueError, OSError)

_WRONG_KEY = f"the credentials were refused; check accessKeyId and secretAccessKey under {KEY}"
_WRONG_REGION = f"the bucket is in another region; set {KEY}.region"
_MEANINGS = {
    "NoSuchBucket": f"there is no such bucket; create it, or correct {KEY}.bucket",
    "NoSuchKey": "the attachment is no longer there",
    "InvalidAccessKeyId": _WRONG_KEY,
    "SignatureDoesNotMatch": _WRONG_KEY,
    "AccessDenied": "access was denied; allow s3:PutObject, s3:GetObject and s3:DeleteObject",
    "AuthorizationHeaderMalformed": _WRONG_REGION,
    "PermanentRedirect": _WRONG_REGION,
    "RequestTimeTooSkewed": "this machine's clock is wrong",
}


def connect(bucket: Bucket, env: Mapping[str, str]) -> Any:
    """boto3 reads the process's own variables, but `env` also has those of the `.env` file."""
    given = (bucket.access_key_id, bucket.secret_access_key, bucket.session_token)
    keys = [each.get_secret_value() if each else None for each in given]
    if not bucket.access_key_id:
        names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
        keys = [env.get(name) or None for name in names]
    session = Session(
        *keys,
        region_name=bucket.region or env.get("AWS_REGION") or env.get("AWS_DEFAULT_REGION"),
        profile_name=None if keys[0] else env.get("AWS_PROFILE") or None,
    )
    by_path = bool(bucket.endpoint) if bucket.force_path_style is None else bucket.force_path_style
    config = Config(
        signature_version="s3v4",
        s3={"addressing_style": "path" if by_path else "virtual"},
        connect_timeout=5,
        read_timeout=30,
        retries={"mode": "standard", "total_max_attempts": 3},
        # Many stores other than Amazon's refuse the newer checksums.
        request_checksum_calculation="when_required" if bucket.endpoint else "when_supported",
    )
    return session.client("s3", endpoint_url=bucket.endpoint, config=config)


def explain(error: Exception) -> str:
    if isinstance(error, exceptions.ClientError):
        return _MEANINGS.get(error.response.get("Error", {}).get("Code"), str(error))
    if isinstance(error, exceptions.NoCredentialsError):
        return f"there are no credentials; set accessKeyId and secretAccessKey under {KEY}"
    if isinstance(error, exceptions.EndpointConnectionError | exceptions.ConnectTimeoutError):
        return f"its server cannot be reached; check {KEY}.endpoint and the network"
    if isinstance(error, exceptions.HTTPClientError) and "header" in str(error):
        return _WRONG_KEY  # The message would quote it.
    return str(error)
