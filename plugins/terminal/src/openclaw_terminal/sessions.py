"""`claw sessions`."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

import click

from openclaw import ClawError, RpcError
from openclaw_client.api import ChatHistory, GatewayClient, SessionList, SessionRow, with_gateway
from openclaw_commons.console import agent_option, echo, echo_json, echo_table, json_option
from openclaw_terminal import destination, history
from openclaw_terminal.console import call, echo_result, inert_line, local_time


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def sessions(context: click.Context, as_json: bool) -> None:
    """List, read, reset and delete conversations. With no command, list them."""
    context.default_map = {name: {"as_json": as_json} for name in sessions.commands}
    if not context.invoked_subcommand:
        context.invoke(list_, as_json=as_json)


@sessions.command("list")
@click.option("--agent", metavar="ID", help="Only this agent's.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=50, show_default=True)
@json_option
def list_(agent: str | None, limit: int, as_json: bool) -> None:
    """List conversations, the latest first."""

    async def read(client: GatewayClient) -> tuple[SessionList, dict[str, str]]:
        found, nodes = await client.sessions(agent_id=agent, limit=limit), []
        if not as_json and any(row.target_node_id for row in found.sessions):
            with suppress(RpcError):  # Ids will do.
                nodes = await destination.online_nodes(client)
        return found, {node["nodeId"]: destination.name_of(node) for node in nodes}

    found, names = with_gateway(read, reconnect=True)
    if as_json:
        echo_json(found.to_json())
        return
    if not found.sessions:
        echo("There are no sessions yet. Start one with `claw chat`.")
        return
    rows = [
        (
            inert_line(row.key, 512),
            _origin(row, names),
            "running" if row.has_active_run else local_time(row.updated_at),
            f"{row.total_tokens:,}",
            inert_line(row.label or row.derived_title or "", 40),
        )
        for row in found.sessions
    ]
    echo_table([("Session", "Origin", "Last used", "Tokens", "About"), *rows])
    if found.has_more:
        echo(f"{found.total_count - found.count:,} more; raise --limit to see them.")


@sessions.command("history")
@click.argument("session", default="main")
@agent_option
@click.option("--limit", type=click.IntRange(1, 1000), default=200, show_default=True)
@json_option
def history_(session: str, agent: str | None, limit: int, as_json: bool) -> None:
    """Print a conversation's latest messages."""

    async def read(client: GatewayClient) -> ChatHistory:
        return await client.chat_history(await _existing(client, session, agent), limit)

    found = with_gateway(read, reconnect=True)
    if as_json:
        echo_json(found.to_json())
    else:
        echo("\n\n".join(map(_entry, found.messages)) or f"{found.session_key} has no messages.")


@sessions.command()
@click.argument("session")
@agent_option
@json_option
def reset(session: str, agent: str | None, as_json: bool) -> None:
    """Start a conversation afresh. Its old transcript stays on disk."""

    async def reset_session(client: GatewayClient) -> dict[str, object]:
        key = await _existing(client, session, agent)
        return dict(await client.call("sessions.reset", {"key": key}))

    result = with_gateway(reset_session, reconnect=True)
    echo_result(result, f"Reset {result['key']}.", as_json)


@sessions.command()
@click.argument("session")
@agent_option
@json_option
def delete(session: str, agent: str | None, as_json: bool) -> None:
    """Delete a conversation and its transcript."""
    result = call("sessions.delete", key=session, agentId=agent)
    if not result["deleted"]:
        raise ClawError(f"there is no session {result['key']!r}; `claw sessions` lists them")
    echo_result(result, f"Deleted {result['key']}.", as_json)


def _origin(row: SessionRow, node_names: Mapping[str, str]) -> str:
    if row.origin_kind == "sent":
        node_id = row.target_node_id or ""
        return f"→ sent to {node_names.get(node_id, node_id[:12])}"
    if row.origin_kind == "channel":
        return f"# {inert_line(row.source_channel, 20)}"
    return "← received" if row.origin_kind == "received" else "• local"


async def _existing(client: GatewayClient, session: str, agent: str | None) -> str:
    return str((await client.call("sessions.resolve", {"key": session, "agentId": agent}))["key"])


def _entry(message: history.Message) -> str:
    text, who = history.text_of(message), message["role"]
    if who == "toolResult":
        text = inert_line(text, 200)
        who = inert_line(message["toolName"], 64) + (" failed" if message["isError"] else "")
    lines = [*text.splitlines(), *(f"• {line}" for line in history.calls_of(message))]
    if error := message.get("errorMessage"):
        lines.append(f"Error: {inert_line(error, 400)}")
    return "\n  ".join([f"{who}, {local_time(message['timestamp'])}", *lines])
