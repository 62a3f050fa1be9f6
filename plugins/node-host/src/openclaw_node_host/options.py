"""Where a node connects, and with which key and credentials."""

import secrets
import socket
import sys
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any, Literal, Self

from pydantic import Field, ValidationError

from openclaw import ClawError, Host, Paths, Value, write_atomically
from openclaw_gateway.api import (
    ClientInfo,
    ClientOptions,
    DeviceIdentity,
    NodeProfile,
    is_on_this_machine,
    is_plaintext_allowed,
    token_for,
)
from openclaw_node_host.settings import NodeHostSettings

KEYS_FILE = "node.json"
HOW_TO_JOIN = (
    "To join, run what `claw devices invite` prints on the gateway, or put an account's token in "
    "OPENCLAW_ACCOUNT_TOKEN or the gateway's secret in OPENCLAW_GATEWAY_TOKEN"
)

_CREDENTIALS = {
    "jwt": "OPENCLAW_ACCOUNT_TOKEN",
    "token": "OPENCLAW_GATEWAY_TOKEN",
    "password": "OPENCLAW_GATEWAY_PASSWORD",
}


class NodeKeys(Value):
    """The node's key, and the token that each gateway gave it. No gateway's secret is kept."""

    version: Literal[1] = 1
    seed: str = Field(pattern=r"^[0-9a-f]{64}$", repr=False)
    tokens: dict[str, str] = Field(default_factory=dict, repr=False)

    @classmethod
    def load(cls, paths: Paths) -> Self:
        """This blocks."""
        file = paths.data / KEYS_FILE
        try:
            return cls.model_validate_json(file.read_bytes())
        except FileNotFoundError:
            return cls(seed=secrets.token_hex(32)).save(paths)
        except ValidationError:
            raise ClawError(
                f"{file} is damaged or from a newer release. Delete it to join as a new node"
            ) from None

    def save(self, paths: Paths) -> Self:
        """This blocks."""
        write_atomically(paths.data / KEYS_FILE, self.model_dump_json().encode())
        return self


def options_for(
    host: Host, settings: NodeHostSettings, keys: NodeKeys, code: str | None
) -> ClientOptions:
    url, env = _socket_address(settings, host.env), host.env
    given = [(kind, env[name].strip()) for kind, name in _CREDENTIALS.items() if env.get(name)]
    given = [("code", code), *given] if code else given
    for _, secret in given:
        host.secrets.add(secret)
    kept = token_for(keys.tokens, url)
    if not given and not kept:
        raise ClawError(f"this node has not joined {url} yet. {HOW_TO_JOIN}")
    credential: dict[str, Any] = dict(given[:1]) or {"device_token": kept}
    if code and kept:  # The same command starts it again, long after the code is spent.
        credential["device_token"] = kept
    client = ClientInfo(
        id="node-host",
        mode="node",
        version=version("openclaw-node-host"),
        platform=sys.platform,
        display_name=name_of(settings),
    )
    return ClientOptions(
        url=url,
        identity=DeviceIdentity(bytes.fromhex(keys.seed)),
        tls_fingerprint=settings.tls_fingerprint,
        allow_plaintext=is_plaintext_allowed(env),
        role="node",
        client=client,
        node=NodeProfile(description=settings.description, scope=settings.scope),
        **credential,
    )


def name_of(settings: NodeHostSettings) -> str:
    return settings.name or socket.gethostname()


def _socket_address(settings: NodeHostSettings, env: Mapping[str, str]) -> str:
    """Return the gateway's WebSocket URL. Its web page's address is accepted too."""
    if not (url := settings.gateway):
        raise ClawError("say which gateway: --gateway wss://HOST:18789, or nodeHost.gateway")
    url = url.strip().partition("#")[0].rstrip("/")
    if url.startswith(("http://", "https://")):
        return "ws" + url.removeprefix("http")
    if "://" in url:
        return url
    may_be_plain = is_on_this_machine(f"ws://{url}") or is_plaintext_allowed(env)
    return f"ws://{url}" if may_be_plain and not settings.tls_fingerprint else f"wss://{url}"
