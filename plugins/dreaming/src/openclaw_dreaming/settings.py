"""The config keys that this plugin reads."""

from __future__ import annotations

from pydantic import Field, field_validator

from openclaw import Settings, lazy_imports
from openclaw_commons.zones import ZoneName

with lazy_imports():
    from openclaw_commons.cron import check_cron


class DreamingSettings(Settings):
    """When Dreaming runs, and what a fact needs to be promoted."""

    at = "plugins.entries.memory-core.config.dreaming"

    enabled: bool = False
    frequency: str = "0 3 * * *"
    timezone: ZoneName | None = None
    min_score: float = Field(default=0.8, ge=0, le=1)
    min_recall_count: int = Field(default=3, ge=1)
    min_unique_queries: int = Field(default=3, ge=1, le=10)

    @field_validator("frequency")
    @classmethod
    def _is_cron(cls, text: str) -> str:
        return check_cron(text, example="0 3 * * *")
