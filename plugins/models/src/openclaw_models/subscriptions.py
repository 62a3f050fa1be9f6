"""Recognise the sign-ins of chat subscriptions, which the vendors' APIs do not take."""

from __future__ import annotations

from typing import NamedTuple

from openclaw import ClawError
from openclaw_models.servers import Server


class Unusable(NamedTuple):
    reason: str
    fix: str


def why_unusable(server: Server, kind: str, secret: str) -> Unusable | None:
    """A proxy may take them. So may the vendor, after a sign-in with the config's OAuth client."""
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
    return Unusable(
        f"it is {what}, which the API does not take",
        f"Get an API key at {site}, and give it to `claw setup`.",
    )


def require_usable(server: Server, kind: str, secret: str) -> None:
    if unusable := why_unusable(server, kind, secret):
        raise ClawError(f"{unusable.reason}. {unusable.fix}")
