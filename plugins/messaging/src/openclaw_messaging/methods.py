"""The gateway methods, and the route for webhooks."""

from __future__ import annotations

import asyncio
import logging
from contextlib import suppress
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
    describe_error,
)
from openclaw_commons.roster import Roster
from openclaw_messaging import protocol
from openclaw_messaging.accounts import find_channel
from openclaw_messaging.api import read_limited
from openclaw_messaging.connection import Connection
from openclaw_messaging.hub import Hub
from openclaw_messaging.inbound.pairing import Pairing
from openclaw_messaging.outbound.addressing import MAX_FILES, MAX_TEXT_CHARS, read_upload, resolve
from openclaw_messaging.outbound.letters import Letter, without_silence
from openclaw_messaging.outbound.outbox import undelivered
from openclaw_messaging.service import Gate, gate_of

log = logging.getLogger(__name__)

MAX_WEBHOOK_BYTES = 2**20
WEBHOOK_READ_SECONDS = 30
LOGIN_POLL_SECONDS = 2
START_SECONDS = 20
WELCOME = "You are paired. Please send your message again."


async def send(call: MethodCall, params: protocol.SendParams) -> protocol.Sent:
    hub, text = await _hub(call), params.text or params.message or ""
    named = [*filter(None, [params.media_url]), *params.media_urls]
    if not (text.strip() or named):
        raise RpcError("there is nothing to send: give text, or mediaUrl")
    if len(text) > MAX_TEXT_CHARS or len(named) > MAX_FILES:
        raise RpcError(f"a message has {MAX_TEXT_CHARS:,} characters and {MAX_FILES} files at most")
    accounts = hub.supervisor.accounts()
    account, to = resolve(accounts, params.to, params.channel, params.account_id, params.thread_id)
    files = []
    if named:
        roster = call.host.config.get(Roster)
        home = await asyncio.to_thread(roster.home, call.host.paths, params.agent_id)
        places = home.workspace, call.host.paths.state
        files = [await asyncio.to_thread(read_upload, account, *places, each) for each in named]
    letter = Letter(
        text=without_silence(text), reply_to_id=params.reply_to_id, session_key=params.session_key
    )
    delivery = await hub.outbox.send(f"send:{params.idempotency_key}", to, letter, files)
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
    for each in await _gate(call).status():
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
    hub = await _hub(call)
    if params.wait:
        with suppress(TimeoutError):
            async with call.host.clock.timeout(LOGIN_POLL_SECONDS):
                await hub.supervisor.changed()
    else:
        connection, transport = await _running(hub, params)
        if connection.state != "connected":
            await transport.login(params.phone)
    found = hub.supervisor.find(params.channel, params.account_id)
    return protocol.Login(state=found.state, detail=found.detail, qr=found.qr, code=found.code)


async def logout(call: MethodCall, params: protocol.AccountParams) -> dict[str, Any]:
    hub = await _hub(call)
    connection, transport = await _running(hub, params)

    async def unlink() -> None:
        await transport.logout()
        await hub.supervisor.restart(connection)

    await asyncio.shield(unlink())
    return {"channel": params.channel, "accountId": connection.account_id, "loggedOut": True}


async def restart(call: MethodCall, params: protocol.AccountParams) -> dict[str, Any]:
    supervisor = (await _hub(call)).supervisor
    await asyncio.shield(supervisor.restart(supervisor.find(params.channel, params.account_id)))
    return {}


async def pairings(call: MethodCall, params: protocol.PairingParams) -> dict[str, Any]:
    found = await (await _hub(call)).pairings.all(params.channel)
    return {"pairings": [each.to_json() for each in found]}


async def approve(call: MethodCall, params: protocol.ApproveParams) -> Pairing:
    hub = await _hub(call)
    paired = await hub.pairings.approve(params.code, params.channel, as_owner=params.owner)
    to = Address(channel=paired.channel, account_id=paired.account_id, to=paired.chat_id)
    await hub.outbox.put(f"paired:{params.code.upper()}:{paired.at}", to, Letter(text=WELCOME))
    return paired


async def revoke(call: MethodCall, params: protocol.RevokeParams) -> dict[str, Any]:
    hub, channel = await _hub(call), find_channel(call.host, params.channel)
    sender = channel.normalise(params.sender_id)
    return {"removed": await hub.pairings.revoke(channel.name, sender, params.account_id)}


async def list_undelivered(call: MethodCall, params: protocol.UndeliveredParams) -> dict[str, Any]:
    found = await undelivered((await _hub(call)).database, params.limit)
    return {"messages": [each.to_json() for each in found]}


async def retry(call: MethodCall, params: protocol.RetryParams) -> dict[str, Any]:
    if not await (await _hub(call)).outbox.retry(params.id):
        raise RpcError(f"no undelivered message has the id {params.id}")
    return {}


async def webhook(host: Host, request: web.Request) -> web.Response:
    hub = gate_of(host).hub if host.services.get(MESSAGING) else None
    key = (request.match_info["channel"], request.match_info["account"])
    if not (hub and (connection := hub.supervisor.connections.get(key))):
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
        cause = host.secrets.redact(describe_error(error))
        log.error("%s: a webhook was not taken: %s", connection.account.name, cause)
        return web.Response(status=503)


async def _hub(call: MethodCall) -> Hub:
    return await _gate(call).open()


def _gate(call: MethodCall) -> Gate:
    if call.caller.is_guest:
        raise RpcError("only the gateway's owner can use its channels")
    return gate_of(call.host)


async def _running(hub: Hub, params: protocol.AccountParams) -> tuple[Connection, Transport]:
    """Return an account whose transport has got far enough to say whether it is linked."""
    await hub.host.refresh_config()
    supervisor = hub.supervisor
    if (found := supervisor.find(params.channel, params.account_id)).state in ("failed", "down"):
        await asyncio.shield(supervisor.restart(found))
    with suppress(TimeoutError):
        async with hub.host.clock.timeout(START_SECONDS):
            while (found := supervisor.find(params.channel, params.account_id)).state == "starting":
                await supervisor.changed()
    if found.transport is None:
        raise RpcError(f"{found.account.name} is {found.state}: {found.detail}".removesuffix(": "))
    return found, found.transport
