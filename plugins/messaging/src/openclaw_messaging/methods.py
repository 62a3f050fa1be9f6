"""The gateway methods, and the route for webhooks."""

import asyncio
import logging
from typing import Any

from aiohttp import web

from openclaw import (
    MESSAGING,
    Address,
    ChannelStatus,
    ClawError,
    Host,
    MethodCall,
    RpcError,
    Transport,
)
from openclaw_commons.roster import Roster
from openclaw_messaging import protocol
from openclaw_messaging.accounts import find_channel
from openclaw_messaging.channel_helpers import read_limited
from openclaw_messaging.connection import AccountConnection, safe_error
from openclaw_messaging.outbound.addressing import (
    MAX_FILES,
    MAX_TEXT_CHARS,
    parse_address,
    read_upload,
)
from openclaw_messaging.outbound.message import OutboxMessage
from openclaw_messaging.service import MessagingService, messaging_of
from openclaw_messaging.stores.senders import Pairing
from openclaw_messaging.text.blocks import without_silence

log = logging.getLogger(__name__)

MAX_WEBHOOK_BYTES = 2**20
WEBHOOK_READ_SECONDS = 30
LOGIN_POLL_SECONDS = 2
START_SECONDS = 20
WELCOME = "You are paired. Please send your message again."


async def send(call: MethodCall, params: protocol.SendParams) -> protocol.Sent:
    runtime, text = await _service(call).open(), params.text or params.message or ""
    named = [*filter(None, [params.media_url]), *params.media_urls]
    if not (text.strip() or named):
        raise RpcError("there is nothing to send: give text, or mediaUrl")
    if len(text) > MAX_TEXT_CHARS or len(named) > MAX_FILES:
        raise RpcError(f"a message has {MAX_TEXT_CHARS:,} characters and {MAX_FILES} files at most")
    accounts = runtime.supervisor.accounts()
    account, to = parse_address(
        accounts, params.to, params.channel, params.account_id, params.thread_id
    )
    files = []
    if named:
        roster = call.host.config.get(Roster)
        home = await asyncio.to_thread(roster.home, call.host.paths, params.agent_id)
        places = home.workspace, call.host.paths.state
        files = [await asyncio.to_thread(read_upload, account, *places, each) for each in named]
    message = OutboxMessage(
        text=without_silence(text), reply_to_id=params.reply_to_id, session_key=params.session_key
    )
    delivery = await runtime.outbox.send(f"send:{params.idempotency_key}", to, message, files)
    if delivery.state not in ("sent", "waiting"):
        raise RpcError(
            f"the message was not sent: {delivery.error or 'it holds only a word for silence'}",
            code="INVALID_REQUEST" if delivery.state == "cancelled" else "UNAVAILABLE",
            details={"state": delivery.state},
        )
    return protocol.Sent(
        run_id=params.idempotency_key,
        channel=delivery.to.channel,
        chat_id=delivery.to.to,
        status=delivery.state,
        message_id=delivery.message_id,
    )


async def status(call: MethodCall, params: protocol.StatusParams) -> protocol.ChannelsStatus:
    by_channel: dict[str, list[ChannelStatus]] = {}
    for each in await _service(call).status():
        by_channel.setdefault(each.channel, []).append(each)
    usual = {
        name: next((each for each in accounts if each.account_id == "default"), accounts[0])
        for name, accounts in by_channel.items()
    }
    return protocol.ChannelsStatus(
        ts=call.host.clock.now_ms(),
        channel_order=list(by_channel),
        channel_labels={name: name.title() for name in by_channel},
        channel_meta=[{"id": n, "label": n.title(), "detailLabel": n.title()} for n in by_channel],
        channels=usual,
        channel_accounts=by_channel,
        channel_default_account_id={name: each.account_id for name, each in usual.items()},
    )


async def login(call: MethodCall, params: protocol.LoginParams) -> protocol.Login:
    supervisor = (await _service(call).open()).supervisor
    if params.wait:
        await supervisor.wait_for_change(LOGIN_POLL_SECONDS)
    else:
        connection, transport = await _started(call, params)
        if connection.state != "connected":
            await transport.login(params.phone)
    found = supervisor.find(params.channel, params.account_id)
    return protocol.Login(state=found.state, detail=found.detail, qr=found.qr, code=found.code)


async def logout(call: MethodCall, params: protocol.AccountParams) -> dict[str, Any]:
    supervisor = (await _service(call).open()).supervisor
    connection, transport = await _started(call, params)

    async def unlink() -> None:
        await transport.logout()
        await supervisor.apply_config(restart=connection.account.key)

    await asyncio.shield(unlink())
    return {"channel": params.channel, "accountId": connection.account_id, "loggedOut": True}


