"""Small parts of checking a credential: one-time codes, the lockout, and the refusal."""

import hashlib
import hmac
import secrets
from dataclasses import dataclass, field

from openclaw import Clock, Host, RpcError
from openclaw_client.api import Role, devices, settings

CODE_MS = 600_000
MAX_CODES = 100
MAX_ADDRESSES = 10_000


class SignInCodes:
    """One-time codes, which let a link or a node's command stand in for the shared secret.

    They are too long to guess, so a wrong one, as from an old link, earns no lockout.
    """

    def __init__(self, host: Host) -> None:
        self._host = host
        self._expiries: dict[tuple[Role, str], int] = {}

    def issue(self, role: Role = "operator") -> devices.SignInCode:
        code, expiry = secrets.token_hex(16), self._host.clock.now_ms() + CODE_MS
        self._expiries[role, digest_of(code)] = expiry
        if len(self._expiries) > MAX_CODES:
            del self._expiries[next(iter(self._expiries))]
        has_page = "GET /" in self._host.registry.routes
        return devices.SignInCode(code=code, expires_at_ms=expiry, has_page=has_page)

    def redeem(self, code: str, role: Role) -> bool:
        return self._expiries.pop((role, digest_of(code)), 0) > self._host.clock.now_ms()

    def clear(self) -> None:
        self._expiries.clear()


@dataclass
class _Failures:
    times: list[float] = field(default_factory=list)
    locked_until: float = 0.0


class LoginThrottle:
    """Locks out an address that keeps guessing.

    Success resets nothing: on a shared address, the owner's use would cover for a guesser.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._failures: dict[str, _Failures] = {}

    def check(self, key: str) -> None:
        """Raise while the address is locked out."""
        known = self._failures.get(key)
        if known and (wait := round((known.locked_until - self._clock.monotonic()) * 1000)) > 0:
            message = f"too many failed attempts; try again in {-(-wait // 1000)} s"
            locked = unauthorized("AUTH_RATE_LIMITED", message, "wait_then_retry")
            locked.retry_after_ms = wait
            raise locked

    def count_failure(self, key: str, limit: settings.RateLimit) -> None:
        now = self._clock.monotonic()
        known = self._failures[key] = self._failures.pop(key, _Failures())
        known.times = [*(at for at in known.times if now - at < limit.window_ms / 1000), now]
        if len(known.times) >= limit.max_attempts:
            known.times, known.locked_until = [], now + limit.lockout_ms / 1000
        if len(self._failures) > MAX_ADDRESSES:
            del self._failures[next(iter(self._failures))]


def digest_of(credential: str) -> str:
    return hashlib.sha256(credential.strip().encode()).hexdigest()


def is_same(shown: str | None, expected: str | None) -> bool:
    if not shown or not expected:
        return False
    return hmac.compare_digest(
        shown.strip().encode(errors="surrogatepass"), expected.encode(errors="surrogatepass")
    )


def unauthorized(code: str, message: str, next_step: str = "update_auth_credentials") -> RpcError:
    details = {
        "code": code,
        "authReason": code.removeprefix("AUTH_").lower(),
        "canRetryWithDeviceToken": False,  # One that came along has been tried already.
        "recommendedNextStep": next_step,
    }
    return RpcError(f"unauthorized: {message}", details=details)
