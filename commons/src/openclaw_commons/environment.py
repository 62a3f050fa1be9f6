"""The environment of a command: the gateway's own, without its keys."""

from __future__ import annotations

import re
from collections.abc import Collection

from openclaw import Host, lazy_imports

with lazy_imports():
    from dotenv import dotenv_values

# Kept even when the config or `.env` names them, since little works without them.
_ESSENTIAL = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|TERM|TZ|TMPDIR|LANG|LANGUAGE|LC_[A-Z]+|SSH_AUTH_SOCK|DISPLAY"
    r"|XDG_[A-Z]+_(HOME|DIRS?)|SYSTEMROOT|COMSPEC|PATHEXT|USERPROFILE|(LOCAL)?APPDATA|TE?MP"
    r"|OPENCLAW_(HOME|STATE_DIR|GATEWAY_PORT)"
)
_SECRET_NAME = re.compile(
    r"^OPENCLAW_|SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|WEBHOOK|_PWD$"
    r"|(KEYS?|TOKENS?)\d*(_|$)|(^|_)(AUTH|AUTHORIZATION|PASS|PAT|JWT|COOKIE|DSN)(_|$)"
)
_PASSWORD_IN_URL = re.compile(r"://[^/@:\s]*:[^/@\s]+@")


def inherited_env(host: Host) -> dict[str, str]:
    """Return the variables of the gateway that a command gets. This blocks."""
    return without_secrets(host, dotenv_names(host))


def dotenv_names(host: Host) -> frozenset[str]:
    """Return the variables whose values came from the state directory's `.env`. This blocks."""
    file = host.paths.state / ".env"
    if not file.is_file():
        return frozenset()
    values = dotenv_values(file, encoding="utf-8-sig", interpolate=False)
    return frozenset(name for name, value in values.items() if host.env.get(name) == value)


def without_secrets(host: Host, dotenv: Collection[str]) -> dict[str, str]:
    presets = (preset for each in host.registry.providers.values() for preset in each.presets)
    ours = {*dotenv, *host.config.variables, *(key for each in presets for key in each.env_keys)}
    return {
        name: value
        for name, value in host.env.items()
        if _ESSENTIAL.fullmatch(name.upper())
        or not (name in ours or _looks_secret(name, value) or host.secrets.redact(value) != value)
    }


def _looks_secret(name: str, value: str) -> bool:
    name = name.upper()
    # Without its proxy a command has no network, and git refuses half of a numbered setting.
    if name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY") or name.startswith("GIT_CONFIG_KEY_"):
        return False
    return bool(_SECRET_NAME.search(name) or _PASSWORD_IN_URL.search(value))
