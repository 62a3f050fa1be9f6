"""Recognise the sign-ins of chat subscriptions, which the vendors' APIs do not take."""

from typing import NamedTuple

from openclaw import ClawError
from openclaw_models.servers import ModelServer


class UnusableReason(NamedTuple):
    """Why a server would refuse a secret, and what the owner can do."""

    reason: str
    fix: str


def why_unusable(server: ModelServer, kind: str, secret: str) -> UnusableReason | None:
    """Detect a subscription's token. A proxy may accept one, and our own OAuth sign-in is fine."""
    if kind == "oauth":
        return None
    if server.origin == "https://api.anthropic.com" and secret.startswith("sk-ant-oat"):
        what, site = "a Claude subscription's token", "https://platform.claude.com"
    elif server.origin == "https://api.openai.com" and (
        secret.startswith("eyJ") or (kind == "token" and not secret.startswith("sk-"))
    ):
        what, site = "a ChatGPT sign-in", "https://platform.openai.com"
    else:
        return None
    return UnusableReason(
        f"it is {what}, which the API does not take",
        f"Get an API key at {site}, and give it to `claw setup`.",
    )


def require_usable(server: ModelServer, kind: str, secret: str) -> None:
    if unusable := why_unusable(server, kind, secret):
        raise ClawError(f"{unusable.reason}. {unusable.fix}")
