"""`location.get`: where the config says that this machine stands."""

from datetime import UTC, datetime
from typing import Any

from openclaw import Host, RpcError, Value
from openclaw_node_host.settings import NodeHostSettings

PRECISE_METERS = 100
COARSE_METERS = 1000
"""About what two decimals of a degree tell."""


class GetParams(Value):
    desired_accuracy: str = "balanced"


async def is_available(host: Host) -> bool:
    return host.config.get(NodeHostSettings).location is not None


async def get(host: Host, params: GetParams) -> dict[str, Any]:
    if not (place := host.config.get(NodeHostSettings).location):
        raise RpcError("nodeHost.location is not set on this node", code="LOCATION_DISABLED")
    if params.desired_accuracy == "coarse":
        accuracy = max(place.accuracy_meters, COARSE_METERS)
        place = place.replace(
            lat=round(place.lat, 2), lon=round(place.lon, 2), accuracy_meters=accuracy
        )
    now = datetime.fromtimestamp(host.clock.now(), UTC)
    return place.to_json() | {
        "timestamp": now.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "isPrecise": place.accuracy_meters <= PRECISE_METERS,
        "source": "config",
    }
