"""The params and results of the gateway methods."""

from pydantic import Field

from openclaw import ChannelStatus, Value


class SendParams(Value):
    to: str = Field(min_length=1, max_length=256)
    idempotency_key: str = Field(min_length=1, max_length=256)
    text: str | None = None
    message: str | None = None
    media_url: str | None = None
    media_urls: tuple[str, ...] = ()
    channel: str | None = None
    account_id: str | None = None
    agent_id: str | None = None
    reply_to_id: str | None = None
    thread_id: str | None = None
    session_key: str | None = None


class Sent(Value):
    run_id: str
    channel: str
    chat_id: str
    status: str
    """`sent`, or `waiting` if it is still in the outbox."""
    message_id: str | None = None


class StatusParams(Value):
    pass


class ChannelsStatus(Value):
    ts: int
    channel_order: list[str]
    channel_labels: dict[str, str]
    channel_meta: list[dict[str, str]]
    channels: dict[str, ChannelStatus]
    channel_accounts: dict[str, list[ChannelStatus]]
    channel_default_account_id: dict[str, str]


class AccountParams(Value):
    channel: str
    account_id: str | None = None


class LoginParams(AccountParams):
    phone: str | None = None
    wait: bool = False
    """Begin nothing: answer when the state changes, or after a few seconds."""


class Login(Value):
    state: str
    detail: str
    qr: str | None
    code: str | None


class PairingParams(Value):
    channel: str | None = None


class ApproveParams(PairingParams):
    code: str
    owner: bool = False


class RevokeParams(AccountParams):
    sender_id: str


class UndeliveredParams(Value):
    limit: int = Field(default=100, ge=1, le=1000)


class RetryParams(Value):
    id: int = Field(ge=0, lt=2**63)
