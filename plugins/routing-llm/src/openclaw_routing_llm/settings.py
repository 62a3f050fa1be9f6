"""`nodes.routing`."""

from pydantic import Field, PositiveInt

from openclaw import Settings


class ModelRoutingSettings(Settings):
    """Which model routes, and how sure and quick it must be."""

    at = "nodes.routing"

    model: str | None = None
    min_confidence: float = Field(default=0.5, ge=0, le=1)
    timeout_ms: PositiveInt = 8000
