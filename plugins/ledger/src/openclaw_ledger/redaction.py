"""Prepares steps for the store: grouped by message, shortened, and cleared of secrets."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from itertools import islice
from math import isfinite
from typing import Any

from openclaw_commons.text import one_line, well_formed
from openclaw_ledger.records import Amount, MessageInfo, RawStep, StoredMessage, StoredStep

EXCERPT_CHARS = 120
STEP_CHARS = 600
FIELD_CHARS = 300
MAX_FIELDS = 16

_LONG_WORD = re.compile(r"[!-~]{20,}")


def redacted_messages(
    steps: Iterable[RawStep], redact: Callable[[str], str], *, keep_text: bool
) -> list[StoredMessage]:
    """Return what these steps add to each message. Call it off the event loop."""

    @cache  # Most names and sentences recur.
    def clean(text: str, limit: int = FIELD_CHARS) -> str:
        return well_formed(one_line(redact(text), limit))

    by_message: defaultdict[tuple[str, str], list[RawStep]] = defaultdict(list)
    for step in steps:
        by_message[well_formed(step.account), well_formed(step.message_id[:256])].append(step)
    messages = []
    for (account, id), own in by_message.items():
        *names, text, from_system = _first_known(each.info for each in own if each.info)
        excerpt = None
        if text is not None and keep_text:
            excerpt = clean(_LONG_WORD.sub(_hide_if_like_a_key, redact(text)), EXCERPT_CHARS)
        info = MessageInfo._make([*(each and clean(each) for each in names), excerpt, from_system])
        total = Amount.sum(each.amount for each in own if each.amount)
        stored = [_step(number, each, clean) for number, each in enumerate(own, 1)]
        totals = total.tokens, total.cost, total.unpriced
        messages.append(StoredMessage(account, id, own[0].at, info, *totals, stored))
    return messages


def _first_known(infos: Iterable[MessageInfo]) -> list[Any]:
    columns = zip(MessageInfo(), *infos, strict=True)
    return [next((each for each in column if each is not None), None) for column in columns]


def _step(number: int, step: RawStep, clean: Callable[..., str]) -> StoredStep:
    fields = {**step.data, **(_figures(step.amount) if step.amount else {})}
    data = {
        clean(name, 40): clean(value) if isinstance(value, str) else value
        for name, value in islice(fields.items(), MAX_FIELDS)
        if isinstance(value, str | int) or (isinstance(value, float) and isfinite(value))
    }
    return StoredStep(number, step.at, clean(step.stage, 40), clean(step.text, STEP_CHARS), data)


def _figures(amount: Amount) -> dict[str, float | None]:
    return {
        "input": amount.input,
        "output": amount.output,
        "cacheRead": amount.cache_read,
        "cacheWrite": amount.cache_write,
        "cost": None if amount.unpriced else amount.cost,
    }


def _hide_if_like_a_key(word: re.Match[str]) -> str:
    """Hide a long word that has a digit, since people paste keys that the config does not know."""
    return "[hidden]" if any(each.isdigit() for each in word[0]) else word[0]
