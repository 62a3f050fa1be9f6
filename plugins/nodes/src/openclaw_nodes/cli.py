"""`claw nodes`."""

from __future__ import annotations

import asyncio
import base64
import json
from collections.abc import Callable, Coroutine
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import click

from openclaw import ClawError
from openclaw_approvals.api import APPROVAL_REQUESTED
from openclaw_commons.console import echo, echo_json, echo_table, inert, json_option
from openclaw_commons.tasks import in_background
from openclaw_commons.text import one_line
from openclaw_gateway.api import EventStream, GatewayClient, connect
from openclaw_nodes.wire import AGENT, NodeInfo


@click.group(invoke_without_command=True)
@click.pass_context
def nodes(context: click.Context) -> None:
    """See and use the gateway's nodes. With no command, list them."""
    if not context.invoked_subcommand:
        context.invoke(list_)


@nodes.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show the nodes that are online."""
    answer = _call_or_print(as_json, "node.list")
    found = list(map(NodeInfo.model_validate, answer["nodes"]))
    if found:
        rows = (
            (one_line(n.name, 40), n.node_id[:12], _kind(n), _whose(n), one_line(n.description, 60))
            for n in found
        )
        echo_table([("NAME", "ID", "KIND", "FOR", "DESCRIPTION"), *rows])
    else:
        echo("No node is online. To add one, run on the gateway's machine: claw devices invite")


@nodes.command()
@click.argument("node")
@json_option
def describe(node: str, as_json: bool) -> None:
    """Show all about the NODE with this name or id."""
    answer = _call_or_print(as_json, "node.describe", nodeId=node)
    found = NodeInfo.model_validate(answer)
    facts = {
        "Name": found.name,
        "Id": found.node_id,
        "Description": found.description,
        "Kind": _kind(found),
        "For": _whose(found),
        "Version": found.version,
        "Online since": f"{datetime.fromtimestamp(found.connected_at_ms / 1000):%Y-%m-%d %H:%M}",
        "Commands": ", ".join(found.commands),
    }
    echo_table((name, fact) for name, fact in facts.items() if fact)


@nodes.command()
@click.argument("node")
@click.argument("command")
@click.option("--params", metavar="JSON", default="{}", help='Such as \'{"bins": ["git"]}\'.')
@click.option(
    "--timeout",
    type=click.FloatRange(0.001, 86_400),
    help="In seconds: 30, or 330 for system.run, which may wait for approval.",
)
@click.option("--yes", "-y", is_flag=True, help="Approve system.run, if it needs that.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Save the picture or recording here.",
)
@json_option
def invoke(
    node: str,
    command: str,
    params: str,
    timeout: float | None,
    yes: bool,
    output: Path | None,
    as_json: bool,
) -> None:
    """Run a device COMMAND on a NODE."""
    try:
        given = json.loads(params)
    except ValueError as error:
        raise click.BadParameter(f"it is not JSON: {error}", param_hint="--params") from None
    key, timeout_ms = str(uuid4()), timeout and int(timeout * 1000)
    request = {"nodeId": node, "command": command, "params": given, "timeoutMs": timeout_ms}
    answer = _call("node.invoke", partial(_approve, key, yes), **request, idempotencyKey=key)
    payload = answer.get("payload")
    if output and not (isinstance(payload, dict) and "base64" in payload):
        echo_json(answer if as_json else payload)
        raise ClawError(f"{command} sent no file, so nothing is saved")
    if output:
        answer.pop("payloadJSON", None)
        try:
            output.write_bytes(base64.b64decode(payload.pop("base64")))
        except (OSError, ValueError, TypeError) as error:
            raise ClawError(f"cannot save {output}: {error}") from None
        payload["savedAt"] = str(output)
    echo_json(answer if as_json else payload)


@nodes.command()
@click.argument("message", nargs=-1, required=True)
@json_option
def route(message: tuple[str, ...], as_json: bool) -> None:
    """Explain where a new conversation with this MESSAGE would go. Nothing is run."""
    answer = _call_or_print(as_json, "node.route", message=" ".join(message))
    names = {n.node_id: n.name for n in map(NodeInfo.model_validate, _call("node.list")["nodes"])}

    def choice(verdict: dict[str, Any]) -> str:
        node_id = verdict.get("nodeId", "passes")
        return one_line(names.get(node_id) or node_id, 40)

    echo_table(
        (each["tier"], choice(each), f"{each['confidence']:.2f}", each["reason"])
        for each in answer["verdicts"]
    )
    if answer.get("needsConsent"):
        echo(f"It would ask you first, since {choice(answer['routing'])} is another account's.")
    elif chosen := answer.get("routing"):
        echo(f"It would run on {choice(chosen)}, by the {chosen['tier']} tier.")
    else:
        echo("It would be refused: no node is available.")


@nodes.command()
@click.argument("node")
@json_option
def allow(node: str, as_json: bool) -> None:
    """Let new conversations that match another account's NODE go there without a question."""
    answer = _call_or_print(as_json, "node.consent.grant", nodeId=node)
    echo(
        f"New conversations that match {one_line(answer['displayName'], 40)} now go there, where "
        f"{answer['userId']} can read them. To stop that: claw nodes revoke {answer['nodeId'][:12]}"
    )


