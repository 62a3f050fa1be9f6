"""Counts the tokens and the cost of a model call."""

import json
from math import isfinite

from openclaw import AssistantMessage, Message, ModelCall, Usage
from openclaw_commons.text import estimate_tokens
from openclaw_ledger.records import Amount

# A node reports its own figures, which must neither pay a budget back nor overflow a sum.
LARGEST = 10**10


def amount_of_usage(usage: Usage) -> Amount:
    counts = (usage.input, usage.output, usage.cache_read, usage.cache_write)
    amount = Amount(1, *(min(max(each, 0), LARGEST) for each in counts))
    if usage.cost is not None and isfinite(usage.cost) and usage.cost >= 0:
        amount.cost = min(usage.cost, LARGEST)
    else:
        amount.unpriced = amount.tokens
    return amount


def amount_of_call(call: ModelCall) -> tuple[Amount | None, bool]:
    """Return what a call spent, and whether that is an estimate. A rejected call is free."""
    reply = call.reply
    if reply and reply.usage and reply.usage.total:
        return amount_of_usage(reply.usage), False
    if not (reply or call.draft or call.error == "cancelled"):
        return None, False
    # Some servers report no usage, and none does for a call that ends early. Neither was free.
    request = call.request
    tools = "".join(each.description + json.dumps(each.parameters) for each in request.tools)
    read = estimate_tokens(request.system + tools) + sum(map(_tokens, request.messages))
    written, prices = _tokens(reply) if reply else estimate_tokens(call.draft), call.model.prices
    cost = (read * prices.input + written * prices.output) / 1e6 if prices else None
    return amount_of_usage(Usage(input=read, output=written, cost=cost)), True


def known_cost(cost: float, tokens: int, unpriced: int) -> float | None:
    """Return the cost to report: 0 where it was all free, and None where none of it is known."""
    return cost if cost or tokens > unpriced else None


def _tokens(message: Message) -> int:
    calls = message.tool_calls if isinstance(message, AssistantMessage) else ()
    return estimate_tokens(message.text + "".join(str(each.arguments) for each in calls))
