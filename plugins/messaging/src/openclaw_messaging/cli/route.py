"""`claw route`."""

import asyncio
from typing import Any

import click

from openclaw import Channel, ChannelMessage, Host
from openclaw_commons.console import echo_json, json_option, loaded_host
from openclaw_messaging.accounts import ChannelAccount, configured_accounts, pick_account
from openclaw_messaging.channel_settings import DEFAULT_ACCOUNT, ChannelSettings
from openclaw_messaging.cli.common import account_option, echo_line
from openclaw_messaging.inbound.admission import admit
from openclaw_messaging.inbound.bindings import BindingResult
from openclaw_messaging.stores import read_senders

_ACTIONS = {
    "run": "answered",
    "overhear": "overheard",
    "pair": "asked to pair",
    "refuse": "refused",
}


@click.group()
def route() -> None:
    """See which agent a sender reaches."""


@route.command()
@click.argument("channel")
@click.argument("sender")
@account_option
@click.option("--group", help="The group or channel that the sender mentions the bot in.")
@click.option("--thread", help="A thread or topic in it.")
@click.option("--guild", help="Its Discord server.")
@click.option("--role", "roles", multiple=True, help="A role of the sender's; repeat for more.")
@click.option("--team", help="Its Slack workspace.")
@json_option
def explain(channel: str, sender: str, account: str | None, **given: Any) -> None:
    """Show which binding wins for a sender, why the others lose, and whether they are let in."""
    report = asyncio.run(_explain(channel, sender, account, given))
    if given["as_json"]:
        echo_json(report)
        return
    echo_line(f"Agent    {report['agentId']}, by {report['tier']}")
    echo_line(f"Session  {report['sessionKey']}")
    echo_line(f"Sender   {_ACTIONS[report['action']]}, as {report['role']}: {report['rule']}")
    for row in report["bindings"]:
        echo_line(f"bindings[{row['index']}] -> {row['agentId']}: {row['result']}")


def _account(host: Host, name: str, account_id: str | None) -> ChannelAccount:
    """Bindings can be tried out before their channel is installed or set up."""
    accounts = [each for each in configured_accounts(host) if each.channel.name == name]
    if accounts:
        return pick_account(accounts, name, account_id)
    absent = Channel(name=name, settings=ChannelSettings, transport="")
    channel = host.registry.channels.get(name, absent)
    return ChannelAccount(channel, account_id or DEFAULT_ACCOUNT, ChannelSettings())


async def _explain(
    channel: str, sender: str, account: str | None, given: dict[str, Any]
) -> dict[str, Any]:
    async with loaded_host() as host:
        found = _account(host, channel.lower(), account)
        in_room = "channel" if given["guild"] or given["team"] else "group"
        message = ChannelMessage(
            id="",
            text="",
            sender_id=found.normalise(sender),
            chat_id=found.normalise(given["group"] or sender),
            kind=in_room if given["group"] or given["guild"] else "direct",  # type: ignore[arg-type]
            thread_id=given["thread"],
            guild_id=given["guild"],
            team_id=given["team"],
            roles=given["roles"],
            is_mention=True,
        )
        paired = await read_senders(host, lambda store: store.paired_role(found, message.sender_id))
        admission = admit(host, found, message, paired)
    agent, winner = admission.agent, admission.agent.winner
    return {
        "agentId": agent.agent_id,
        "tier": winner.tier if winner else "default",
        "sessionKey": admission.session_key,
        "action": admission.action,
        "rule": admission.rule,
        "role": "guest" if admission.caller.is_guest else "owner",
        "bindings": [
            {"index": each.index, "agentId": each.binding.agent_id, "result": _why(each, winner)}
            for each in agent.results
        ],
    }


def _why(result: BindingResult, winner: BindingResult | None) -> str:
    if result.mismatch or winner is None:
        return f"no match: {result.mismatch}"
    if result is winner:
        return f"wins, by {result.tier}"
    reason = "comes first" if result.tier == winner.tier else "is more specific"
    return f"matches by {result.tier}, but bindings[{winner.index}] {reason}"
