"""Reading the bill. All of it runs in the database's thread."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta

from openclaw_ledger import store
from openclaw_ledger.amounts import known_cost
from openclaw_ledger.budgets import Standing, standings
from openclaw_ledger.days import Calendar
from openclaw_ledger.notes import OWNER, Amount, Item
from openclaw_ledger.protocol import Day, Line, Report
from openclaw_ledger.settings import Budgets, LedgerSettings
from openclaw_ledger.tally import Scope, Tally

Spend = Sequence[tuple[Item, Amount]]


def report(
    connection: sqlite3.Connection, account: str, days: int, settings: LedgerSettings, now: float
) -> Report:
    """The owner sets every budget, and so sees every account's figures."""
    calendar = Calendar(settings)
    dates = [(calendar.day(now) - timedelta(back)).isoformat() for back in reversed(range(days))]
    earliest = (calendar.day(now) - timedelta(days + 1)).isoformat()
    rows = [
        row for row in store.spend_since(connection, earliest) if account in (OWNER, row[0].account)
    ]
    tally = Tally()
    tally.load(store.latest_spend(connection, round(now * 1000))[0], ())
    today, yesterday = tally.today(calendar, now), (calendar.day(now) - timedelta(1)).isoformat()
    by_day: dict[str, list[tuple[Item, Amount]]] = {day: [] for day in dates}
    for item, amount in rows:
        # After a change of zone, a day's name may be ahead of this calendar or behind it.
        day = dates[-1] if (item.day, item.until) in today.days else min(item.day, yesterday)
        if day in by_day:
            by_day[day].append((item, amount))
    spend = [each for items in by_day.values() for each in items]
    return Report(
        time_zone=calendar.zone_name or calendar.local(now).tzname() or "",
        total=_line("", (amount for _, amount in spend)),
        unattended=_line("", (amount for item, amount in spend if item.unattended)),
        days=[_day(day, items) for day, items in by_day.items()],
        agents=_by("agent", spend),
        channels=_by("channel", spend),
        models=_by("model", spend),
        accounts=_by("account", spend),
        nodes=_by("node", [each for each in spend if each[0].node]),
        budgets=_budgets(settings.budgets, account, today.spent),
        resets_at=round(today.ends_at * 1000),
    )


def _budgets(budgets: Budgets, account: str, spent: Mapping[Scope, Amount]) -> list[Standing]:
    scopes = [Scope("accounts", account)]
    if account == OWNER:
        scopes = [Scope("unattended"), Scope("gateway")]
        scopes += [Scope("agents", name) for name in budgets.agents if name != "*"]
        scopes += [Scope("accounts", name) for name in budgets.accounts if name != "*"]
        scopes += sorted(spent.keys() - set(scopes))
    return list(standings(budgets, scopes, spent))


def _day(day: str, spend: Spend) -> Day:
    total = _line(day, (amount for _, amount in spend))
    return Day(**vars(total), models={each.name: each for each in _by("model", spend)})


def _by(field: str, spend: Spend) -> list[Line]:
    groups: defaultdict[str, list[Amount]] = defaultdict(list)
    for item, amount in spend:
        groups[getattr(item, field)].append(amount)
    lines = (_line(name, amounts) for name, amounts in groups.items())
    return sorted(lines, key=lambda each: (-each.tokens, each.name))


def _line(name: str, amounts: Iterable[Amount]) -> Line:
    total = Amount()
    for amount in amounts:
        total.add(amount)
    cost = known_cost(total.cost, total.tokens, total.unpriced)
    figures = {**vars(total), "cost": cost, "unpriced_tokens": total.unpriced}
    return Line.model_validate({"name": name, "tokens": total.tokens, **figures})
