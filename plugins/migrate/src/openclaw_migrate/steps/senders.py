"""People who were let in by a pairing code."""

from functools import partial

from openclaw import ChannelMessage, ClawError
from openclaw_commons.roster import Roster
from openclaw_messaging.api import add_sender, conversation_of
from openclaw_migrate.config.section import value_at
from openclaw_migrate.steps.context import ImportContext

KIND = "sender"


async def run(context: ImportContext) -> None:
    with context.report.skip_on_error(KIND, "approved senders"):
        for channel, account, sender in context.directory.approved_senders():
            name = f"{channel}:{sender}" + f" on {account}" * (account != "default")
            await context.add_once(KIND, name, partial(_add, context, channel, account, sender))


async def _add(context: ImportContext, channel: str, account: str, sender: str) -> str | None:
    section = value_at(context.config, "channels", channel)
    policy = value_at(section, "accounts", account, "dmPolicy") or value_at(section, "dmPolicy")
    if policy in ("allowlist", "open", "disabled") or sender.strip() in ("", "*"):
        raise ClawError("upstream did not count this approval, and we would")
    if not await add_sender(context.host, channel, account, sender, dry_run=context.dry_run):
        return None
    agent = context.host.config.get(Roster).home(context.host.paths).id
    message = ChannelMessage(id="", text="", chat_id=sender, sender_id=sender)
    _, caller = await conversation_of(context.host, agent, channel, account, message)
    if caller.is_owner:
        return "an owner"
    return (
        "a guest, who has neither your memory nor your main conversation. "
        f"If this is you, first put {caller.user_id} in commands.ownerAllowFrom"
    )
