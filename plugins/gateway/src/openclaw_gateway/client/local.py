"""How a command finds its gateway, and connects as this install's own device."""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from filelock import FileLock
from pydantic import Field, ValidationError

from openclaw import ClawError, Config, ConfigError, Paths, Value, write_atomically
from openclaw_gateway import VERSION, local_socket, record
from openclaw_gateway.client.link import ClientOptions, Disconnected, Link
from openclaw_gateway.client.typed import GatewayClient
from openclaw_gateway.identity import DeviceIdentity, decode, encode
from openclaw_gateway.plaintext import is_plaintext_allowed, token_for
from openclaw_gateway.protocol.frames import ClientInfo
from openclaw_gateway.scopes import ADMIN
from openclaw_gateway.settings import GatewaySettings, Remote, secret_from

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
    """Use it as `async with connect() as client`, which raises `NoGateway` if none runs.

    With `own`, it goes to this state directory's gateway as its owner, whatever else is set.
    """
    client = ClientInfo(id="cli", version=VERSION, platform=sys.platform, mode="cli")
    options = ClientOptions(
        url="", identity=None, scopes=tuple(scopes), caps=tuple(caps), client=client
    )
    return _InstallClient(options, env, reconnect, own)


class _InstallClient(GatewayClient):
    """Looks again before each attempt: a restarted gateway may have a new port or secret."""

    def __init__(
        self, options: ClientOptions, env: Mapping[str, str], reconnect: bool, own: bool
    ) -> None:
        super().__init__(options, reconnect=reconnect)
        self._env = env
        self._stays_home = own
        self._paths = Paths(env)
        self._gateway = _OWN

    async def _connect(self) -> Link:
        self._gateway, self.options = await asyncio.to_thread(self._locate)
        known = self.options.device_token
        link = await super()._connect()
        if (token := self.options.device_token) and token != known and not self.options.jwt:
            with suppress(OSError):  # The secret that got us in will do so again.
                await asyncio.to_thread(_keyring, self._paths, {self._gateway: token})
        return link

    def _locate(self) -> tuple[str, ClientOptions]:
        settings, env = _settings(self._env)
        remote = settings.remote
        url = env.get("OPENCLAW_GATEWAY_URL", "").strip()
        jwt = env.get("OPENCLAW_ACCOUNT_TOKEN", "").strip()
        if self._stays_home:
            url = jwt = ""
        elif not url and settings.mode == "remote" and not (url := remote.url or ""):
            raise ClawError("gateway.mode is remote, so set gateway.remote.url")
        own = record.find(self._paths)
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
                remote = Remote()  # Nor does one remote's go to another.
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
        own = record.find(paths)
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
