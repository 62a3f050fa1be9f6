"""The `message` tool."""

import asyncio
from typing import Annotated, Literal
from uuid import uuid4

from pydantic import Field

from openclaw import ClawError, ToolContext, ToolError, tool
from openclaw_messaging.outbound.addressing import MAX_TEXT_CHARS, parse_address, read_upload
from openclaw_messaging.outbound.message import OutboxMessage
from openclaw_messaging.service import messaging_of
from openclaw_messaging.text.blocks import without_silence

ONLY_HERE = "In a guest's conversation, only this chat can be sent to."


@tool(group="messaging")
async def message(
    context: ToolContext,
    message: str | None = None,
    media: Annotated[str | None, Field(description="A file in the workspace")] = None,
    target: Annotated[str | None, Field(description="A chat's id; else this chat")] = None,
    channel: str | None = None,
    accountId: str | None = None,
    threadId: str | None = None,
    action: Literal["send"] | None = None,
) -> str:
    """Send a file, or a message to another chat. Your reply reaches this chat by itself."""
    run, here = context.run, context.run.reply_to
    runtime = await messaging_of(context.host).open()
    text = without_silence(message or "")
    if not (message or media):
        raise ToolError("There is nothing to send: give `message` or `media`.")
    if len(text) > MAX_TEXT_CHARS:
        raise ToolError(f"A message has {MAX_TEXT_CHARS:,} characters at most; send a file.")
    accounts = runtime.supervisor.accounts()
    prefix = (target or "").partition(":")[0]
    if not channel and prefix in context.host.registry.channels:
        channel = prefix
    if here and channel in (None, here.channel):
        channel, accountId = here.channel, accountId or here.account_id
        target = target or here.to
    if not target:
        raise ToolError("Give `target`: this conversation is not in that chat app.")
    is_same_account = here and (channel, accountId) == (here.channel, here.account_id)
    if run.caller.is_guest and not is_same_account:
        raise ToolError(ONLY_HERE)  # Early, since other errors name the owner's accounts.
    try:
        account, to = parse_address(accounts, target, channel, accountId, threadId)
        if here and to.replace(thread_id=to.thread_id or here.thread_id) == here:
            to = here
        if run.caller.is_guest and to != here:
            raise ToolError(ONLY_HERE)
        places = run.workspace, context.host.paths.state
        files = [await asyncio.to_thread(read_upload, account, *places, media)] if media else []
    except ClawError as error:
        raise ToolError(str(error)) from None
    outgoing = OutboxMessage(text=text, session_key=run.session_key, run_id=run.id)
    delivery = await runtime.outbox.send(f"tool:{uuid4()}", to, outgoing, files)
    if delivery.state == "cancelled":  # Not an error, which would be reported to the chat.
        return f"It was not sent: {delivery.error or 'there was nothing to show'}."
    if delivery.state not in ("sent", "waiting"):
        raise ToolError(f"It was not sent: {delivery.error}")
    if to == here and text:
        await runtime.replies.record_tool_text(run, text)
    return "Sent." if delivery.state == "sent" else "It waits in the outbox. Do not send it again."
