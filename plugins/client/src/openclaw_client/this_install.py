"""How a command finds its gateway, and connects as this install's own device."""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, TypeVar

from filelock import FileLock
from pydantic import Field, ValidationError

from openclaw import ClawError, Config, ConfigError, Paths, RpcError, Value, write_atomically
from openclaw_client import VERSION, local_socket
from openclaw_client.client import GatewayClient
from openclaw_client.discovery import find_gateway
from openclaw_client.identity import DeviceIdentity, decode, encode
from openclaw_client.options import ClientOptions
from openclaw_client.plaintext import is_plaintext_allowed, token_for
from openclaw_client.protocol.frames import ClientInfo
from openclaw_client.protocol.scopes import ADMIN
from openclaw_client.settings import GatewaySettings, RemoteGateway, secret_from
from openclaw_client.websocket import Disconnected, GatewaySocket
from openclaw_commons.console import inert

T = TypeVar("T")

_OWN = "local"
_MAX_GATEWAYS = 32


class NoGateway(Disconnected):
    """No gateway runs on this state directory, and no other is configured."""


class _Keyring(Value):
    version: Literal[1] = 1
    seed: str = Field(pattern=r"^[A-Za-z0-9_-]{43}$", repr=False)
    tokens: dict[str, str] = Field(default_factory=dict, repr=False)
    """The device token from each gateway."""


def connect(
    *,
    scopes: Iterable[str] = (ADMIN,),
    caps: Iterable[str] = (),
    reconnect: bool = False,
    own: bool = False,
    env: Mapping[str, str] = os.environ,
) -> GatewayClient:
    """Return a client for the gateway that `claw` would use, as this install's own device.

    Use it as `async with connect() as client`, which raises `NoGateway` if none runs.
    With `own`, it goes to this state directory's gateway as its owner, whatever else is set.
    """
    client = ClientInfo(id="cli", version=VERSION, platform=sys.platform, mode="cli")
    options = ClientOptions(
        url="", identity=None, scopes=tuple(scopes), caps=tuple(caps), client=client
    )
    return _InstallClient(options, env, reconnect, own)


def with_gateway(work: Callable[[GatewayClient], Awaitable[T]], **options: Any) -> T:
    """Run a command's `work` inside `connect(**options)`. Its errors are safe to print."""

    async def run() -> T:
        async with connect(**options) as client:
            return await work(client)

    try:
        return asyncio.run(run())
    except ClawError as error:
        hint = isinstance(error, RpcError) and error.details.get("remediationHint")
        kind = NoGateway if isinstance(error, NoGateway) else ClawError
        raise kind(inert(f"{error}\n{hint}" if hint else str(error))) from None


class _InstallClient(GatewayClient):
    """Finds the gateway before each attempt: after a restart its port or secret may be new."""

    def __init__(
        self, options: ClientOptions, env: Mapping[str, str], reconnect: bool, own: bool
    ) -> None:
        super().__init__(options, reconnect=reconnect)
        self._env = env
        self._is_own_only = own
        self._paths = Paths(env)
        self._gateway = _OWN

    async def _connect(self) -> GatewaySocket:
        self._gateway, self.options = await asyncio.to_thread(self._locate)
        known = self.options.device_token
        socket = await super()._connect()
        if (token := self.options.device_token) and token != known and not self.options.jwt:
            with suppress(OSError):  # The secret that got us in will do so again.
                await asyncio.to_thread(_keyring, self._paths, {self._gateway: token})
        return socket

    def _locate(self) -> tuple[str, ClientOptions]:
        settings, env = _settings(self._env)
        remote = settings.remote
        url = env.get("OPENCLAW_GATEWAY_URL", "").strip()
        jwt = env.get("OPENCLAW_ACCOUNT_TOKEN", "").strip()
        if self._is_own_only:
            url = jwt = ""
        elif not url and settings.mode == "remote" and not (url := remote.url or ""):
            raise ClawError("gateway.mode is remote, so set gateway.remote.url")
        own = find_gateway(self._paths)
        if own and url.removesuffix("/") in ("", own.url):
            gateway, url, pin = _OWN, own.url, own.tls_fingerprint
            secret = settings.secret_in(env)
            secrets: dict[str, str] = {secret.kind: secret.value.get_secret_value()}
            if url.startswith(local_socket.SCHEME):
                secrets, jwt = {}, ""  # On a node, they are for the gateway that it has joined.
        elif url:
            # This install's own secret never goes to another gateway.
            gateway, pin = url, remote.tls_fingerprint
            if remote.url and remote.url.rstrip("/") != url.rstrip("/") and not pin:
                remote = RemoteGateway()  # Nor does one remote's go to another.
            secrets = {
                "token": secret_from(env, "OPENCLAW_GATEWAY_TOKEN", remote.token),
                "password": secret_from(env, "OPENCLAW_GATEWAY_PASSWORD", remote.password),
            }
        else:
            raise NoGateway(f"no gateway is running on {self._paths.state}. Start one: claw up")
        if jwt:
            secrets = {}
        keyring = _keyring(self._paths, {})
        return gateway, replace(
            self.options,
            url=url,
            tls_fingerprint=pin,
            identity=self.options.identity or DeviceIdentity(decode(keyring.seed)),
            token=secrets.get("token") or None,
            password=secrets.get("password") or None,
            device_token=None if jwt else token_for(keyring.tokens, gateway),
            jwt=jwt or None,
            allow_plaintext=is_plaintext_allowed(env),
        )


def _settings(env: Mapping[str, str]) -> tuple[GatewaySettings, Mapping[str, str]]:
    try:
        config = Config.read(GatewaySettings, env=env)
        return config.get(GatewaySettings), config.env
    except ConfigError:
        # The config may name a variable that only the gateway's shell has. A device token will do.
        paths = Paths(env)
        own = find_gateway(paths)
        if own and (own.url.startswith(local_socket.SCHEME) or _OWN in _keyring(paths, {}).tokens):
            return GatewaySettings(), env
        raise


def _keyring(paths: Paths, new_tokens: Mapping[str, str]) -> _Keyring:
    # A gateway pins a device's platform, so a state directory that moves needs a new key.
    file = paths.data / f"device-{sys.platform}.json"
    paths.create()
    with FileLock(paths.data / "device.lock", mode=0o600):
        try:
            keyring = _Keyring.model_validate_json(file.read_bytes())
            if not new_tokens:
                return keyring
        except FileNotFoundError:
            keyring = _Keyring(seed=encode(DeviceIdentity.generate().seed))
        except ValidationError:
            raise ClawError(
                f"{file} is damaged or from a newer release. Delete it to pair as a new device"
            ) from None
        latest = [*keyring.tokens.items(), *new_tokens.items()][-_MAX_GATEWAYS:]
        keyring = keyring.replace(tokens=dict(latest))
        write_atomically(file, keyring.model_dump_json().encode())
        return keyring
