"""Where a preset's server is."""

from collections.abc import Mapping
from ipaddress import ip_address
from urllib.parse import urlsplit

from openclaw import ClawError, Preset


def preset_url(preset: Preset, env: Mapping[str, str]) -> str:
    """Return a preset's URL. Its variable may be a listen address: `0.0.0.0`, `box:8080`."""
    address = env.get(preset.url_env or "", "").strip().strip("\"'")
    if not address:
        return preset.base_url
    if address.lower() == "off":
        raise ClawError(f"{preset.label} is turned off by {preset.url_env}=off.")
    has_scheme, usual = "://" in address, urlsplit(preset.base_url)
    try:
        if not has_scheme and address.count(":") > 1 and not address.startswith("["):
            address = f"[{ip_address(address)}]"
        parts = urlsplit(address if has_scheme else f"http://{address}")
        port = parts.port or (None if has_scheme else usual.port)
        if parts.scheme not in ("http", "https") or " " in parts.netloc or parts.password:
            raise ValueError
    except ValueError:
        advice = "write it as host:port or as a URL"
        raise ClawError(f"{preset.url_env} is not an address; {advice}.") from None
    name = parts.hostname or "0.0.0.0"
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(name, name)
    netloc = (f"[{name}]" if ":" in name else name) + (f":{port}" if port else "")
    return f"{parts.scheme}://{netloc}{parts.path.rstrip('/') or usual.path}"
