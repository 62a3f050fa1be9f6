"""The device commands that every node has, where its machine allows."""

from openclaw_node_host.command import NodeCommand, command
from openclaw_node_host.commands import location, notify, screen, system
from openclaw_node_host.commands.camera import Cameras


def built_in() -> list[NodeCommand]:
    cameras = Cameras()
    return [
        command("system.run", system.RunParams, system.run),
        command("system.run.prepare", system.RunParams, system.prepare),
        command("system.which", system.WhichParams, system.which),
        command("system.notify", notify.NotifyParams, notify.notify, notify.is_available),
        command("screen.record", screen.RecordParams, screen.record, screen.is_available),
        command("location.get", location.GetParams, location.get, location.is_available),
        *cameras.commands(),
    ]