async def restart(call: MethodCall, params: protocol.AccountParams) -> dict[str, Any]:
    supervisor = (await _service(call).open()).supervisor
    account = supervisor.find(params.channel, params.account_id).account
    await asyncio.shield(supervisor.apply_config(restart=account.key))
    return {}


async def list_pairings(call: MethodCall, params: protocol.PairingParams) -> dict[str, Any]:
    found = await (await _service(call).open()).stores.senders.pairings(params.channel)
    return {"pairings": [each.to_json() for each in found]}


async def approve(call: MethodCall, params: protocol.ApproveParams) -> Pairing:
    runtime, code = await _service(call).open(), params.code.strip().upper()
    pairings = await runtime.stores.senders.pairings(params.channel)
    if not (found := next((each for each in pairings if each.code == code), None)):
        raise ClawError(
            f"no request has the code {params.code!r}. A code lasts an hour; "
            "`claw pairing list` shows those that wait"
        )
    if not await runtime.stores.senders.approve(code, as_owner=params.owner):
        raise ClawError("that request has just been answered")
    paired = found.replace(code=None, is_owner=params.owner, at=call.host.clock.now_ms())
    to = Address(channel=paired.channel, account_id=paired.account_id, to=paired.chat_id)
    await runtime.outbox.put(f"paired:{code}:{paired.at}", to, OutboxMessage(text=WELCOME))
    return paired


async def revoke(call: MethodCall, params: protocol.RevokeParams) -> dict[str, Any]:
    store = (await _service(call).open()).stores.senders
    channel = find_channel(call.host, params.channel)
    sender = channel.normalise(params.sender_id)
    if not (removed := await store.revoke(channel.name, sender, params.account_id)):
        raise ClawError(
            f"{sender!r} is not paired on {channel.name}. "
            "A sender who is in allowFrom is removed in the config"
        )
    return {"removed": removed}


async def list_undelivered(call: MethodCall, params: protocol.UndeliveredParams) -> dict[str, Any]:
    found = await (await _service(call).open()).stores.outbox.undelivered(params.limit)
    return {"messages": [each.to_json() for each in found]}


async def retry(call: MethodCall, params: protocol.RetryParams) -> dict[str, Any]:
    runtime = await _service(call).open()
    if not await runtime.stores.outbox.requeue(params.id):
        raise RpcError(f"no undelivered message has the id {params.id}")
    await runtime.outbox.resume()
    return {}


async def webhook(host: Host, request: web.Request) -> web.Response:
    runtime = messaging_of(host).runtime if host.services.get(MESSAGING) else None
    key = (request.match_info["channel"], request.match_info["account"])
    if not (runtime and (connection := runtime.supervisor.connections.get(key))):
        return web.Response(status=404)
    try:
        async with host.clock.timeout(WEBHOOK_READ_SECONDS):
            body = await read_limited(request.content.iter_any(), MAX_WEBHOOK_BYTES)
    except (ClawError, TimeoutError) as error:
        return web.Response(status=408 if isinstance(error, TimeoutError) else 413)
    if connection.transport is None:
        return web.Response(status=503)
    try:
        return web.Response(status=await connection.transport.webhook(request.headers, body))
    except Exception as error:
        cause = safe_error(host, error)
        log.error("%s: a webhook was not taken: %s", connection.account.name, cause)
        return web.Response(status=503)


def _service(call: MethodCall) -> MessagingService:
    if call.caller.is_guest:
        raise RpcError("only the gateway's owner can use its channels")
    return messaging_of(call.host)


async def _started(
    call: MethodCall, params: protocol.AccountParams
) -> tuple[AccountConnection, Transport]:
    """Return an account whose transport has got far enough to say whether it is linked."""
    supervisor, clock = (await _service(call).open()).supervisor, call.host.clock
    await call.host.refresh_config()
    if supervisor.find(params.channel, params.account_id).state in ("failed", "down"):
        await restart(call, params)
    deadline = clock.monotonic() + START_SECONDS
    while (found := supervisor.find(params.channel, params.account_id)).state == "starting":
        if (left := deadline - clock.monotonic()) <= 0:
            break
        await supervisor.wait_for_change(left)
    if found.transport is None:
        raise RpcError(f"{found.account.name} is {found.state}: {found.detail}".removesuffix(": "))
    return found, found.transport