@nodes.command()
@json_option
def allowed(as_json: bool) -> None:
    """Show the other accounts' nodes that new conversations go to without a question."""
    answer = _call_or_print(as_json, "node.consent.list")
    whys = {"unasked": "you have no node of your own", "consents": "you allowed it"}
    rows = [
        (one_line(each["displayName"], 40), each["nodeId"][:12], each["userId"], why)
        for kind, why in whys.items()
        for each in answer[kind]
    ]
    if rows:
        echo_table([("NAME", "ID", "OWNER", "WHY"), *rows])
    else:
        echo("No conversation is routed to another account's node without a question.")


@nodes.command()
@click.argument("node")
@json_option
def revoke(node: str, as_json: bool) -> None:
    """Be asked again before a new conversation goes to NODE."""
    _call_or_print(as_json, "node.consent.revoke", nodeId=node)
    echo("You will be asked again. Conversations that are already there stay there.")


async def _approve(key: str, yes: bool, client: GatewayClient, events: EventStream) -> None:
    """Answer the question that the `node.invoke` with this key raises, or say how to."""
    async for frame in events:
        id, request = frame.payload["id"], frame.payload["request"]
        if request.get("runId") != key:
            continue
        if yes:
            await client.call("exec.approval.resolve", {"id": id, "decision": "allow-once"})
        else:
            echo(
                f"This waits for approval, since {one_line(request['reason'], 200)}. Answer on the "
                f"node, in the web page or with `claw approvals allow {id}`, or give --yes.",
                err=True,
            )


def _kind(node: NodeInfo) -> str:
    return f"{'agent' if AGENT in node.caps else 'device'} on {one_line(node.platform, 20)}"


def _whose(node: NodeInfo) -> str:
    is_shared = node.scope == "enterprise" and node.org_id
    return f"all of {node.org_id} ({node.user_id}'s)" if is_shared else node.user_id


def _call_or_print(as_json: bool, method: str, **params: object) -> Any:
    """Return the answer. With `--json`, print it and end the command."""
    answer = _call(method, **params)
    if as_json:
        echo_json(answer)
        click.get_current_context().exit()
    return answer


def _call(
    method: str,
    on_questions: Callable[[GatewayClient, EventStream], Coroutine[Any, Any, None]] | None = None,
    /,
    **params: object,
) -> Any:
    async def run() -> Any:
        async with connect() as client:
            if on_questions is None:
                return await client.call(method, params)
            with client.events(APPROVAL_REQUESTED.name) as questions:
                async with in_background(on_questions(client, questions)):
                    return await client.call(method, params)

    try:
        return asyncio.run(run())
    except ClawError as error:  # It may quote a node.
        raise ClawError(inert(str(error))) from None
