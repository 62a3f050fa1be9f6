"""Check the owner's credentials: the shared secret, a device token, a proxy or Tailscale."""

import asyncio
import json
import logging
import secrets

from aiohttp import web
from pydantic import SecretStr

from openclaw import ClawError, Host, RpcError
from openclaw_client.api import GatewaySettings, frames
from openclaw_client.api import settings as config
from openclaw_gateway.server.connections import ConnectionRegistry
from openclaw_gateway.server.credentials import LoginThrottle, SignInCodes, is_same, unauthorized
from openclaw_gateway.server.devices import DeviceRegistry
from openclaw_gateway.server.listener import PortListener
from openclaw_gateway.server.request_source import RequestSource
from openclaw_gateway.server.tailscale import run_tailscale

log = logging.getLogger(__name__)

_TAILSCALE_LOGIN = "Tailscale-User-Login"
_MAX_WHOIS = 4


class Authenticator:
    """Checks credentials against the config, and follows its changes."""

    def __init__(
        self,
        host: Host,
        listener: PortListener,
        devices: DeviceRegistry,
        connections: ConnectionRegistry,
    ) -> None:
        self._host, self._devices, self._connections = host, devices, connections
        self._is_exposed, self._is_on_socket = listener.is_exposed, listener.is_local_socket
        self.codes = SignInCodes(host)
        self._throttle = LoginThrottle(host.clock)
        self._reloading = asyncio.Lock()
        self._next_reload: asyncio.Task[None] | None = None
        self._updating = asyncio.Lock()
        self._whois_slots = asyncio.Semaphore(_MAX_WHOIS)
        self._secret_in_use: tuple[str, config.Secret] | None = None
        self._last_settings: GatewaySettings | None = None

    @property
    def settings(self) -> GatewaySettings:
        return self._host.config.get(GatewaySettings)

    @property
    def mode(self) -> str:
        return "socket" if self._is_on_socket else self.settings.auth_mode_in(self._host.env)

    @property
    def secret(self) -> config.Secret:
        if self._is_on_socket:  # On a node, the environment holds another gateway's.
            return config.Secret("token", SecretStr(""))
        return self.settings.secret_in(self._host.env)

    @property
    def warnings(self) -> list[str]:
        kind, secret = self.secret
        configured = None if self._is_on_socket else getattr(self.settings.auth, kind)
        if configured and configured.get_secret_value().strip() != secret.get_secret_value():
            return [f"OPENCLAW_GATEWAY_{kind.upper()} overrides gateway.auth.{kind}"]
        return []

    def source_of(self, request: web.BaseRequest) -> RequestSource:
        return RequestSource(request, self.settings, is_on_socket=self._is_on_socket)

    async def reload_config(self) -> None:
        """Apply an edit of the config now. Callers that come during one reading share the next."""

        async def reload() -> None:
            async with self._reloading:
                self._next_reload = None
                await self._host.refresh_config()
                await self.update()

        self._next_reload = self._next_reload or self._host.tasks.spawn("reload config", reload())
        # Other plugins hear of the edit in here, and a client that leaves must not cut that short.
        await asyncio.shield(self._next_reload)

    async def update(self) -> None:
        """Follow the config: make a token if one is needed, and end what a change has voided."""
        async with self._updating:
            is_open = self.mode in ("none", "socket")
            if not is_open and self.secret.kind == "token" and not self.secret.value:
                await self._generate_token()
            settings, mode, secret = self.settings, self.mode, self.secret
            self._host.secrets.add(settings.secret_in(self._host.env).value.get_secret_value())
            if (mode, secret) != self._secret_in_use:
                is_new_mode = not self._secret_in_use or self._secret_in_use[0] != mode
                self._connections.dismiss(
                    lambda each: is_new_mode or not each.sign_in, "the gateway's secret changed"
                )
                self.codes.clear()
                await self._devices.use_secret(
                    f"{mode}:{secret.value.get_secret_value()}",
                    is_guessable=secret.kind == "password",
                )
                self._secret_in_use = mode, secret
            if (last := self._last_settings) and (
                (last.auth, last.trusted_proxies) != (settings.auth, settings.trusted_proxies)
            ):
                self._connections.dismiss(
                    lambda each: (
                        each.auth_method == "tailscale"
                        or each.came_through_proxy
                        or not each.device_id
                    ),
                    "gateway.auth changed",
                )
            if last and last.control_ui != (pages := settings.control_ui):
                self._connections.dismiss(
                    lambda each: bool(
                        each.listed_origin and not pages.allows_origin(each.listed_origin)
                    ),
                    "origin no longer allowed",
                )
            self._last_settings = settings

    async def check(
        self, source: RequestSource, given: frames.Credentials, device_token: str | None
    ) -> str:
        """Return the method that admits this handshake. `device_token` is the expected one."""
        if self._is_open():
            return self.mode
        if self.check_proxy(source):
            return "trusted-proxy"
        if (
            self.mode != "trusted-proxy"
            and self.settings.auth.allow_tailscale
            and _TAILSCALE_LOGIN in source.headers
            and not (given.token or given.password or given.device_token)
        ):
            await self._check_tailscale(source)
            return "tailscale"
        kind = self.secret.kind
        guess = given.token if kind == "token" else given.password
        has_token = is_same(given.device_token, device_token) or is_same(given.token, device_token)
        try:
            self._check_secret(source, None if is_same(guess, device_token) else guess)
        except RpcError:
            if has_token:
                return "device-token"
            if given.device_token and not guess:
                message = "device token mismatch: it was rotated, revoked or voided"
                raise unauthorized("AUTH_DEVICE_TOKEN_MISMATCH", message) from None
            raise
        return kind

    def check_proxy(self, source: RequestSource) -> bool:
        """Return whether the trusted proxy vouches for it. Raise if it must and does not."""
        proxy = self.settings.auth.trusted_proxy
        if self.mode != "trusted-proxy" or not proxy:
            return False
        # The owner's own commands come straight to the port. Nobody else skips the proxy.
        if source.is_local and proxy.user_header not in source.headers:
            return False
        headers = source.headers
        user = headers.get(proxy.user_header, "").strip()
        absent = [name for name in proxy.required_headers if not headers.get(name, "").strip()]
        if not source.is_trusted_proxy:
            fault = "this address is not in gateway.trustedProxies"
        elif source.is_loopback and not proxy.allow_loopback:
            fault = "a proxy on loopback needs gateway.auth.trustedProxy.allowLoopback"
        elif absent or not user:
            fault = f"the proxy sent no {(absent or [proxy.user_header])[0]} header"
        elif proxy.allow_users and user not in proxy.allow_users:
            fault = "this user is not in gateway.auth.trustedProxy.allowUsers"
        else:
            return True
        raise unauthorized("AUTH_UNAUTHORIZED", fault, "review_auth_configuration")

    def check_bearer(self, source: RequestSource) -> None:
        """Raise unless an HTTP request may use a route that is not public."""
        scheme, _, guess = source.headers.get("Authorization", "").partition(" ")
        if not self._is_open():
            self._check_secret(source, guess if scheme.lower() == "bearer" else None)

    def _is_open(self) -> bool:
        if self.mode != "none":
            return self._is_on_socket
        # The mode can change while the gateway runs, and the address cannot.
        if self._is_exposed and not self.settings.auth.allow_none_beyond_loopback:
            raise unauthorized("AUTH_REQUIRED", config.NONE_REFUSED, "review_auth_configuration")
        return True

    def _check_secret(self, source: RequestSource, guess: str | None) -> None:
        kind, secret = self.secret
        code = f"AUTH_{kind.upper()}"
        where = f"gateway.auth.{kind} or OPENCLAW_GATEWAY_{kind.upper()}"
        if not secret:
            message = f"the gateway has no {kind}; set {where}"
            raise unauthorized(f"{code}_NOT_CONFIGURED", message, "update_auth_configuration")
        if not guess:
            message = f"gateway {kind} missing; send the gateway's {where}"
            raise unauthorized(f"{code}_MISSING", message, "update_auth_configuration")
        self._throttle.check(source.throttle_key)
        if not is_same(guess, secret.get_secret_value()):
            self._count_failure(source)
            message = f"gateway {kind} mismatch; send the gateway's {where}"
            raise unauthorized(f"{code}_MISMATCH", message)

    async def _check_tailscale(self, source: RequestSource) -> None:
        login, address = source.headers[_TAILSCALE_LOGIN].strip(), source.hops[0]
        step = "review_auth_configuration"
        if not login:
            raise unauthorized("AUTH_TAILSCALE_IDENTITY_MISSING", "Tailscale named no user", step)
        is_served = "X-Forwarded-Proto" in source.headers and "X-Forwarded-Host" in source.headers
        if not (source.is_loopback and address and is_served):
            message = "the request did not come through Tailscale Serve"
            raise unauthorized("AUTH_TAILSCALE_PROXY_MISSING", message, step)
        try:
            async with self._whois_slots:
                self._throttle.check(source.throttle_key)
                text = await run_tailscale(self._host, "whois", "--json", str(address))
            actual = str(json.loads(text)["UserProfile"]["LoginName"])
        except RpcError:
            raise
        except (ClawError, ValueError, LookupError, TypeError) as error:
            log.warning("tailscale whois gave no user for %s: %s", address, error)
            self._count_failure(source)
            message = "tailscale whois failed"
            raise unauthorized("AUTH_TAILSCALE_WHOIS_FAILED", message, step) from None
        if actual.lower() != login.lower():
            self._count_failure(source)
            message = "Tailscale knows this address as another user"
            raise unauthorized("AUTH_TAILSCALE_IDENTITY_MISMATCH", message, step)

    def _count_failure(self, source: RequestSource) -> None:
        limit = self.settings.auth.rate_limit
        if not (limit.exempt_loopback and source.is_local):
            self._throttle.count_failure(source.throttle_key, limit)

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
