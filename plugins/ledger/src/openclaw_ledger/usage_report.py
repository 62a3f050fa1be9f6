"""Builds the report of `claw usage` from the stored spend."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta

from openclaw_ledger.amounts import known_cost
from openclaw_ledger.budgets import Standing, budget_standings
from openclaw_ledger.daily_spend import BudgetScope, DailySpend
from openclaw_ledger.days import Calendar, earliest_current_day
from openclaw_ledger.protocol import Day, Line, Report
from openclaw_ledger.records import OWNER, Amount, SpendKey
from openclaw_ledger.settings import Budgets
from openclaw_ledger.store import LedgerStore

Spend = Sequence[tuple[SpendKey, Amount]]


async def usage_report(
    store: LedgerStore, account: str, days: int, budgets: Budgets, calendar: Calendar, now: float
) -> Report:
    """Report an account's last days. The owner sets every budget, and so sees every account's."""
    earliest = (calendar.day(now) - timedelta(days + 1)).isoformat()
    rows = await store.spend_since(min(earliest, earliest_current_day(now)))
    return await asyncio.to_thread(_report, rows, account, days, budgets, calendar, now)


def _report(
    rows: Spend, account: str, days: int, budgets: Budgets, calendar: Calendar, now: float
) -> Report:
    dates = [(calendar.day(now) - timedelta(back)).isoformat() for back in reversed(range(days))]
    daily_spend, current = DailySpend(), earliest_current_day(now)
    daily_spend.load((row for row in rows if row[0].day >= current), ())
    today = daily_spend.today(calendar, now)
    yesterday = (calendar.day(now) - timedelta(1)).isoformat()
    by_day: dict[str, list[tuple[SpendKey, Amount]]] = {day: [] for day in dates}
    for key, amount in rows:
        # After a change of zone, a day's name may be ahead of this calendar or behind it.
        day = dates[-1] if (key.day, key.until) in today.days else min(key.day, yesterday)
        if day in by_day and account in (OWNER, key.account):
            by_day[day].append((key, amount))
    spend = [each for entries in by_day.values() for each in entries]
    return Report(
        time_zone=str(calendar.zone or calendar.local(now).tzname() or ""),
        total=_line("", (amount for _, amount in spend)),
        unattended=_line("", (amount for key, amount in spend if key.unattended)),
        days=[_day(day, entries) for day, entries in by_day.items()],
        agents=_by("agent", spend),
        channels=_by("channel", spend),
        models=_by("model", spend),
        accounts=_by("account", spend),
        nodes=_by("node", [each for each in spend if each[0].node]),
        budgets=_budgets(budgets, account, today.spent),
        resets_at=round(today.ends_at * 1000),
    )


def _budgets(budgets: Budgets, account: str, spent: Mapping[BudgetScope, Amount]) -> list[Standing]:
    scopes = [BudgetScope("accounts", account)]
    if account == OWNER:
        scopes = [BudgetScope("unattended"), BudgetScope("gateway")]
        scopes += [BudgetScope("agents", name) for name in budgets.agents if name != "*"]
        scopes += [BudgetScope("accounts", name) for name in budgets.accounts if name != "*"]
        scopes += sorted(spent.keys() - set(scopes))
    return list(budget_standings(budgets, scopes, spent))


def _day(day: str, spend: Spend) -> Day:
    total = _line(day, (amount for _, amount in spend))
    return Day(**vars(total), models={each.name: each for each in _by("model", spend)})


def _by(field: str, spend: Spend) -> list[Line]:
    groups: defaultdict[str, list[Amount]] = defaultdict(list)
    for key, amount in spend:
        groups[getattr(key, field)].append(amount)
    lines = (_line(name, amounts) for name, amounts in groups.items())
    return sorted(lines, key=lambda each: (-each.tokens, each.name))


def _line(name: str, amounts: Iterable[Amount]) -> Line:
    total = Amount.sum(amounts)
    cost = known_cost(total.cost, total.tokens, total.unpriced)
    figures = {**vars(total), "cost": cost, "unpriced_tokens": total.unpriced}
    return Line.model_validate({"name": name, "tokens": total.tokens, **figures})
