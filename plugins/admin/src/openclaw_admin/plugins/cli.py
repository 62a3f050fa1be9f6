"""The `claw plugins` group, with its commands in the order in which `--help` lists them."""

import click

from openclaw_admin.plugins import authoring, installing, showing, switching


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


plugins_command = _Group(
    "plugins",
    help="List, install and write plugins. A plugin is trusted code: nothing confines it.",
    commands=[
        showing.list_plugins,
        showing.info,
        showing.hooks,
        switching.enable,
        switching.disable,
        installing.install,
        installing.uninstall,
        authoring.new,
        authoring.test,
    ],
)
