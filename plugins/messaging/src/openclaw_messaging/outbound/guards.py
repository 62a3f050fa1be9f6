"""Asking the `message_sending` guards about a message to a chat."""

from __future__ import annotations

import logging
from typing import NamedTuple

from openclaw import Host, Outbound

log = logging.getLogger(__name__)


class Judgement(NamedTuple):
    """What may go out."""

    text: str = ""
    files: tuple[str, ...] = ()
    refusal: str | None = None


async def judge(host: Host, message: Outbound) -> Judgement | None:
    """Return None if they must be asked again once the host is ready."""
    shown = message.replace(text=host.secrets.redact(message.text))
    ruling = await host.hooks.guard("message_sending", Outbound, message=shown)
    if ruling.block and not host.ready.is_set():
        return None  # The hook may have failed only because its plugin is not running.
    passed = ruling.value
    # A hook that blanks a text means to cancel it, and may never have looked at its files.
    has_only_files = not shown.text.strip() and not set(passed.files).isdisjoint(shown.files)
    if ruling.block or not (passed.text.strip() or has_only_files):
        reason = ruling.block.reason if ruling.block else "a plugin emptied it"
        log.info("a plugin cancelled a message to %s: %s", shown.to and shown.to.channel, reason)
        return Judgement(refusal=reason)
    return Judgement(passed.text, passed.files)
