"""Where a request comes from, and whether its Host and Origin may be believed."""

from collections.abc import Mapping
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from aiohttp import web

from openclaw_client.api import GatewaySettings

Address = IPv4Address | IPv6Address

_FORWARDING = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Proto", "X-Forwarded-Host", "X-Real-IP")


def parse_address(text: str | None) -> Address | None:
    text = (text or "").strip()
    for candidate in (text, _hostname(f"//{text}")):  # Some proxies add the port.
        with suppress(ValueError):
            address = ip_address(candidate)
            return getattr(address, "ipv4_mapped", None) or address
    return None


class RequestSource:
    """The sender of an HTTP request or a WebSocket, as far as it can be known."""

    def __init__(
        self, request: web.BaseRequest, settings: GatewaySettings, *, is_on_socket: bool
    ) -> None:
        self._settings = settings
        self._socket_address = parse_address("127.0.0.1" if is_on_socket else request.remote)
        self._host = _hostname(f"//{request.headers.get('Host', '')}")
        self.is_forwarded = any(name in request.headers for name in _FORWARDING)
        self._is_secure = request.secure or request.headers.get("X-Forwarded-Proto") == "https"
        self.headers: Mapping[str, str] = request.headers
        self.origin = request.headers.get("Origin")
        self.is_loopback = bool(self._socket_address and self._socket_address.is_loopback)
        self.is_trusted_proxy = self._is_proxy(self._socket_address)
        self.is_local = self.is_loopback and not self.is_forwarded and _is_loopback(self._host)
        hops = ",".join(request.headers.getall("X-Forwarded-For", ())).split(",")
        self.hops = [parse_address(hop) for hop in reversed(hops[-16:])]
        """The forwarded addresses, nearest first. Each is only as honest as the one before."""

    @property
    def address(self) -> Address | None:
        """The nearest sender that is not a proxy of ours."""
        if self.is_trusted_proxy:
            beyond = next((hop for hop in self.hops if not self._is_proxy(hop)), None)
            return beyond or self._socket_address
        return self._socket_address

    @property
    def remote_ip(self) -> str | None:
        return str(self.address) if self.address and not self.is_local else None

    @property
    def throttle_key(self) -> str:
        """Whoever comes through a proxy on this machine must not lock out the owner at it."""
        if self.is_local:
            return "local"
        address = self.address
        if address is None or address.is_loopback:
            return "forwarded"
        # One subscriber commonly holds a whole /64.
        return str(ip_network((int(address) >> 64 << 64, 64)) if address.version == 6 else address)

    @property
    def is_foreign_page(self) -> bool:
        """Whether it comes from a web page that is neither our own nor in `allowedOrigins`."""
        if not self.origin:
            return self.origin is not None
        return not (self.is_own_page or self._settings.control_ui.allows_origin(self.origin))

    @property
    def is_own_page(self) -> bool:
        """Whether the page needs no listing: it is on this machine, or it is the gateway's own."""
        if self.is_local and _is_loopback(_hostname(self.origin or "")):
            return True
        scheme = "https" if self._is_secure else "http"
        if (self.origin or "").lower() != f"{scheme}://{self.headers.get('Host', '')}".lower():
            return False
        # A stranger's name that was pointed here matches as well, but has no certificate here.
        is_literal = parse_address(self._host) is not None or self._host == "localhost"
        return self._is_secure or is_literal or self._host in self._settings.allowed_hosts

    @property
    def is_host_allowed(self) -> bool:
        """A web page can point a name of its own at this machine (DNS rebinding).

        That gains it something only where being near counts: on loopback, and with no secret.
        """
        settings = self._settings
        is_near = self.is_loopback and not self.is_forwarded and not self.is_trusted_proxy
        if not is_near and settings.auth.mode != "none":
            return True
        names = {*settings.allowed_hosts, *map(_hostname, settings.control_ui.allowed_origins)}
        is_literal = parse_address(self._host) is not None
        return is_literal or _is_loopback(self._host) or self._host in names - {""}

    def _is_proxy(self, address: Address | None) -> bool:
        proxies = self._settings.trusted_proxies
        return address is not None and any(address in ip_network(each) for each in proxies)


def _hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _is_loopback(host: str) -> bool:
    address = parse_address(host)
    return address.is_loopback if address else host == "localhost"
