"""`claw config`."""

from __future__ import annotations

import asyncio
import json
import sys

import click
from ruamel.yaml import YAML

from openclaw import ClawError, Config, ConfigError, Host, Paths
from openclaw_admin import names
from openclaw_admin.applying import apply_in_gateway
from openclaw_admin.console import configured_host, quiet_host, warn
from openclaw_admin.values import look_up, with_secrets_kept
from openclaw_commons.console import echo_json, json_option


@click.group()
def config() -> None:
    """Read, change and check the config.

    A key is dotted: gateway.port, agents.list[0].id, or 'a["name.with.dots"]'.
    """


@config.command()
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


@config.command("set", context_settings={"ignore_unknown_options": True})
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
    remarks = host.config.set({key: with_secrets_kept(host, key, parsed)})
    _conclude(host, "Set", key, remarks, as_json=as_json)


@config.command()
@click.argument("key")
@json_option
def unset(key: str, as_json: bool) -> None:
    """Remove a key, so that its default applies, or remove an item from a list."""
    host = configured_host()
    _conclude(host, "Unset", key, host.config.unset(key), as_json=as_json)


def _conclude(host: Host, verb: str, key: str, remarks: list[str], *, as_json: bool) -> None:
    if remarks and host.plugins.failures:  # The new value may be what a failed plugin lacked.
        after = configured_host().config
        still = [*after.warnings, *str(after.error).splitlines()]
        remarks = [remark for remark in remarks if remark in still]
    remarks += _unknown_names(host)
    remarks += apply_in_gateway(host, key, known=remarks)
    if as_json:
        echo_json({"key": key, "path": str(host.paths.config), "warnings": remarks})
        return
    click.echo(f"{verb} {key} in {host.paths.config}")
    warn("\n".join(remarks))


@config.command()
@json_option
def path(as_json: bool) -> None:
    """Print where the config file is, whether or not it exists."""
    file = Paths().config
    if as_json:
        echo_json({"path": str(file), "exists": file.exists()})
    else:
        click.echo(file)


@config.command()
@json_option
def validate(as_json: bool) -> None:
    """Check the file against every enabled plugin. The exit status is 1 if it is invalid."""
    host = configured_host()
    error = host.config.error
    warnings = [] if error else [*host.config.warnings, *_unknown_names(host)]
    if as_json:
        errors = str(error or "").splitlines()
        echo_json({"valid": not error, "errors": errors, "warnings": warnings})
        sys.exit(1 if error else 0)
    if error:
        raise error
    warn("\n".join(warnings))
    file = host.paths.config
    click.echo(f"{file} is valid." if file.exists() else f"There is no {file}: the defaults apply.")


def _unknown_names(host: Host) -> list[str]:
    """Loading all that the plugins offer takes a while, so only a config with names pays for it."""

    async def look() -> list[str]:
        loaded = quiet_host()
        try:
            await loaded.load()
            return names.unknown(loaded)
        except ConfigError:
            return []
        finally:
            await loaded.stop()

    return asyncio.run(look()) if names.uses(host) else []
