"""Events about sessions, for the connections that ask for them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from openclaw import (
    Caller,
    ClawError,
    Host,
    MethodCall,
    NoParams,
    Run,
    RunEnded,
    RunEvent,
    RunStarted,
)
from openclaw_gateway.methods.history import for_clients
from openclaw_gateway.protocol.sessions import (
    Change,
    SessionMessage,
    SessionRef,
    SessionsChanged,
    Subscription,
)
from openclaw_gateway.scopes import READ
from openclaw_gateway.service import GATEWAY
from openclaw_router.api import conversations_for

if TYPE_CHECKING:
    from openclaw_gateway.server.dispatch import SocketCall
    from openclaw_gateway.server.hub import Connection

MAX_FOLLOWED = 256
MAX_MESSAGES_OF_A_RUN = 200


async def subscribe(call: MethodCall, _: NoParams) -> Subscription:
    _subscriber(call).follows_sessions = True
    return Subscription(subscribed=True)


async def unsubscribe(call: MethodCall, _: NoParams) -> Subscription:
    _subscriber(call).follows_sessions = False
    return Subscription(subscribed=False)


async def subscribe_to_messages(call: MethodCall, params: SessionRef) -> Subscription:
    connection = _subscriber(call)
    key = conversations_for(call.host, call.caller).full_key(params.key, params.agent_id)
    if len(followed := connection.followed_keys | {key}) > MAX_FOLLOWED:
        raise ClawError(f"a connection can follow {MAX_FOLLOWED} sessions; unsubscribe from one")
    connection.followed_keys = followed
    return Subscription(subscribed=True, key=key)


async def unsubscribe_from_messages(call: MethodCall, params: SessionRef) -> Subscription:
    key = conversations_for(call.host, call.caller).full_key(params.key, params.agent_id)
    _subscriber(call).followed_keys -= {key}
    return Subscription(subscribed=False, key=key)


def announce(host: Host, caller: Caller, key: str, reason: Change) -> None:
    if followers := [each for each in _readers(host, caller) if each.follows_sessions]:
        change = SessionsChanged(session_key=key, reason=reason, ts=host.clock.now_ms())
        host.services[GATEWAY].hub.tell(followers, "sessions.changed", change)


def hear(host: Host, event: RunEvent) -> None:
    run, step = event.run, event.step
    if isinstance(step, RunStarted):
        announce(host, run.caller, run.session_key, "start")
    elif isinstance(step, RunEnded):
        announce(host, run.caller, run.session_key, "end")
        readers = _readers(host, run.caller)
        if followers := [each for each in readers if run.session_key in each.followed_keys]:
            host.tasks.spawn("session messages", _send_messages(host, run, followers))


async def _send_messages(host: Host, run: Run, followers: list[Connection]) -> None:
    caller = followers[0].caller
    conversations = conversations_for(host, caller)
    key, hub = run.session_key, host.services[GATEWAY].hub
    for item in await conversations.history(caller, key, MAX_MESSAGES_OF_A_RUN):
        if item.run_id == run.id:
            event = SessionMessage(
                session_key=key,
                message=for_clients(item, None),
                message_id=item.id,
                message_seq=item.seq,
            )
            hub.tell(followers, "session.message", event)


def _readers(host: Host, caller: Caller) -> Sequence[Connection]:
    account = caller.account if caller.has_account else "owner"
    return host.services[GATEWAY].hub.audience(READ, account)


def _subscriber(call: MethodCall) -> Connection:
    call.host.services[GATEWAY].hear_runs(hear)
    return cast("SocketCall", call).connection
