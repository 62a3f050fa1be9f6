"""Who is connected, or lately was, as each account may see it."""

import socket
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import islice

from openclaw import Clock
from openclaw_client.api import VERSION, PresenceEntry, frames, system
from openclaw_gateway.reports import HealthMonitor
from openclaw_gateway.server.connections import OWNER, ClientConnection, ConnectionRegistry
from openclaw_gateway.server.encoding import event_head

MAX_PRESENCE = 200
DEPARTED_MS = 300_000
SHORT_PRESENCE = 50
PRESENCE_SECONDS = 1.0


class _AccountPresence:
    def __init__(self) -> None:
        self.here: dict[ClientConnection, None] = {}
        self.departed: dict[str, PresenceEntry] = {}
        self.version = 0
        self.cancel_broadcast: Callable[[], None] | None = None


class PresenceTracker:
    """Keeps a list for each account, and broadcasts it to that account's operators."""

    def __init__(
        self, clock: Clock, connections: ConnectionRegistry, health: HealthMonitor
    ) -> None:
        self._clock, self._connections, self._health = clock, connections, health
        self._lists: defaultdict[str, _AccountPresence] = defaultdict(_AccountPresence)

    def add(self, connection: ClientConnection) -> None:
        for account in _accounts_listing(connection):
            presence = self._lists[account]
            presence.here[connection] = None
            presence.departed.pop(_key(connection), None)
            presence.version += 1

    def announce(self, newcomer: ClientConnection) -> None:
        """Send presence to those who see a newcomer, and in any case to the newcomer."""
        reached = [each for name in _accounts_listing(newcomer) for each in self._broadcast(name)]
        if newcomer not in reached:
            newcomer.send_broadcast(self._event(newcomer), droppable=True)

    def remove(self, connection: ClientConnection) -> None:
        for account in _accounts_listing(connection):
            presence = self._lists[account]
            del presence.here[connection]
            presence.departed.pop(key := _key(connection), None)
            presence.departed[key] = _entry(connection, "disconnect", self._clock.now_ms())
            if len(presence.departed) > MAX_PRESENCE:
                del presence.departed[next(iter(presence.departed))]
            presence.version += 1
            self._broadcast(account)

    def entries(self, viewer: ClientConnection) -> tuple[PresenceEntry, ...]:
        if viewer.role == "node":  # Or each of a thousand would hear of all the others.
            return ()
        now, presence = self._clock.now_ms(), self._lists[viewer.caller.account]
        entries = {
            _key(each): _entry(each, "connect", each.connected_at)
            for each in islice(presence.here, MAX_PRESENCE)
        }
        for key, entry in reversed(presence.departed.items()):
            if now - entry.ts < DEPARTED_MS:
                entries.setdefault(key, entry)
        own = [_gateway_entry(now)] if viewer.caller.account == OWNER else []
        return (*own, *entries.values())[:MAX_PRESENCE]

    def state_version(self, account: str) -> frames.StateVersion:
        health = self._health.version if account == OWNER else 0
        return frames.StateVersion(presence=self._lists[account].version, health=health)

    def close(self) -> None:
        for presence in self._lists.values():
            if presence.cancel_broadcast:
                presence.cancel_broadcast()

    def _broadcast(self, account: str) -> Sequence[ClientConnection]:
        """Return who was sent it. Each event repeats the whole list, so a long one is delayed."""
        presence = self._lists[account]
        if len(presence.here) + len(presence.departed) <= SHORT_PRESENCE:
            return self._broadcast_now(account)

        def send() -> None:
            presence.cancel_broadcast = None
            self._broadcast_now(account)

        if not presence.cancel_broadcast:
            presence.cancel_broadcast = self._clock.call_later(PRESENCE_SECONDS, send)
        return ()

    def _broadcast_now(self, account: str) -> Sequence[ClientConnection]:
        operators = self._connections.operators(account)
        viewers, event = [each for each in operators if not each.socket.is_closing], b""
        for each in viewers:
            each.send_broadcast(event := event or self._event(each), droppable=True)
        return viewers

    def _event(self, viewer: ClientConnection) -> bytes:
        payload = system.PresenceEvent(presence=self.entries(viewer))
        version = self.state_version(viewer.caller.account)
        return event_head("presence", payload, stateVersion=version)


def _accounts_listing(connection: ClientConnection) -> tuple[str, ...]:
    if connection.client.mode in ("cli", "probe"):
        return ()
    return (OWNER, connection.caller.account) if connection.sign_in else (OWNER,)


def _gateway_entry(now: int) -> PresenceEntry:
    name = socket.gethostname()
    return PresenceEntry(
        ts=now,
        host=name,
        version=VERSION,
        platform=sys.platform,
        mode="gateway",
        reason="self",
        text=f"Gateway: {name}",
    )


def _key(connection: ClientConnection) -> str:
    who = connection.device_id or connection.client.instance_id or connection.id
    return f"{connection.role}:{who}:{connection.caller.account}"


def _entry(connection: ClientConnection, reason: str, ts: int) -> PresenceEntry:
    client = connection.client
    name = client.display_name or client.id
    return PresenceEntry(
        ts=ts,
        host=name,
        ip=connection.address,
        version=client.version,
        platform=client.platform,
        device_family=client.device_family,
        mode=client.mode,
        reason=reason,
        text=f"{connection.role.capitalize()}: {name}",
        device_id=connection.device_id,
        instance_id=client.instance_id,
        roles=(connection.role,),
        scopes=tuple(sorted(connection.scopes)),
    )
