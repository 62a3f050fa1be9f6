"""`claw approvals`."""

import click

from openclaw_commons.console import barred, json_option
from openclaw_terminal.console import call, echo_result, local_time
from openclaw_terminal.pending import WaitingApproval


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def approvals(context: click.Context, as_json: bool) -> None:
    """Allow or deny what an agent asks to do. With no command, list what waits."""
    context.default_map = {name: {"as_json": as_json} for name in approvals.commands}
    if not context.invoked_subcommand:
        context.invoke(list_, as_json=as_json)


@approvals.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show the calls that wait for an answer."""
    waiting = call("exec.approval.list")
    texts = (WaitingApproval.model_validate(each).describe() for each in waiting)
    echo_result(waiting, "\n\n".join(texts) or "Nothing waits for approval.", as_json)


@approvals.command()
@click.argument("id")
@click.option("--always", is_flag=True, help="Also allow this very call from now on.")
@json_option
def allow(id: str, always: bool, as_json: bool) -> None:
    """Let a waiting call run."""
    how = "always" if always else "once"
    result = call("exec.approval.resolve", id=id, decision=f"allow-{how}")
    echo_result(result, f"Allowed {id} {how}.", as_json)


@approvals.command()
@click.argument("id")
@json_option
def deny(id: str, as_json: bool) -> None:
    """Refuse a waiting call."""
    echo_result(call("exec.approval.resolve", id=id, decision="deny"), f"Denied {id}.", as_json)


@approvals.command()
@json_option
def grants(as_json: bool) -> None:
    """Show what is always allowed."""
    granted = call("exec.approval.grants")
    entries = (
        f"{each['id']}  agent {each['agentId']}, since {local_time(each['grantedAt'])}\n"
        + barred(each["command"])
        for each in granted
    )
    echo_result(granted, "\n\n".join(entries) or "Nothing is always allowed.", as_json)


@approvals.command()
@click.argument("id")
@json_option
def revoke(id: str, as_json: bool) -> None:
    """Be asked again about a call that is always allowed."""
    echo_result(call("exec.approval.revoke", id=id), f"Revoked {id}.", as_json)
