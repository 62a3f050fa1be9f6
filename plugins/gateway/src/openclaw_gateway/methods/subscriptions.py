"""Events about sessions, for the connections that ask for them."""

from collections.abc import Sequence

from openclaw import Caller, ClawError, Host, MethodCall, NoParams, Run, RunEnded, RunEvent
from openclaw_client.api import READ
from openclaw_client.api import sessions as wire
from openclaw_gateway.methods.history import client_message
from openclaw_gateway.server.connections import ClientConnection, send_to, viewing_account
from openclaw_gateway.server.dispatch import connection_of
from openclaw_gateway.service import GATEWAY
from openclaw_router.api import conversations_for

MAX_FOLLOWED = 256
MAX_MESSAGES_OF_A_RUN = 200


async def subscribe(call: MethodCall, _: NoParams) -> wire.Subscription:
    _subscriber(call).follows_sessions = True
    return wire.Subscription(subscribed=True)


async def unsubscribe(call: MethodCall, _: NoParams) -> wire.Subscription:
    _subscriber(call).follows_sessions = False
    return wire.Subscription(subscribed=False)


async def follow(call: MethodCall, params: wire.SessionRef) -> wire.Subscription:
    connection = _subscriber(call)
    key = full_key(call, params)
    if len(followed := connection.followed_keys | {key}) > MAX_FOLLOWED:
        raise ClawError(f"a connection can follow {MAX_FOLLOWED} sessions; unsubscribe from one")
    connection.followed_keys = followed
    return wire.Subscription(subscribed=True, key=key)


async def unfollow(call: MethodCall, params: wire.SessionRef) -> wire.Subscription:
    key = full_key(call, params)
    _subscriber(call).followed_keys -= {key}
    return wire.Subscription(subscribed=False, key=key)


def full_key(call: MethodCall, params: wire.SessionRef) -> str:
    return conversations_for(call.host, call.caller).full_key(params.key, params.agent_id)


def announce(host: Host, caller: Caller, key: str, reason: wire.Change) -> None:
    if followers := [each for each in _readers(host, caller) if each.follows_sessions]:
        change = wire.SessionsChanged(session_key=key, reason=reason, ts=host.clock.now_ms())
        send_to(followers, "sessions.changed", change)


def _on_run_start_or_end(host: Host, event: RunEvent) -> None:
    run, has_ended = event.run, isinstance(event.step, RunEnded)
    announce(host, run.caller, run.session_key, "end" if has_ended else "start")
    if has_ended:
        readers = _readers(host, run.caller)
        if followers := [each for each in readers if run.session_key in each.followed_keys]:
            host.tasks.spawn("session messages", _send_messages(host, run, followers))


async def _send_messages(host: Host, run: Run, followers: list[ClientConnection]) -> None:
    caller, key = followers[0].caller, run.session_key
    for item in await conversations_for(host, caller).history(caller, key, MAX_MESSAGES_OF_A_RUN):
        if item.run_id == run.id:
            event = wire.SessionMessage(
                session_key=key,
                message=client_message(item, None),
                message_id=item.id,
                message_seq=item.seq,
            )
            send_to(followers, "session.message", event)


def _readers(host: Host, caller: Caller) -> Sequence[ClientConnection]:
    return host.services[GATEWAY].connections.audience(READ, viewing_account(caller))


def _subscriber(call: MethodCall) -> ClientConnection:
    call.host.services[GATEWAY].runs.on_start_or_end = _on_run_start_or_end
    return connection_of(call)
