"""What the service takes over from the shell that installs it, and what it must do without."""

import os
from fnmatch import fnmatchcase

from openclaw import ClawError, ConfigError, Host, Paths

# Any user may be able to read a unit, so only these go into it.
_CARRIED = (
    "OPENCLAW_HOME",
    "OPENCLAW_GATEWAY_PORT",
    "OPENCLAW_GATEWAY_BIND",
    "XDG_CACHE_HOME",
    "XDG_STATE_HOME",
    "LANG",
    "TZ",
)
_MISSED = (
    "OPENCLAW_*",
    "*_API_KEY",
    "*_BOT_TOKEN",
    "*_APP_TOKEN",
    "OLLAMA_HOST",
    "HTTP*_PROXY",
    "HF_ENDPOINT",
)


def service_env(paths: Paths) -> dict[str, str]:
    # A relative entry would let whatever is in the working directory pose as a program.
    folders = dict.fromkeys(filter(os.path.isabs, os.get_exec_path()))
    own = {"OPENCLAW_STATE_DIR": str(paths.state), "PATH": os.pathsep.join(folders)}
    return own | {name: os.environ[name] for name in _CARRIED if os.environ.get(name)}


def check_config(paths: Paths) -> list[str]:
    """Read the config as the service will, and return the shell's settings that it will lack."""
    given = {name: os.environ[name] for name in ("HOME", "USER") if name in os.environ}
    host = Host(env=given | service_env(paths))
    try:
        host.load_config()
        if host.config.error:
            raise host.config.error
    except ConfigError as error:
        raise ClawError(
            f"{error}\nThe service was left as it is. It does not see this shell's variables: "
            f"put those that it needs in {paths.state / '.env'}, as NAME=value."
        ) from None
    return [
        name
        for name, value in sorted(os.environ.items())
        if value and name not in host.env and any(fnmatchcase(name.upper(), p) for p in _MISSED)
    ]
