"""A `cost` of all zeros, which upstream writes for an unknown price and we read as free."""

from __future__ import annotations

from ipaddress import ip_address
from urllib.parse import urlsplit

from openclaw import Preset
from openclaw_migrate.config.draft import Section
from openclaw_migrate.upstream.files import mapping

_PRIVATE_ENDINGS = (".localhost", ".local", ".lan", ".internal", ".home.arpa", ".ts.net")


def drop_unknown(provider: Section, preset: Preset | None) -> None:
    if _is_private(str(provider.get("baseUrl") or (preset.base_url if preset else ""))):
        return
    for model in provider.each("models"):
        if model.get("cost") is not None and not any(mapping(model.get("cost")).values()):
            model.take("cost")
            model.remark("cost", "unknown, since zeros would mean here that the model is free")


def _is_private(url: str) -> bool:
    """Whether it names this machine or a private network. Nothing is looked up."""
    name = ""
    try:
        name = urlsplit(url).hostname or ""
        return not ip_address(name).is_global
    except ValueError:
        return (
            bool(name) and "${" not in name and ("." not in name or name.endswith(_PRIVATE_ENDINGS))
        )
