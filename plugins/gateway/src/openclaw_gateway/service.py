"""The running gateway's service key, which can be imported without the server."""

from __future__ import annotations

from typing import TYPE_CHECKING

from openclaw import Host, ServiceKey

if TYPE_CHECKING:
    from openclaw_gateway.server.gateway import Gateway

GATEWAY: ServiceKey[Gateway] = ServiceKey("gateway")


def paired_nodes(host: Host, account: str) -> dict[str, str]:
    """Return the latest name of each of an account's nodes, online or not, by id."""
    devices, user = host.services[GATEWAY].devices, None if account == "owner" else account
    return {
        id: device.display_name or ""
        for id, device in devices.paired.items()
        if devices.grant(id, "node", user)
    }
