"""Plugins, and the gateway's switches that are plugins here."""

from collections.abc import Collection

from openclaw_migrate.config.section import ConfigSection
from openclaw_migrate.upstream.files import as_dict

SEARCH_ENGINES = ("brave", "searxng")
_SHARED_IDS = ("memory-core", "canvas")
_SWITCHES = {"gateway.controlUi.enabled": "webchat", "canvasHost.enabled": "canvas"}


def translate(config: ConfigSection, ours: Collection[str]) -> None:
    plugins = config / "plugins"
    for name in _SHARED_IDS:
        if name in ours and _is_off(plugins, name):
            plugins.put(f"entries.{name}.enabled", False, "switched off, as it was upstream")
    engine = config.get("tools.web.search.provider")
    if engine in SEARCH_ENGINES and _is_off(plugins, engine):
        config.put("tools.web.search.enabled", False, f"switched off, as {engine} was upstream")
    for name in ("allow", "deny"):
        plugins.discard(name, "it names upstream's plugins, which are not ours")
    honcho = plugins / "entries.openclaw-honcho.config"
    if honcho.data and not honcho.get("workspaceId"):
        honcho.put("workspaceId", "openclaw", "upstream's default, which holds its memories")
    plugins.move("entries.openclaw-honcho", "entries.memory-honcho")
    for name in SEARCH_ENGINES:
        config.move(f"plugins.entries.{name}.config.webSearch", f"tools.web.search.{name}")
    config.move("tools.web.search.apiKey", "tools.web.search.brave.apiKey")
    for name in list(entries := as_dict(plugins.get("entries"))):
        if name in as_dict(config.get("channels")) or name in SEARCH_ENGINES:
            del entries[name]
        elif name not in ours:
            (plugins / "entries").discard(name, "no plugin of this name is installed here")
    for switch, name in _SWITCHES.items():
        if config.pop(switch) is False:
            plugins.put(f"entries.{name}.enabled", False, f"switched off, as {switch} was")
    config.move("gateway.nodes.commands.allow", "gateway.nodes.allowCommands")
    config.move("gateway.nodes.commands.deny", "gateway.nodes.denyCommands")
    is_exposed = config.get("gateway.bind") not in (None, "loopback", "auto")
    if is_exposed and config.get("gateway.tls.enabled") is None:
        why = "other machines need wss:// here, and the fingerprint that `claw status` shows"
        config.note_change("gateway.bind", why)


def _is_off(plugins: ConfigSection, name: str) -> bool:
    allowed = plugins.items("allow")
    is_chosen = name == (plugins.get("slots.memory") or "memory-core")
    return (
        False in (plugins.get("enabled"), plugins.child("entries", name).get("enabled"))
        or name in plugins.items("deny")
        or bool(allowed and name not in allowed and not is_chosen)
    )
