"""The `claw` shell. Plugins supply every command."""

import errno
import gc
import os
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import click

from openclaw.discovery import discover
from openclaw.errors import ClawError, describe_error, did_you_mean
from openclaw.lazy import lazy_imports, resolve_lazy
from openclaw.paths import Paths
from openclaw.plugin import Command
from openclaw.plugins import Plugins
from openclaw.registry import NamedRegistry

with lazy_imports():
    from openclaw.certificates import use_system_certificates
    from openclaw.config.store import Config
    from openclaw.loading import load_for_commands

FIRST_COLLECTION = 100_000

_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)


class Shell(click.Group):
    """The root command, whose subcommands come from `register_commands`."""

    @cached_property
    def plugins(self) -> Plugins:
        paths, plugins = Paths(), Plugins()
        plugins.add(discover(paths.plugins))
        if _mentions_plugins(paths.config) or _mentions_plugins(paths.last_good):
            load_for_commands(plugins, Config(paths))
        else:  # Most configs switch nothing off, and are spared YAML and pydantic.
            plugins.switch({})
        return plugins

    @cached_property
    def offered(self) -> NamedRegistry[Command]:
        return self.plugins.commands()

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self.offered)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.offered:
            if ctx.resilient_parsing:
                return None
            lines = [f"No such command {cmd_name!r}.{did_you_mean(cmd_name, self.offered)}"]
            absent = self.plugins.switched_off | self.plugins.failures
            lines += (f"Plugin {plugin} is disabled: {why}" for plugin, why in absent.items())
            ctx.fail("\n".join(lines))
        try:
            return resolve_lazy(self.offered[cmd_name].target)
        except Exception as error:
            owner = self.offered.owners[cmd_name]
            raise ClawError(
                f"plugin {owner} cannot load its {cmd_name} command: {describe_error(error)}"
            ) from error

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        # From the declarations, so that no command is imported for the sake of its help.
        # A name of two words is a subcommand, which its group picks up and lists.
        names = (name for name in self.list_commands(ctx) if " " not in name)
        if rows := [(name, self.offered[name].help) for name in names]:
            with formatter.section("Commands"):
                formatter.write_dl(rows)


def _mentions_plugins(file: Path) -> bool:
    with suppress(OSError):
        return b"plugins" in file.read_bytes()
    return False


def main() -> None:
    # What a command imports lives to the end, so collections would find next to nothing.
    gc.freeze()
    gc.set_threshold(FIRST_COLLECTION)
    if set(sys.argv[1:]) - {"-h", "--help", "--version"}:  # These are spared importing `ssl`.
        use_system_certificates()
    shell = Shell(
        "claw",
        help="A personal AI gateway. Start it with `claw up`.",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    click.version_option(package_name="openclaw-core", prog_name="claw")(shell)
    try:
        shell(prog_name="claw")
    except Exception as error:
        if not (message := _user_message(error)):
            raise
        with suppress(OSError):  # The output may go to a full disk too.
            click.ClickException(message).show()
        try:
            sys.stdout.flush()
        except OSError:  # Or Python would try again as it exits, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)


def _user_message(error: BaseException) -> str | None:
    """Return a message for what the user can fix. Anything else is a bug, and gets a traceback."""
    if isinstance(error, BaseExceptionGroup):
        return next(filter(None, map(_user_message, error.exceptions)), None)
    if isinstance(error, ClawError):
        return str(error) or type(error).__name__
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, OSError) and error.errno in _DISK_FAULTS:
        return f"a file cannot be written: {error.strerror}"
    if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return f"a database cannot be written: {error}"
    return None
