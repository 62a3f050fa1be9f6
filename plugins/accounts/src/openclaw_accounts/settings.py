"""The `accounts` section of the config."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from openclaw import Settings
from openclaw_accounts.names import local_name

OWN_ISSUER = "openclaw"

Name = Annotated[str, AfterValidator(local_name)]
# With a symmetric algorithm, the published key would do to sign.
Algorithm = Literal[
    "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"
]


def _jwks_uri(text: str) -> str:
    if not re.fullmatch(r"https://\S+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?/\S*", text):
        raise ValueError("expected an https:// address, or an http:// one on loopback")
    return text


class Claims(Settings):
    """Which claims of a token name its user and its organisation."""

    user: str = "sub"
    org: str | None = None


class Issuer(Settings):
    """An outside issuer whose tokens are accepted."""

    issuer: str = Field(min_length=1)
    audience: str = Field(min_length=1)
    jwks_uri: Annotated[str, AfterValidator(_jwks_uri)]
    algorithms: tuple[Algorithm, ...] = Field(default=("RS256", "ES256"), min_length=1)
    claims: Claims = Field(default_factory=Claims)
    org: Name | None = None
    """The organisation of users whose token names none."""
    orgs: dict[str, Name] = Field(default_factory=dict)
    """The values of the organisation claim that mean one of this gateway's own."""


class AccountSettings(Settings):
    """The `accounts` section."""

    at = "accounts"

    owner_org: Name | None = None
    issuers: dict[str, Issuer] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if any(local_name(name) != name for name in self.issuers):
            raise ValueError("write each issuer's name in lower case")
        claimed = [OWN_ISSUER, *(each.issuer for each in self.issuers.values())]
        if len(set(claimed)) < len(claimed):
            raise ValueError(f"each `issuer` must differ from the others, and from {OWN_ISSUER}")
        return self
