"""`claw service`."""

from __future__ import annotations

import sys
import time
from contextlib import suppress
from pathlib import Path

import click

from openclaw import ClawError, ConfigError, Paths, describe_error, lazy_imports, write_atomically
from openclaw_commons.console import echo, echo_json, echo_table, json_option
from openclaw_gateway.api import find_gateway
from openclaw_service import environment
from openclaw_service.launchd import Launchd
from openclaw_service.manager import ServiceManager
from openclaw_service.systemd import Systemd

with lazy_imports():
    from openclaw_gateway.api import serve

START_SECONDS = 60
NOT_RUNNING_EXIT = 3  # As `systemctl status` has it.

# With -P, a file in the home directory cannot pose as a module.
_CLAW = (sys.executable, "-P", "-m", "openclaw")


@click.group()
def service() -> None:
    """Keep the gateway running, under systemd or launchd."""


@service.command()
@click.option("--print", "only_print", is_flag=True, help="Show the file, and change nothing.")
def install(only_print: bool) -> None:
    """Start the gateway now, and from now on. Run it again to restart."""
    paths = Paths()
    manager = _manager(paths)
    text = manager.render((*_CLAW, "service", "run"), environment.service_env(paths))
    if any("\ud800" <= each <= "\udfff" for each in text):
        raise ClawError("PATH or a folder's name is not UTF-8, which a service's file must be")
    if only_print:
        click.echo(text, nl=False)
        return
    manager.is_installed()  # It raises if the file is not ours.
    manager.check()
    missed = environment.check_config(paths)
    if (running := find_gateway(paths)) and running.pid != manager.status().pid:
        raise ClawError(
            f"a gateway already runs on {paths.state} (pid {running.pid}); stop it first"
        )
    _failure_file(paths).unlink(missing_ok=True)
    manager.write(text)
    manager.start()
    echo(f"Installed {manager.file}")
    if missed:
        echo(
            f"The service does not get this shell's {', '.join(missed)}. Put what it needs in "
            f"{paths.state / '.env'}, as NAME=value, and run this again.",
            err=True,
        )
    echo(f"The gateway runs at {_wait_for_gateway(paths, manager)}. Its log: claw logs -f")
    if caveat := manager.caveat():
        echo(caveat, err=True)


@service.command()
@json_option
def status(as_json: bool) -> None:
    """Say whether it is installed and runs. The exit code is 3 unless it does."""
    paths = Paths()
    manager = _manager(paths)
    facts: dict[str, object] = {"state": "not installed"}
    if manager.is_installed():
        manager.check()
        current, running = manager.status(), find_gateway(paths)
        facts = {
            "state": current.state,
            "file": str(manager.file),
            "pid": current.pid,
            "url": running.url if running and running.pid == current.pid else None,
            "error": _failure(paths),
            "note": manager.caveat(),
        }
    facts = {name: value for name, value in facts.items() if value}
    if as_json:
        echo_json(facts)
    else:
        echo_table((name.capitalize(), str(value)) for name, value in facts.items())
        if facts["state"] in ("not installed", "stopped"):
            echo("To start it: claw service install")
    sys.exit(0 if facts["state"] == "running" else NOT_RUNNING_EXIT)


@service.command()
def uninstall() -> None:
    """Stop the gateway and remove the service. Your data stays."""
    manager = _manager(Paths())
    if not manager.is_installed():
        echo("No service is installed.")
        return
    manager.check()
    manager.remove()
    echo(f"Stopped the gateway, and removed {manager.file}")


@service.command(hidden=True)
def run() -> None:
    """What the service runs: `claw up`, with a note of why it failed."""
    paths = Paths()
    _failure_file(paths).unlink(missing_ok=True)
    try:
        serve()
    except Exception as error:
        # Only our own errors are known to hold no secret.
        why = describe_error(error) if isinstance(error, ClawError) else type(error).__name__
        with suppress(OSError):
            write_atomically(_failure_file(paths), why.encode(errors="replace"))
        if not isinstance(error, ConfigError):
            raise
        echo(f"Error: {error}", err=True)
        sys.exit(_manager(paths).bad_config_exit)


def _manager(paths: Paths) -> ServiceManager:
    if sys.platform == "win32":
        raise ClawError(
            "there is no service for Windows. Have Task Scheduler start the gateway at login, "
            "from a Command Prompt run as administrator:\n"
            f'  schtasks /Create /SC ONLOGON /TN claw /TR "\\"{sys.executable}\\" -m openclaw up"\n'
            "Then, in the task's settings, lift its time limit. Or use WSL, which has systemd."
        )
    return Launchd(paths) if sys.platform == "darwin" else Systemd(paths)


def _wait_for_gateway(paths: Paths, manager: ServiceManager) -> str:
    deadline = time.monotonic() + START_SECONDS
    while not (running := find_gateway(paths)):
        has_ended = manager.status().state == "stopped" or time.monotonic() > deadline
        if (failure := _failure(paths)) or has_ended:
            why = failure or "`claw up` will show why"
            raise ClawError(f"the service is installed, but the gateway did not start: {why}")
        time.sleep(0.3)
    return running.url


def _failure_file(paths: Paths) -> Path:
    return paths.data / "service-error.txt"


def _failure(paths: Paths) -> str | None:
    with suppress(FileNotFoundError):
        return _failure_file(paths).read_text(encoding="utf-8")
    return None
