"""Keeps the running accounts in step with the config."""

import asyncio
import logging
from contextlib import suppress

from openclaw import Address, Host, Transport
from openclaw_messaging.accounts import ChannelAccount, configured_accounts, pick_account
from openclaw_messaging.connection import AccountConnection, Receiver

log = logging.getLogger(__name__)


class ConnectionSupervisor:
    """Holds a connection for each configured account, and restarts those whose keys change."""

    def __init__(self, host: Host, receive: Receiver) -> None:
        self.connections: dict[tuple[str, str], AccountConnection] = {}
        self._host, self._receive = host, receive
        self._lock = asyncio.Lock()
        self._change = asyncio.Event()
        self._is_stopped = False

    def accounts(self) -> list[ChannelAccount]:
        return [each.account for each in self.connections.values()]

    def find(self, channel: str, account_id: str | None) -> AccountConnection:
        return self.connections[pick_account(self.accounts(), channel, account_id).key]

    def account(self, to: Address) -> ChannelAccount | None:
        found = self.connections.get((to.channel, to.account_id))
        return found.account if found else None

    def connected(self, to: Address) -> tuple[AccountConnection, Transport] | None:
        found = self.connections.get((to.channel, to.account_id))
        if found and found.transport and found.state == "connected":
            return found, found.transport
        return None

    def why_not_connected(self, to: Address) -> str:
        if found := self.connections.get((to.channel, to.account_id)):
            return f"the account was {found.state}: {found.detail}".removesuffix(": ")
        return "the account is not in the config"

    async def wait_for_change(self, seconds: float) -> None:
        """Wait until some account's state changes, for this long at most."""
        with suppress(TimeoutError):
            async with self._host.clock.timeout(seconds):
                await self._change.wait()

    async def apply_config(self, *, restart: tuple[str, str] | None = None) -> None:
        """`restart` is an account's key, since an edit under way may replace its connection."""
        async with self._lock:
            if self._is_stopped:
                return
            wanted = {each.key: each for each in configured_accounts(self._host)}
            obstacles = _obstacles(wanted)
            ending = []
            for key, connection in self.connections.items():
                account = wanted.get(key)
                is_idle = connection.state in ("failed", "disabled")
                old = connection.account.transport_settings
                is_changed = account is None or account.transport_settings != old
                if is_changed or is_idle or key == restart or key in obstacles:
                    ending.append(key)
                if account:
                    connection.account, connection.settings = account, account.settings
            # All end before any starts, since a token may have moved between accounts.
            await asyncio.gather(*(self.connections[key].stop() for key in ending))
            kept = {key: each for key, each in self.connections.items() if key not in ending}
            self.connections = {
                key: kept.get(key) or self._connect(account, obstacles.get(key))
                for key, account in wanted.items()
            }

    async def stop(self) -> None:
        self._is_stopped = True
        async with self._lock:
            await asyncio.gather(*(each.stop() for each in self.connections.values()))

    def _connect(self, account: ChannelAccount, obstacle: str | None) -> AccountConnection:
        connection = AccountConnection(self._host, account, self._receive, self._notify_change)
        if not account.settings.enabled:
            connection.set_state("disabled")
        elif obstacle:
            log.error("%s is not started: %s", account.name, obstacle)
            connection.set_state("failed", obstacle)
        else:
            connection.start()
        return connection

    def _notify_change(self) -> None:
        self._change.set()
        self._change = asyncio.Event()


def _obstacles(accounts: dict[tuple[str, str], ChannelAccount]) -> dict[tuple[str, str], str]:
    obstacles, holders = {}, dict[tuple[str, ...], ChannelAccount]()
    for key, account in accounts.items():
        if not account.settings.enabled:
            obstacles[key] = "it is disabled"
        elif account.problem:
            obstacles[key] = account.problem
        elif account.credentials:
            holder = holders.setdefault((key[0], *account.credentials.values()), account)
            if holder is not account:
                obstacles[key] = f"{holder.name} has the same credentials; give each its own"
    return obstacles
