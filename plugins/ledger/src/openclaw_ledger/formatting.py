"""Formats money, tokens and durations."""

from openclaw_ledger.records import Amount


def format_dollars(cost: float) -> str:
    if 0 < cost < 0.0001:
        return "<$0.0001"
    return f"${cost:,.2f}" if cost >= 1 or cost == round(cost, 2) else f"${cost:.4f}"


def format_cost(cost: float | None, unpriced: int) -> str:
    if cost is None:
        return "unknown" if unpriced else "-"
    return format_dollars(cost) + (" + unknown" if unpriced else "")


def format_amount(amount: Amount) -> str:
    cost = "price unknown" if amount.unpriced else format_dollars(amount.cost)
    read = amount.tokens - amount.output
    return f"{read:,} tokens in ({amount.cache_read:,} cached), {amount.output:,} out, {cost}"


def format_duration(ms: float) -> str:
    if ms < 1000:
        return f"{max(ms, 0):.0f} ms"
    if ms < 120_000:
        return f"{ms / 1000:.1f} s"
    hours, minutes = divmod(round(ms / 60_000), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
