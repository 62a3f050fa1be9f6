"""`claw config`: read, change and check the config."""

from __future__ import annotations

import asyncio
import json
import sys
from contextlib import suppress

import click
from ruamel.yaml import YAML

from openclaw import ClawError, Config, ConfigError, Host, Paths
from openclaw_admin import gateway
from openclaw_admin.config_names import unknown_names, used_names
from openclaw_admin.config_values import look_up, with_secrets_kept
from openclaw_admin.hosts import configured_host, warn
from openclaw_commons.console import echo_json, json_option, loaded_host


@click.group("config")
def config_command() -> None:
    """Read, change and check the config.

    A key is dotted: gateway.port, agents.list[0].id, or 'a["name.with.dots"]'.
    """


@config_command.command()
@click.argument("key", default="")
@json_option
def get(key: str, as_json: bool) -> None:
    """Print a value or its default. A section is printed with its secrets masked."""
    host = configured_host()
    value = look_up(host, key)
    if host.config.error:
        warn(host.config.error)
    if as_json or isinstance(value, bool):
        echo_json(value)
    elif isinstance(value, dict | list):
        yaml = YAML(typ="safe", pure=True)
        yaml.default_flow_style = False
        yaml.dump(json.loads(json.dumps(value)), sys.stdout)  # By way of JSON, for plain types.
    else:
        click.echo(str(value))


@config_command.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key")
@click.argument("value")
@json_option
def set_value(key: str, value: str, as_json: bool) -> None:
    """Change one value and leave the rest of the file as it is.

    VALUE is a number, true, false, a [list] or a {mapping} as in YAML, or else text. Use - to read
    a secret from standard input. A running gateway has applied the change when this returns.
    """
    try:
        if value == "-":
            parsed = sys.stdin.buffer.read().decode("utf-8-sig").strip()
        else:
            parsed = Config.parse_value(value)
    except UnicodeDecodeError:
        raise ClawError("the input is not UTF-8; save it as UTF-8") from None
    except ConfigError as error:
        raise ClawError(f"{error}\nIf it is meant as text, quote it twice: '\"...\"'") from None
    host = configured_host()
    warnings = host.config.set({key: with_secrets_kept(host, key, parsed)})
    _apply_and_report(host, "Set", key, warnings, as_json=as_json)


@config_command.command()
@click.argument("key")
@json_option
def unset(key: str, as_json: bool) -> None:
    """Remove a key, so that its default applies, or remove an item from a list."""
    host = configured_host()
    _apply_and_report(host, "Unset", key, host.config.unset(key), as_json=as_json)


def _apply_and_report(
    host: Host, verb: str, key: str, warnings: list[str], *, as_json: bool
) -> None:
    if warnings and host.plugins.failures:  # The new value may be what a failed plugin lacked.
        after = configured_host().config
        still = [*after.warnings, *str(after.error).splitlines()]
        warnings = [warning for warning in warnings if warning in still]
    warnings += _name_warnings(host)
    warnings += gateway.apply_config(host, key, known=warnings)
    if as_json:
        echo_json({"key": key, "path": str(host.paths.config), "warnings": warnings})
        return
    click.echo(f"{verb} {key} in {host.paths.config}")
    warn("\n".join(warnings))


@config_command.command()
@json_option
def path(as_json: bool) -> None:
    """Print where the config file is, whether or not it exists."""
    file = Paths().config
    if as_json:
        echo_json({"path": str(file), "exists": file.exists()})
    else:
        click.echo(file)


@config_command.command()
@json_option
def validate(as_json: bool) -> None:
    """Check the file against every enabled plugin. The exit status is 1 if it is invalid."""
    host = configured_host()
    error = host.config.error
    warnings = [] if error else [*host.config.warnings, *_name_warnings(host)]
    if as_json:
        errors = str(error or "").splitlines()
        echo_json({"valid": not error, "errors": errors, "warnings": warnings})
        sys.exit(1 if error else 0)
    if error:
        raise error
    warn("\n".join(warnings))
    file = host.paths.config
    click.echo(f"{file} is valid." if file.exists() else f"There is no {file}: the defaults apply.")


def _name_warnings(host: Host) -> list[str]:
    """Loading all that the plugins offer takes a while, so only a config with names pays for it."""

    async def look() -> list[str]:
        with suppress(ConfigError):
            async with loaded_host() as loaded:
                return unknown_names(loaded)
        return []

    return asyncio.run(look()) if used_names(host) else []
