"""`commands.list`, from which a chat completes the slash commands of the gateway's plugins."""

from openclaw import MethodCall, Value


class CommandListParams(Value):
    pass


class CommandRow(Value):
    name: str
    description: str


class CommandList(Value):
    commands: tuple[CommandRow, ...]


async def list_commands(call: MethodCall, params: CommandListParams) -> CommandList:
    offered = call.host.registry.slash_commands.values()
    rows = (CommandRow(name=each.name, description=each.help) for each in offered)
    return CommandList(commands=tuple(rows))
