"""The service through which anything reaches a chat app."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Protocol

from openclaw.contracts.base import Value
from openclaw.contracts.runs import Address
from openclaw.contracts.services import ServiceKey

if TYPE_CHECKING:
    from openclaw import Caller, Upload


class ChannelStatus(Value):
    """The state of one account on a channel."""

    channel: str
    account_id: str
    state: Literal["starting", "connected", "needs-login", "down", "failed", "disabled"]
    """`down` is tried again by itself. `failed` waits for the owner."""
    detail: str = ""
    enabled: bool = True
    configured: bool = True
    running: bool = False
    connected: bool = False
    last_error: str | None = None
    reconnect_attempts: int = 0
    last_inbound_at: int | None = None
    last_outbound_at: int | None = None
    waiting: int = 0
    undelivered: int = 0


class Delivery(Value):
    """How far a message to a chat has got."""

    state: Literal["waiting", "sent", "cancelled", "failed", "expired"]
    to: Address
    message_id: str | None = None
    error: str | None = None


class Messaging(Protocol):
    """Sends to chats, through the durable outbox."""

    async def send(
        self,
        to: Address,
        text: str,
        *,
        key: str,
        files: Sequence[Upload] = (),
        run_id: str | None = None,
    ) -> Delivery:
        """Put Markdown in the outbox, and wait a little to see it go. A key is sent only once.

        Give the `run_id` of a run whose answer this is, and its story tells of the delivery.
        """

    async def tell_owners(self, text: str, *, key: str, but: Address | None = None) -> None:
        """Put Markdown in the outbox for each owner's direct chat. A key is sent only once."""

    async def owner_chats(self, agent_id: str) -> Sequence[Address]:
        """Return the direct chats of those who are this agent's owners now."""

    async def keeps_rights(self, caller: Caller, chat: Address, agent_id: str) -> bool:
        """Whether one who wrote in a chat as `caller` would be let in now, with no fewer rights."""

    async def address(
        self, to: str, channel: str | None, account_id: str | None, thread_id: str | None
    ) -> Address:
        """Make an address of what somebody typed, or raise `ClawError` with what is missing."""

    async def status(self) -> Sequence[ChannelStatus]: ...


MESSAGING = ServiceKey[Messaging]("messaging")
