"""The one way out: every outgoing message passes the `message_sending` guards here."""

import logging
from typing import NamedTuple

from openclaw import Host, Outbound, Run

log = logging.getLogger(__name__)

_HOOK = "message_sending"


class GuardedReply(NamedTuple):
    """What the guards let out of a message. With a `refusal`, that is nothing."""

    text: str = ""
    files: tuple[str, ...] = ()
    refusal: str | None = None
    is_final: bool = True
    """False if a guard refused while the host starts or stops: its plugin may just be down."""


def has_reply_guards(host: Host) -> bool:
    """Whether reply text must be hidden, from streams and history, until `guard_reply` has run."""
    return host.hooks.implemented(_HOOK)


async def guard_reply(host: Host, message: Outbound, run: Run | None = None) -> GuardedReply:
    """Ask the guards once. `run` is the run that their verdict is traced to."""
    traced_to = {"run": run} if run else {}
    result = await host.hooks.guard(_HOOK, Outbound, message=message, **traced_to)
    passed, block = result.value, result.block
    # A hook that blanks a text means to cancel it, and may never have looked at its files.
    has_only_files = not message.text.strip() and not set(passed.files).isdisjoint(message.files)
    if not block and (passed.text.strip() or has_only_files):
        return GuardedReply(passed.text, passed.files)
    reason = block.reason if block else "a plugin emptied it"
    recipient = message.to.channel if message.to else "the gateway's clients"
    log.info("a plugin cancelled a message to %s: %s", recipient, reason)
    return GuardedReply(refusal=reason, is_final=not block or host.ready.is_set())


async def guard_reply_until_final(
    host: Host, message: Outbound, run: Run | None = None
) -> GuardedReply:
    """As `guard_reply`, but wait for the host and ask again while the verdict is not final."""
    while not (reply := await guard_reply(host, message, run)).is_final:
        await host.ready.wait()
    return reply
