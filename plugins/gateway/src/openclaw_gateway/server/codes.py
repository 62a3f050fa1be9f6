"""One-time sign-in codes, which let a link or a node's command stand in for the shared secret."""

from __future__ import annotations

import hashlib
import secrets

from openclaw import Host
from openclaw_gateway.protocol.devices import SignInCode
from openclaw_gateway.protocol.frames import Role

CODE_MS = 600_000
MAX_CODES = 100


class Codes:
    """They are too long to guess, so a wrong one, as from an old link, earns no lockout."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._expiries: dict[tuple[Role, bytes], int] = {}

    def issue(self, role: Role = "operator") -> SignInCode:
        code, expiry = secrets.token_hex(16), self._host.clock.now_ms() + CODE_MS
        self._expiries[role, _digest(code)] = expiry
        if len(self._expiries) > MAX_CODES:
            del self._expiries[next(iter(self._expiries))]
        has_page = "GET /" in self._host.registry.routes
        return SignInCode(code=code, expires_at_ms=expiry, has_page=has_page)

    def redeem(self, code: str, role: Role) -> bool:
        return self._expiries.pop((role, _digest(code)), 0) > self._host.clock.now_ms()

    def void(self) -> None:
        self._expiries.clear()


def _digest(code: str) -> bytes:
    return hashlib.sha256(code.strip().encode()).digest()
