"""Whether a request has shown a credential, and which."""

from __future__ import annotations

import asyncio
import hmac
import json
import logging
import secrets

from pydantic import SecretStr

from openclaw import ClawError, Host, RpcError
from openclaw_gateway.protocol.frames import Credentials
from openclaw_gateway.server.codes import Codes
from openclaw_gateway.server.devices import Devices
from openclaw_gateway.server.hub import Hub
from openclaw_gateway.server.peer import Peer
from openclaw_gateway.server.programs import output_of
from openclaw_gateway.server.throttle import Throttle
from openclaw_gateway.settings import NONE_REFUSED, GatewaySettings, Secret

log = logging.getLogger(__name__)

FIRST_HAND = ("token", "password", "none", "socket")
"""The methods that rest neither on a proxy's word nor on an earlier pairing."""

_TAILSCALE_LOGIN = "Tailscale-User-Login"
_MAX_WHOIS = 4


class Authenticator:
    def __init__(
        self, host: Host, devices: Devices, hub: Hub, *, is_exposed: bool, is_on_socket: bool
    ) -> None:
        self._host = host
        self._devices = devices
        self._hub = hub
        self._is_exposed = is_exposed
        self._is_on_socket = is_on_socket
        self.codes = Codes(host)
        self._throttle = Throttle(host.clock)
        self._updating = asyncio.Lock()
        self._asking = asyncio.Semaphore(_MAX_WHOIS)
        self._bound: tuple[str, Secret] | None = None
        self._seen: GatewaySettings | None = None

    @property
    def settings(self) -> GatewaySettings:
        return self._host.config.get(GatewaySettings)

    @property
    def mode(self) -> str:
        return "socket" if self._is_on_socket else self.settings.auth_mode_in(self._host.env)

    @property
    def secret(self) -> Secret:
        if self._is_on_socket:  # On a node, the environment holds another gateway's.
            return Secret("token", SecretStr(""))
        return self.settings.secret_in(self._host.env)

    async def update(self) -> None:
        """Follow the config: make a token if one is needed, and end what a change has voided."""
        async with self._updating:
            is_open = self.mode in ("none", "socket")
            if not is_open and self.secret.kind == "token" and not self.secret.value:
                await self._generate_token()
            settings, mode, secret = self.settings, self.mode, self.secret
            self._host.secrets.add(settings.secret_in(self._host.env).value.get_secret_value())
            if (mode, secret) != self._bound:
                is_new_mode = not self._bound or self._bound[0] != mode
                self._hub.dismiss(
                    lambda each: is_new_mode or not each.sign_in, "the gateway's secret changed"
                )
                self.codes.void()
                await self._devices.bind_to(
                    f"{mode}:{secret.value.get_secret_value()}",
                    is_guessable=secret.kind == "password",
                )
                self._bound = mode, secret
            if (seen := self._seen) and (
                (seen.auth, seen.trusted_proxies) != (settings.auth, settings.trusted_proxies)
            ):
                self._hub.dismiss(
                    lambda each: (
                        each.auth_method == "tailscale"
                        or each.came_through_proxy
                        or not each.device_id
                    ),
                    "gateway.auth changed",
                )
            if seen and seen.control_ui != (pages := settings.control_ui):
                self._hub.dismiss(
                    lambda each: bool(each.listed_origin and not pages.lists(each.listed_origin)),
                    "origin no longer allowed",
                )
            self._seen = settings

    async def check(self, peer: Peer, shown: Credentials, device_token: str | None) -> str:
        """Return the method that admits this handshake. `device_token` is the expected one."""
        if self._is_open():
            return self.mode
        if self.check_passage(peer):
            return "trusted-proxy"
        if (
            self.mode != "trusted-proxy"
            and self.settings.auth.allow_tailscale
            and _TAILSCALE_LOGIN in peer.headers
            and not (shown.token or shown.password or shown.device_token)
        ):
            await self._check_tailscale(peer)
            return "tailscale"
        kind = self.secret.kind
        guess = shown.token if kind == "token" else shown.password
        has_token = is_same(shown.device_token, device_token) or is_same(shown.token, device_token)
        try:
            self._check_secret(peer, None if is_same(guess, device_token) else guess)
        except RpcError:
            if has_token:
                return "device-token"
            if shown.device_token and not guess:
                message = "device token mismatch: it was rotated, revoked or voided"
                raise unauthorized("AUTH_DEVICE_TOKEN_MISMATCH", message) from None
            raise
        return kind

    def check_passage(self, peer: Peer) -> bool:
        """Return whether the trusted proxy vouches for this peer. Raise if it must and does not."""
        proxy = self.settings.auth.trusted_proxy
        if self.mode != "trusted-proxy" or not proxy:
            return False
        # The owner's own commands come straight to the port. Nobody else skips the proxy.
        if peer.is_local and proxy.user_header not in peer.headers:
            return False
        self._check_proxy(peer)
        return True

    def check_bearer(self, peer: Peer) -> None:
        """Raise unless an HTTP request may use a route that is not public."""
        scheme, _, guess = peer.headers.get("Authorization", "").partition(" ")
        if not self._is_open():
            self._check_secret(peer, guess if scheme.lower() == "bearer" else None)

    def _is_open(self) -> bool:
        if self.mode != "none":
            return self._is_on_socket
        # The mode can change while the gateway runs, and the address cannot.
        if self._is_exposed and not self.settings.auth.allow_none_beyond_loopback:
            raise unauthorized("AUTH_REQUIRED", NONE_REFUSED, "review_auth_configuration")
        return True

    def _check_secret(self, peer: Peer, guess: str | None) -> None:
        kind, secret = self.secret
        code = f"AUTH_{kind.upper()}"
        where = f"gateway.auth.{kind} or OPENCLAW_GATEWAY_{kind.upper()}"
        if not secret:
            message = f"the gateway has no {kind}; set {where}"
            raise unauthorized(f"{code}_NOT_CONFIGURED", message, "update_auth_configuration")
        if not guess:
            message = f"gateway {kind} missing; send the gateway's {where}"
            raise unauthorized(f"{code}_MISSING", message, "update_auth_configuration")
        self._check_lockout(peer)
        if not is_same(guess, secret.get_secret_value()):
            self._count_failure(peer)
            message = f"gateway {kind} mismatch; send the gateway's {where}"
            raise unauthorized(f"{code}_MISMATCH", message)

    def _check_proxy(self, peer: Peer) -> None:
        proxy = self.settings.auth.trusted_proxy
        assert proxy
        user = peer.headers.get(proxy.user_header, "").strip()
        absent = [name for name in proxy.required_headers if not peer.headers.get(name, "").strip()]
        if not peer.is_trusted_proxy:
            fault = "this address is not in gateway.trustedProxies"
        elif peer.is_loopback and not proxy.allow_loopback:
            fault = "a proxy on loopback needs gateway.auth.trustedProxy.allowLoopback"
        elif absent or not user:
            fault = f"the proxy sent no {(absent or [proxy.user_header])[0]} header"
        elif proxy.allow_users and user not in proxy.allow_users:
            fault = "this user is not in gateway.auth.trustedProxy.allowUsers"
        else:
            return
        raise unauthorized("AUTH_UNAUTHORIZED", fault, "review_auth_configuration")

    async def _check_tailscale(self, peer: Peer) -> None:
        login, address = peer.headers[_TAILSCALE_LOGIN].strip(), peer.hops[0]
        step = "review_auth_configuration"
        if not login:
            raise unauthorized("AUTH_TAILSCALE_IDENTITY_MISSING", "Tailscale named no user", step)
        is_served = "X-Forwarded-Proto" in peer.headers and "X-Forwarded-Host" in peer.headers
        if not (peer.is_loopback and address and is_served):
            message = "the request did not come through Tailscale Serve"
            raise unauthorized("AUTH_TAILSCALE_PROXY_MISSING", message, step)
        try:
            async with self._asking:
                self._check_lockout(peer)
                text = await output_of(self._host, "tailscale", "whois", "--json", str(address))
            actual = str(json.loads(text)["UserProfile"]["LoginName"])
        except RpcError:
            raise
        except (ClawError, ValueError, LookupError, TypeError) as error:
            log.warning("tailscale whois gave no user for %s: %s", address, error)
            self._count_failure(peer)
            raise unauthorized(
                "AUTH_TAILSCALE_WHOIS_FAILED", "tailscale whois failed", step
            ) from None
        if actual.lower() != login.lower():
            self._count_failure(peer)
            message = "Tailscale knows this address as another user"
            raise unauthorized("AUTH_TAILSCALE_IDENTITY_MISMATCH", message, step)

    def _check_lockout(self, peer: Peer) -> None:
        if wait := self._throttle.wait_ms(peer.throttle_key):
            message = f"too many failed attempts; try again in {-(-wait // 1000)} s"
            locked = unauthorized("AUTH_RATE_LIMITED", message, "wait_then_retry")
            locked.retry_after_ms = wait
            raise locked

    def _count_failure(self, peer: Peer) -> None:
        limit = self.settings.auth.rate_limit
        if not (limit.exempt_loopback and peer.is_local):
            self._throttle.fail(peer.throttle_key, limit)

    async def _generate_token(self) -> None:
        if error := self._host.config.error:  # What is saved in a faulty file takes no effect.
            raise ClawError(
                f"there is no token, and none can be saved until this is mended: {error}"
            )
        # The prefix keeps YAML from ever taking it for a number.
        changes = {"gateway.auth.token": f"claw_{secrets.token_hex(24)}"}
        try:
            await asyncio.to_thread(self._host.config.set, changes)
        except ClawError as error:
            raise ClawError(
                f"cannot save a new token: {error}\nMend that, or set OPENCLAW_GATEWAY_TOKEN"
            ) from None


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
