"""Checks whether a token is genuine, and whose it is."""

from typing import Any

import jwt

from openclaw import Host, RpcError
from openclaw_accounts.jwks import KeySet
from openclaw_accounts.names import outside_name
from openclaw_accounts.records import ALGORITHM, AccountsSnapshot
from openclaw_accounts.settings import OWN_ISSUER, AccountSettings, Issuer
from openclaw_gateway.api import SignIn

MAX_TOKEN_CHARACTERS = 16_384
SKEW_SECONDS = 120
_LATEST_SECOND = 2**40


class TokenVerifier:
    """Verifies the gateway's own tokens, and those of outside issuers."""

    def __init__(self, host: Host, snapshot: AccountsSnapshot) -> None:
        self._host = host
        self._key_sets: dict[str, KeySet] = {}
        self.snapshot = snapshot

    async def verify(self, token: str) -> SignIn:
        try:
            claims, kept = await self._decode(token)
        except jwt.PyJWTError as error:
            raise _invalid(str(error)[:200]) from None
        times = [claims["exp"], claims["iat"], claims.get("nbf", 0)]
        if not all(type(each) in (int, float) and 0 <= each < _LATEST_SECOND for each in times):
            raise _invalid("exp, iat and nbf must be times")
        now = self._host.clock.now()
        if max(times[1:]) > now + SKEW_SECONDS:
            raise _invalid("it is dated in the future; check the clocks")
        if (holder := self._holder(claims)) is None:
            raise _refusal("REVOKED", "the account's token was revoked")
        if claims["exp"] <= now:
            raise _refusal("EXPIRED", "the account's token has expired; ask for a new one")
        return SignIn(
            user_id=holder[0],
            org_id=holder[1],
            expires_at_ms=int(claims["exp"] * 1000),
            claims={name: claims[name] for name in ("iss", "iat", *kept) if name in claims},
        )

    def stands(self, sign_in: SignIn) -> bool:
        try:
            return self._holder(sign_in.claims) == (sign_in.user_id, sign_in.org_id)
        except RpcError:
            return False

    async def _decode(self, token: str) -> tuple[dict[str, Any], tuple[str | None, ...]]:
        """Return the verified claims, and the names of those that say whose they are."""
        if len(token) > MAX_TOKEN_CHARACTERS or not token.isascii():
            raise _invalid("it is not a JWT")
        unchecked = jwt.decode_complete(token, options={"verify_signature": False})
        # The issuer only chooses the keys and the algorithms. Its signature then vouches for it.
        if unchecked["payload"].get("iss") == OWN_ISSUER and self.snapshot.key:
            return _decode_with_key(token, self.snapshot.key, ALGORITHM, None), ("jti",)
        _, issuer = self._issuer(unchecked["payload"])
        if (algorithm := unchecked["header"].get("alg")) not in issuer.algorithms:
            raise _invalid(f"its algorithm must be one of {', '.join(issuer.algorithms)}")
        keys = self._key_sets.setdefault(issuer.jwks_uri, KeySet(self._host, issuer.jwks_uri))
        for key in await keys.find(unchecked["header"].get("kid"), algorithm):
            try:
                claims = _decode_with_key(token, key, algorithm, issuer.audience)
            except jwt.InvalidSignatureError:
                continue
            return claims, ("aud", issuer.claims.user, issuer.claims.org)
        raise _invalid("none of its issuer's keys signed it")

    def _holder(self, claims: dict[str, Any]) -> tuple[str, str | None] | None:
        """Return the user and organisation by the current data, or None if it is revoked."""
        if claims["iss"] == OWN_ISSUER:
            return self.snapshot.holders.get(claims.get("jti", ""))
        name, issuer = self._issuer(claims)
        audiences = claims["aud"] if isinstance(claims["aud"], list) else [claims["aud"]]
        subject, group = claims.get(issuer.claims.user), claims.get(issuer.claims.org or "")
        if not isinstance(subject, str) or not subject or not isinstance(group, str | None):
            raise _invalid("its claims for user and organisation must each be one text")
        user = outside_name(subject, name)
        is_cut_off = claims["iat"] // 1 <= self.snapshot.cutoffs.get(user, -1)
        if is_cut_off or issuer.audience not in audiences:
            return None
        return user, (issuer.orgs.get(group) or outside_name(group, name)) if group else issuer.org

    def _issuer(self, claims: dict[str, Any]) -> tuple[str, Issuer]:
        for name, issuer in self._host.config.get(AccountSettings).issuers.items():
            if issuer.issuer == claims.get("iss"):
                return name, issuer
        raise _invalid("it comes neither from this gateway nor from an issuer that it trusts")


def _decode_with_key(
    token: str, key: bytes | jwt.PyJWK, algorithm: str, audience: str | None
) -> dict[str, Any]:
    return jwt.decode(
        token,
        key,
        algorithms=[algorithm],
        audience=audience,
        # The times are judged on the host's clock.
        options={
            "require": ["exp", "iat"],
            "verify_exp": False,
            "verify_iat": False,
            "verify_nbf": False,
        },
    )


def _invalid(why: str) -> RpcError:
    return _refusal("INVALID", f"the account's token is not valid: {why}")


def _refusal(code: str, message: str) -> RpcError:
    details = {"code": f"AUTH_JWT_{code}", "recommendedNextStep": "update_auth_credentials"}
    return RpcError(f"unauthorized: {message}", details=details)
