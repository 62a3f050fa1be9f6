"""The proxy variables. aiohttp's own support reads os.environ, in a thread, for every request."""

import ipaddress
from collections.abc import Mapping
from urllib.parse import urlsplit

from openclaw import ModelError


def proxy_for(url: str, env: Mapping[str, str]) -> str | None:
    """Follow `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`. Loopback is never proxied."""
    parts = urlsplit(url)
    variable = f"{parts.scheme}_proxy"
    proxy = _setting(env, variable)
    if not proxy:
        return None
    host = parts.hostname or ""
    exempt = ["localhost", "127.0.0.0/8", "::1", "0.0.0.0", *_setting(env, "no_proxy").split(",")]
    if any(_covers(entry.strip().lower(), host, parts.port) for entry in exempt):
        return None
    if "://" not in proxy:
        return f"http://{proxy}"
    if not proxy.startswith(("http://", "https://")):
        raise ModelError("invalid", f"{variable.upper()} must name an http:// or https:// proxy")
    return proxy


def _setting(env: Mapping[str, str], name: str) -> str:
    return env.get(name) or env.get(name.upper(), "")


def _covers(entry: str, host: str, port: int | None) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    except ValueError:
        name = entry.removesuffix(f":{port}").lstrip("*.")
        return entry == "*" or (bool(name) and f".{host}".endswith(f".{name}"))
