"""`claw storage`."""

import asyncio

import click

from openclaw_agent.profiles import AgentProfiles
from openclaw_agent.settings import StorageRules
from openclaw_agent.storage.usage import AgentSize, megabytes, sizes
from openclaw_commons.console import echo, echo_json, echo_table, json_option, loaded_host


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
    agents, rules = asyncio.run(_measure())
    agents = [each.replace(conversations=each.conversations[:limit]) for each in agents]
    if as_json:
        echo_json([each.to_json() for each in agents])
        return
    for agent in agents:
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


async def _measure() -> tuple[list[AgentSize], StorageRules]:
    async with loaded_host() as host:
        return await sizes(host), AgentProfiles(host).settings.session.storage
