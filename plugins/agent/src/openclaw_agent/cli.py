"""`claw agents`."""

import asyncio
from pathlib import Path

import click

from openclaw import ClawError, Host
from openclaw_agent.context import workspace as workspaces
from openclaw_agent.profiles import AgentProfiles
from openclaw_commons.console import echo, echo_json, json_option, loaded_host
from openclaw_commons.roster import MAIN, Roster, agent_id


@click.group()
def agents() -> None:
    """List and add agents. Each has its own workspace, credentials and sessions."""


@agents.command("list")
@json_option
def list_agents(as_json: bool) -> None:
    """Show each agent, its model and its folders."""
    rows = [
        {
            "id": profile.home.id,
            "name": profile.home.name,
            "isDefault": profile.home.is_default,
            "model": profile.model.primary,
            "workspace": str(profile.home.workspace),
            "agentDir": str(profile.home.agent_dir),
        }
        for profile in AgentProfiles(asyncio.run(_loaded_host())).all().values()
    ]
    if as_json:
        echo_json(rows)
        return
    for row in rows:
        name = f" ({row['name']})" if row["name"] else ""
        echo(f"{row['id']}{name}{', the default' if row['isDefault'] else ''}")
        echo(f"  model      {row['model'] or 'the first one found'}")
        echo(f"  workspace  {row['workspace']}")


@agents.command()
@click.argument("id")
@click.option("--name", help="A name to show.")
@click.option("--workspace", help="Its folder.")
@click.option("--model", help="Its model, as provider/model.")
def add(id: str, name: str | None, workspace: str | None, model: str | None) -> None:
    """Add an agent. A running gateway takes it up at once."""
    try:
        id = agent_id(id)
    except ValueError as error:
        raise ClawError(str(error)) from None
    host = asyncio.run(_loaded_host())
    roster = host.config.get(Roster)
    if id in roster.homes(host.paths):
        raise ClawError(f"there is already an agent {id!r}")
    given = {
        "id": id,
        "name": name,
        "workspace": workspace and _absolute(workspace),
        "model": model,
    }
    # The first agent in the list is the default, so the one in use so far must be written out.
    entries = [] if roster.list else [{"id": MAIN}]
    entries.append({key: value for key, value in given.items() if value})
    host.config.set({f"agents.list[{n}]": e for n, e in enumerate(entries, len(roster.list))})
    profile = AgentProfiles(host).get(id)
    try:
        workspaces.prepare(profile)
    except OSError as error:
        raise ClawError(
            f"agent {id} was added, but its workspace cannot be made: {error}"
        ) from None
    echo(f"Added agent {id}, with its workspace in {profile.home.workspace}.")
    echo(f"Talk to it with `claw chat --agent {id}`.")


def _absolute(folder: str) -> str:
    """A path typed at the shell starts at the shell's folder, not the state directory."""
    return folder if folder.startswith("~") else str(Path(folder).absolute())


async def _loaded_host() -> Host:
    async with loaded_host() as host:
        return host
