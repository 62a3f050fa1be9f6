"""`nodes.attachments.s3`."""

import re
from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator

from openclaw import Settings

KEY = "nodes.attachments.s3"


class Bucket(Settings):
    """Where the bucket is, and its credentials."""

    bucket: str = Field(pattern=r"^[A-Za-z0-9_.-]+$")
    endpoint: str | None = None
    """Without one, it is Amazon's."""
    region: str | None = None
    prefix: str = "openclaw/"
    access_key_id: SecretStr | None = None
    secret_access_key: SecretStr | None = None
    session_token: SecretStr | None = None
    force_path_style: bool | None = None
    """Unset, it is true with an endpoint."""

    @field_validator("endpoint")
    @classmethod
    def _is_an_address(cls, endpoint: str | None) -> str | None:
        if endpoint is not None and not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s@?#]*)?", endpoint):
            raise ValueError("write it as https://HOST or http://HOST:PORT, with no password")
        return endpoint

    @model_validator(mode="after")
    def _has_both_keys_or_none(self) -> Self:
        if bool(self.access_key_id) != bool(self.secret_access_key):
            raise ValueError("give both accessKeyId and secretAccessKey, or neither")
        return self

    def path(self, key: str) -> str:
        return f"{self.prefix.strip('/')}/{key}".removeprefix("/")


class AttachmentSettings(Settings):
    """The keys of `nodes.attachments` that this plugin reads."""

    at = "nodes.attachments"

    store: str | None = None
    s3: Bucket | None = None
