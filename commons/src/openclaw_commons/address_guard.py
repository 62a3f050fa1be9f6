"""Keep connections that a model or a stranger asks for away from private addresses (SSRF).

`downloads.guarded_get` applies it to an HTTP request. Importing this imports no HTTP library.
"""

import asyncio
import socket
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Annotated, Any

from pydantic import AfterValidator

from openclaw import Settings

_PUBLIC_V6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# What `is_global` lets through, at least in some releases of Python: protocol assignments, a
# cloud's own agent, and tunnels whose far end we cannot judge.
_NOT_PUBLIC = tuple(map(ip_network, ("192.0.0.0/24", "168.63.129.16", "2001::/23", "2002::/16")))


def _range(text: str) -> str:
    try:
        return str(ip_network(text.strip(), strict=False))
    except ValueError:
        raise ValueError("write an address or a range, as in 198.18.0.0/15") from None


def _hostname(text: str) -> str:
    if "/" in text or text.count(":") == 1:
        raise ValueError("write only the host's name, with no scheme, port or path")
    return text.strip().rstrip(".").encode("idna").decode().lower()


Hostname = Annotated[str, AfterValidator(_hostname)]


class AddressPolicy(Settings):
    """The owner's exceptions to the rule that only public addresses may be reached."""

    allowed_ranges: tuple[Annotated[str, AfterValidator(_range)], ...] = ()
    allowed_hostnames: tuple[Hostname, ...] = ()
    blocked_hostnames: tuple[Hostname, ...] = ()
    allow_rfc2544_benchmark_range: bool = False
    allow_ipv6_unique_local_range: bool = False
    dangerously_allow_private_network: bool = False

    def allows(self, address: str) -> bool:
        """Raises `ValueError` unless `address` is an IP address."""
        target = _unwrapped(ip_address(address))
        exempt = [
            *self.allowed_ranges,
            *(["198.18.0.0/15"] if self.allow_rfc2544_benchmark_range else []),
            *(["fc00::/7"] if self.allow_ipv6_unique_local_range else []),
        ]
        return (
            self.dangerously_allow_private_network
            or _is_public(target)
            or any(target in ip_network(each) for each in exempt)
        )


class AddressRefused(OSError):
    """The policy forbids a connection. As an `OSError`, it lets a name's next address be tried."""


class AddressGuard:
    """Checks the connections to one host. For a blocked name, making it raises `AddressRefused`.

    `policy_key` is where the policy is in the config, which a refusal names.
    """

    def __init__(self, hostname: str, policy: AddressPolicy, policy_key: str) -> None:
        self._hostname, self._policy, self._policy_key = hostname, policy, policy_key
        self._name = hostname.lower().rstrip(".")
        if any(fnmatchcase(self._name, each) for each in policy.blocked_hostnames):
            raise AddressRefused(f"{self._name} is in the owner's blockedHostnames.")

    def check(self, address: str) -> None:
        """Raise `AddressRefused` unless the host may be reached at this IP address."""
        if self._name not in self._policy.allowed_hostnames and not self._policy.allows(address):
            raise AddressRefused(
                f"{self._name} leads to {address}, which is not a public address."
                f" The owner can exempt it in {self._policy_key}.allowedRanges."
            )

    def open_socket(self, info: tuple[Any, ...]) -> socket.socket:
        """A `socket_factory` for aiohttp, which checks the very address that will be dialled."""
        family, kind, protocol, _, (address, *_) = info
        self.check(address)
        return socket.socket(family, kind, protocol)

    async def check_for_proxy(self, port: int | None) -> None:
        """Check what the name resolves to here, which is all we can do when a proxy connects."""
        try:
            self.check(self._hostname)
        except ValueError:  # It is a name, and not an address.
            with suppress(socket.gaierror):
                resolve = asyncio.get_running_loop().getaddrinfo
                for *_, address in await resolve(self._hostname, port):
                    self.check(str(address[0]))


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        return IPv4Address(address.packed[-4:])
    return address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    return (
        address.is_global
        and not address.is_multicast
        and (address.version == 4 or address in _PUBLIC_V6)
        and not any(address in each for each in _NOT_PUBLIC)
    )
