"""Cutting a config down to what the installed plugins read and accept."""

from collections.abc import Iterator
from typing import Any

from openclaw import ClawError, Host
from openclaw_migrate.config.section import ATOMIC_TABLES, Key, format_key, value_at
from openclaw_migrate.report import ImportReport
from openclaw_migrate.upstream.files import Json

EXTRAS = ("telegram", "whatsapp", "slack", "discord", "mcp")
# Without one of these, something would be let in or allowed that upstream kept out.
_GUARDS = {
    *("enabled", "allow", "deny", "profile", "security", "ask", "toolFilter", "allowBundled"),
    *("dmPolicy", "groupPolicy", "allowFrom", "groupAllowFrom", "users", "requireMention"),
    *("ownerAllowFrom", "dmScope", "bindings", "workspace", "denyCommands", "ssrfPolicy"),
    *("trustedProxy", "tls", "rateLimit", "modelPolicy", "text"),
}
_HAS_GUARDS = {"gateway", "tools", "exec", "channels", "groups", "guilds", "skills", "commands"}
_TABLES = {"channels", "accounts", "groups", "guilds", "topics", "providers", "models"}
# Without one of these, a secret would go to another server, or by another way.
_ADDRESSES = {"baseUrl", "apiRoot", "url", "proxy"}


def remove_invalid(config: Json, host: Host, report: ImportReport) -> None:
    """Remove and list what would not load. A guard that would not load stops the import."""
    faults = dict(_missing_secrets(config, ()))
    while True:
        # From the end, so that the places of earlier items in a list hold.
        for key in sorted(faults, key=lambda key: [(str(type(p)), p) for p in key], reverse=True):
            _remove(config, key, faults[key], report)
        _drop_empty(config)
        errors, unknown = host.config.try_out(config)
        # A binding that lost one of its conditions would send more people to its agent.
        conditions = (key for key in unknown if key[0] == "bindings" and key[2:3] == ("match",))
        errors = dict.fromkeys(conditions, "there is no such condition here") | dict(errors)
        faults = {key: _why_unknown(key) for key in unknown}
        for key, why in errors.items():
            if any(key[:length] in faults for length in range(len(key))):
                continue
            target, why = _removal_target(config, key, why)
            faults[target] = why
        if not faults:
            return


def _removal_target(config: Json, key: Key, why: str) -> tuple[Key, str]:
    while key and value_at(config, *key) is None:  # What lacks a required key goes as a whole.
        key, why = key[:-1], f"{key[-1]}: {why}"
    is_guard = not key or key[-1] in _HAS_GUARDS or _is_roster(key) or not _GUARDS.isdisjoint(key)
    is_address = not _ADDRESSES.isdisjoint(key)
    units = (key[: len(each) + 1] for each in ATOMIC_TABLES if key[:-1][: len(each)] == each)
    unit = next(units, None)
    if unit and (is_guard or is_address or "${" in str(value_at(config, *key))):
        return unit, f"{format_key(key)}: {why}. Mend that, and import again"
    if is_guard:
        raise ClawError(
            f"upstream's {format_key(key) or 'config'}: {why}. Leaving it out might allow more "
            "than upstream did, so mend that first. Nothing was imported."
        )
    return key[:-1] if key[-1] in _ADDRESSES else key, why


def _is_roster(key: Key) -> bool:
    return key == ("agents",) or (key[:2] == ("agents", "list") and key[3:] in ((), ("id",)))


def _why_unknown(key: Key) -> str:
    if key[-1] in EXTRAS and key[:-1] in ((), ("channels",)):
        return f"install the `{key[-1]}` extra, and import again"
    return "no enabled plugin reads this key"


def _missing_secrets(value: Any, key: Key) -> Iterator[tuple[Key, str]]:
    if isinstance(value, ClawError):
        yield key, str(value)
    elif isinstance(value, dict | list):
        for name, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _missing_secrets(child, (*key, name))


def _remove(config: Json, key: Key, why: str, report: ImportReport) -> None:
    value = value_at(config, *key[:-1]).pop(key[-1])
    if key == ("channels",):  # With no channel installed, none of them is known.
        for name in value:
            report.skip("config", format_key((*key, name)), _why_unknown((*key, name)))
    else:
        report.skip("config", format_key(key), why)


def _drop_empty(section: Json, key: Key = ()) -> None:
    """Drop the sections that have been emptied. An empty room, channel or model means something."""
    for name, value in list(section.items()):
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, dict):
                _drop_empty(each, (*key, name))
        if value == {} and (name == "defaults" or not key or key[-1] not in _TABLES):
            del section[name]
