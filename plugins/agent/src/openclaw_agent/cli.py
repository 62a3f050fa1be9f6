"""`claw agents` and `claw storage`."""

import asyncio
from pathlib import Path

import click

from openclaw import ClawError, Host
from openclaw_agent.context import workspace as workspaces
from openclaw_agent.profiles import AgentProfiles
from openclaw_agent.settings import StorageRules
from openclaw_agent.storage.usage import AgentSize, megabytes, sizes
from openclaw_commons.console import echo, echo_json, echo_table, json_option, loaded_host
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
    workspace = workspace and _absolute(workspace)
    given = {"id": id, "name": name, "workspace": workspace, "model": model}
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


@click.command("storage")
@click.option(
    "--limit",
    type=click.IntRange(0),
    default=10,
    show_default=True,
    help="How many of each agent's largest conversations to list.",
)
@json_option
def show_storage(limit: int, as_json: bool) -> None:
    """Show what transcripts and attachments take of the disk."""
    host = asyncio.run(_loaded_host())
    rules, measured = AgentProfiles(host).settings.session.storage, asyncio.run(sizes(host))
    shown = [each.replace(conversations=each.conversations[:limit]) for each in measured]
    if as_json:
        echo_json([each.to_json() for each in shown])
        return
    for agent in shown:
        echo(f"Agent {agent.agent_id}")
        echo_table(_totals(agent, rules), indent="  ")
        rows = [(c.key, megabytes(c.transcripts), megabytes(c.files)) for c in agent.conversations]
        if rows:
            echo("")
            echo_table([("CONVERSATION", "TRANSCRIPTS", "FILES"), *rows], indent="  ")
        echo("")
    echo("`claw sessions delete KEY` frees a conversation's. The limits are in session.storage.")


def _totals(agent: AgentSize, rules: StorageRules) -> list[tuple[str, str, str]]:
    old = "are deleted" if rules.delete_old_transcripts else "lose their pictures"
    past = f"those from before a reset {old} past {rules.old_transcripts_mb:,g} MiB"
    files = f"the oldest are deleted past {rules.attachments_mb:,g} MiB"
    guests = f"their oldest attachments are deleted past {rules.guest_attachments_mb:,g} MiB"
    return [
        ("transcripts", megabytes(agent.transcripts), past),
        ("attachments", megabytes(agent.attachments), files),
        ("guests' files", megabytes(agent.guest_files), guests),
    ]
