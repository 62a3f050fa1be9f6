"""The `gateway` section of the config, and the environment variables that override it."""

import re
from collections.abc import Mapping
from ipaddress import ip_network
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, PositiveInt, SecretStr, model_validator

from openclaw import ClawError, Settings

AuthMode = Literal["token", "password", "trusted-proxy", "none"]
BINDS = ("loopback", "lan", "tailnet", "custom", "auto", "socket")

NONE_REFUSED = (
    "gateway.auth.mode is none, and the gateway is reachable from other machines. Use a token, "
    "or on a network that is wholly private set gateway.auth.allowNoneBeyondLoopback"
)


def fingerprint(text: str) -> str:
    """Return a SHA-256 fingerprint as bare hex, however it was written."""
    digits = re.sub(r"^sha-?256( fingerprint)?[:=]|[\s:]", "", text.strip().lower())
    if not re.fullmatch(r"[0-9a-f]{64}", digits):
        raise ValueError("a certificate fingerprint is a SHA-256 digest: 64 hex digits")
    return digits


def _network(text: str) -> str:
    try:
        return str(ip_network(text.strip(), strict=False))
    except ValueError:
        raise ValueError("expected an address or a range, such as 10.0.0.0/8") from None


def _origin(text: str) -> str:
    origin = text.strip().lower().removesuffix("/")
    if not re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://([\w.-]+|\[[0-9a-f:]+\])(:\d+)?", origin):
        raise ValueError("expected an origin with no path, such as https://claw.example.com")
    return re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", origin)


class RateLimit(Settings):
    max_attempts: int = Field(default=10, ge=1, le=1000)
    window_ms: PositiveInt = 60_000
    lockout_ms: PositiveInt = 300_000
    exempt_loopback: bool = False


class TrustedProxy(Settings):
    user_header: str = Field(min_length=1)
    required_headers: tuple[str, ...] = ()
    allow_users: tuple[str, ...] = ()
    allow_loopback: bool = False


class Auth(Settings):
    mode: AuthMode | None = None
    token: SecretStr | None = None
    password: SecretStr | None = None
    allow_tailscale: bool = False
    allow_local_without_device: bool = False
    allow_none_beyond_loopback: bool = False
    rate_limit: RateLimit = Field(default_factory=RateLimit)
    trusted_proxy: TrustedProxy | None = None


class Tls(Settings):
    enabled: bool | None = None
    """Unset, other machines must use TLS and this one need not."""
    auto_generate: bool = True
    cert_path: str | None = None
    key_path: str | None = None


class ControlUi(Settings):
    allowed_origins: tuple[Annotated[str, AfterValidator(_origin)], ...] = ()

    def allows_origin(self, origin: str) -> bool:
        if origin.lower() == "null":  # A sandboxed page, such as one that an agent wrote.
            return False
        return "*" in self.allowed_origins or origin.lower() in self.allowed_origins


class RemoteGateway(Settings):
    url: str | None = None
    token: SecretStr | None = None
    password: SecretStr | None = None
    tls_fingerprint: Annotated[str, AfterValidator(fingerprint)] | None = None


class Secret(NamedTuple):
    """The shared secret. Its value is empty while none is set."""

    kind: Literal["token", "password"]
    value: SecretStr


class GatewaySettings(Settings):
    """The `gateway` section. Each `*_in` method applies the environment's override."""

    at = "gateway"

    mode: Literal["local", "remote"] = "local"
    port: int = Field(default=18789, ge=0, le=65535)
    bind: Literal["loopback", "lan", "tailnet", "custom", "auto", "socket"] = "loopback"
    custom_bind_host: str | None = None
    handshake_timeout_ms: PositiveInt = 15_000
    trusted_proxies: tuple[Annotated[str, AfterValidator(_network)], ...] = ()
    allowed_hosts: tuple[Annotated[str, AfterValidator(str.lower)], ...] = ()
    auth: Auth = Field(default_factory=Auth)
    tls: Tls = Field(default_factory=Tls)
    control_ui: ControlUi = Field(default_factory=ControlUi)
    remote: RemoteGateway = Field(default_factory=RemoteGateway)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.auth.mode == "trusted-proxy" and not (
            self.trusted_proxies and self.auth.trusted_proxy
        ):
            raise ValueError(
                "auth.mode trusted-proxy needs trustedProxies and auth.trustedProxy.userHeader"
            )
        if self.bind == "custom" and not self.custom_bind_host:
            raise ValueError("bind: custom needs customBindHost, the address to listen on")
        return self

    def port_in(self, env: Mapping[str, str]) -> int:
        text = env.get("OPENCLAW_GATEWAY_PORT", "").strip()
        if not text:
            return self.port
        if not re.fullmatch(r"[0-9]{1,5}", text) or int(text) > 65535:
            raise ClawError(f"OPENCLAW_GATEWAY_PORT is {text!r}, and must be from 0 to 65535")
        return int(text)

    def bind_in(self, env: Mapping[str, str]) -> str:
        bind = env.get("OPENCLAW_GATEWAY_BIND", "").strip() or self.bind
        if bind not in BINDS:
            raise ClawError(f"OPENCLAW_GATEWAY_BIND is {bind!r}; use one of {', '.join(BINDS)}")
        return bind

    def secret_in(self, env: Mapping[str, str]) -> Secret:
        token = secret_from(env, "OPENCLAW_GATEWAY_TOKEN", self.auth.token)
        password = secret_from(env, "OPENCLAW_GATEWAY_PASSWORD", self.auth.password)
        if self.auth.mode == "password" or (password and self.auth.mode != "token"):
            return Secret("password", SecretStr(password))
        return Secret("token", SecretStr(token))

    def auth_mode_in(self, env: Mapping[str, str]) -> AuthMode:
        return self.auth.mode or self.secret_in(env).kind


def secret_from(env: Mapping[str, str], variable: str, configured: SecretStr | None) -> str:
    fallback = configured.get_secret_value() if configured else ""
    return env.get(variable, "").strip() or fallback.strip()
