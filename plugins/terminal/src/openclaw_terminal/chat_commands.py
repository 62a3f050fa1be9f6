"""`claw agent` and `claw chat`."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any, get_args

import click

from openclaw import ClawError, Routing, RpcError, ThinkingLevel, lazy_imports, resolve_lazy
from openclaw_client.api import TOOL_EVENTS, AgentFinal, Disconnected, GatewayClient, with_gateway
from openclaw_commons.console import agent_option, echo, echo_json, json_option
from openclaw_terminal import attachments, consent
from openclaw_terminal.destination import Destination
from openclaw_terminal.turns import EXITS, ask, reporting_waits

with lazy_imports():
    from openclaw_terminal.interactive.chat import InteractiveChat

MAX_STDIN_MIB = 8
INTERRUPTED = 130

session_option = click.option(
    "--session", default="main", show_default=True, metavar="KEY", help="The conversation."
)


def _check_node_name(
    context: click.Context, option: click.Parameter, name: str | None
) -> str | None:
    if name is not None and not name.strip():  # As from an unset variable: do not run elsewhere.
        raise click.BadParameter("give a node's name or id")
    return name


node_option = click.option(
    "--node", metavar="NAME", callback=_check_node_name, help="A node's name or id, or `gateway`."
)


@click.command()
@click.option("-m", "--message", required=True, help="What to say, or - to read it from stdin.")
@agent_option
@session_option
@node_option
@click.option("--model", metavar="REF", help="A model for this message, as provider/model.")
@click.option("--thinking", type=click.Choice(get_args(ThinkingLevel)), help="How hard to think.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="End the run after this long.",
)
@click.option(
    "--file",
    "files",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Attach a file or an image. May be repeated.",
)
@json_option
def agent(
    message: str,
    agent: str | None,
    session: str,
    node: str | None,
    files: Sequence[Path],
    as_json: bool,
    **options: Any,
) -> None:
    """Send one message and print the reply."""
    if message == "-":
        message = _decoded(sys.stdin.buffer.read((MAX_STDIN_MIB << 20) + 1))
    elif any("\ud800" <= each <= "\udfff" for each in message):
        raise ClawError("the message is not in this terminal's encoding")
    contents = attachments.read(files)

    async def send(client: GatewayClient) -> None:
        destination = Destination(client, node, partial(echo, err=True))
        try:
            key = await _full_key(client, session, agent)
            await _warn_of_foreign_nodes(client, key, destination)
            options["attachments"] = await attachments.attach(client, contents)
            async with reporting_waits(client, key):
                reply = await ask(client, key, destination, message, **options)
        except RpcError as error:
            choices = consent.ConsentChoices.of(error)
            if as_json:
                failure = {"status": "error", "summary": str(error), **(error.payload or {})}
                echo_json(failure | ({"details": error.details} if choices else {}))
            if choices:
                raise ClawError(choices.for_scripts("--node")) from None
            raise
        _print_reply(*reply, as_json=as_json)

    _until_interrupted(send)


@click.command()
@agent_option
@session_option
@node_option
def chat(agent: str | None, session: str, node: str | None) -> None:
    """Chat with an agent. From a pipe, each line is a message."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        _until_interrupted(lambda client: _chat_by_line(client, session, agent, node))
        return

    resolve_lazy(InteractiveChat)  # Slow, so before there is a connection to keep alive.

    async def run_chat(client: GatewayClient) -> None:
        await InteractiveChat(client, await _full_key(client, session, agent), node).run()

    _until_interrupted(run_chat, TOOL_EVENTS)


async def _chat_by_line(
    client: GatewayClient, session: str, agent: str | None, node: str | None
) -> None:
    key, failures = await _full_key(client, session, agent), 0
    destination = Destination(client, node, partial(echo, err=True))
    await _warn_of_foreign_nodes(client, key, destination)
    async with reporting_waits(client, key):
        while (raw := await _next_line()) and (line := _decoded(raw)).strip() not in EXITS:
            try:
                if destination.apply_command(line):
                    await destination.explain_command(line)
                elif line.strip():
                    _print_reply(*await ask(client, key, destination, line))
            except Disconnected:
                raise
            except ClawError as error:
                failures += 1
                choices = consent.ConsentChoices.of(error)
                echo(f"Error: {choices.for_scripts('/node') if choices else error}", err=True)
    if failures:
        raise ClawError(f"{failures} of the messages got no reply")


async def _warn_of_foreign_nodes(client: GatewayClient, key: str, destination: Destination) -> None:
    if not destination.node and (warning := await consent.foreign_node_warning(client, key)):
        echo(warning, err=True)


async def _next_line() -> bytes:
    """Read a line, unbuffered and in a daemon thread, so that a blocked read lets us exit."""
    line: Future[bytes] = Future()

    def read() -> None:
        if line.set_running_or_notify_cancel():
            try:
                with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stdin:
                    line.set_result(stdin.readline((MAX_STDIN_MIB << 20) + 1))
            except OSError as error:
                line.set_exception(ClawError(f"stdin cannot be read: {error.strerror}"))

    Thread(target=read, daemon=True).start()
    return await asyncio.wrap_future(line)


def _print_reply(final: AgentFinal, routing: Routing | None, *, as_json: bool = False) -> None:
    if as_json:
        echo_json(final.to_json() | ({"routing": routing.to_json()} if routing else {}))
    elif final.text:
        echo(final.text)
    if final.result.meta.aborted:
        raise RpcError("the run was stopped before it finished")


def _until_interrupted(work: Callable[[GatewayClient], Awaitable[None]], *caps: str) -> None:
    try:
        with_gateway(work, caps=caps, reconnect=True)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


async def _full_key(client: GatewayClient, session: str, agent: str | None) -> str:
    if "agent" not in client.hello.features.methods:
        raise ClawError("this gateway runs no agent; `claw plugins list` shows why")
    # Not from its history if it exists, since that is on its node, which may be offline.
    described = await client.call("sessions.describe", {"key": session, "agentId": agent})
    if row := described.get("session"):
        return str(row["key"])
    params = {"sessionKey": session, "agentId": agent, "limit": 1}
    return str((await client.call("chat.history", params))["sessionKey"])


def _decoded(data: bytes) -> str:
    if len(data) > MAX_STDIN_MIB << 20:
        raise ClawError(f"the message is over {MAX_STDIN_MIB} MiB; attach it with --file")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").strip("\n")
    except UnicodeDecodeError:
        raise ClawError("stdin is not UTF-8 text; convert it, or attach it with --file") from None
