"""Accounts and tokens as values, whichever database holds them."""

from __future__ import annotations

from typing import NamedTuple

from openclaw import Value, lazy_imports
from openclaw_accounts.settings import OWN_ISSUER

with lazy_imports():
    import jwt

ALGORITHM = "HS256"
USUAL_SECONDS = 30 * 86_400
FOR_GOOD = 2**62
"""The cutoff of an outside issuer's user who has been removed."""


class Token(Value):
    """An issued token, without its secret."""

    id: str
    issued_at_ms: int
    expires_at_ms: int


class Account(Value):
    """One of the gateway's own accounts."""

    user_id: str
    org_id: str | None
    added_at_ms: int
    tokens: tuple[Token, ...]


class AccountsSnapshot(NamedTuple):
    """All the stored data that is needed to verify a token."""

    version: int
    """Only to be compared: it differs once another `Book` has written."""
    key: bytes | None
    holders: dict[str, tuple[str, str | None]]
    """The user and organisation of each token's id."""
    cutoffs: dict[str, int]
    """For users of outside issuers: tokens issued up to this second are revoked."""


def sign_token(key: bytes, id: str, user: str, org: str | None, now: int, seconds: int) -> str:
    claims = {"iss": OWN_ISSUER, "sub": user, "jti": id, "iat": now, "exp": now + seconds}
    return jwt.encode(claims | ({"org": org} if org else {}), key, ALGORITHM)
