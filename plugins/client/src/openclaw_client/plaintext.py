"""Which addresses a client may talk to without TLS."""

from collections.abc import Mapping
from ipaddress import ip_address
from urllib.parse import urlsplit

from openclaw import ClawError

VARIABLE = "OPENCLAW_ALLOW_INSECURE_PRIVATE_WS"


def is_plaintext_allowed(env: Mapping[str, str]) -> bool:
    """Whether the user has said that the network itself is private, as a VPN is."""
    return env.get(VARIABLE, "").strip().lower() in ("1", "true")


def is_on_this_machine(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        if host == "localhost":
            return True
        address = ip_address(host)
    except ValueError:
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def refuse_plaintext(url: str) -> None:
    """Raise if what is sent to this address would cross a network in clear."""
    scheme, _, rest = url.partition("://")
    if scheme in ("ws", "http") and not is_on_this_machine(url):
        raise ClawError(
            f"{url} is another machine, and the way there is not encrypted. Use {scheme}s://{rest} "
            "(`claw status` on the gateway shows the fingerprint to pin), or a tunnel. "
            f"If the network itself is private, as a VPN is, set {VARIABLE}=1"
        )


def token_for(tokens: Mapping[str, str], url: str) -> str | None:
    """Return a gateway's device token. One from ws:// is good for wss://, never the reverse."""
    return tokens.get(url) or tokens.get(url.replace("wss://", "ws://", 1))
