"""The latest days' spend, in memory, so that checking a budget reads no disk."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from openclaw_ledger.days import Calendar
from openclaw_ledger.records import Amount, SpendKey

DAYS_KEPT = 4
LONGEST_DAY = 26 * 3600
"""A day that ends later was written under a clock that has since been put back."""


class BudgetScope(NamedTuple):
    """Something that a budget can be set for."""

    kind: Literal["unattended", "gateway", "agents", "accounts"]
    name: str = ""


def scopes_of(account: str, agent: str, *, unattended: bool, on_node: bool) -> list[BudgetScope]:
    """Return the budgets that a call counts against. A node's counts only against its payer's,
    since it uses its own keys and reports its own figures.
    """
    scopes = [BudgetScope("accounts", account)]
    if not on_node:
        scopes += [BudgetScope("agents", agent)] if agent else []
        scopes += [BudgetScope("unattended")] if unattended else []
        scopes += [BudgetScope("gateway")]
    return scopes


@dataclass
class _Day:
    """What was spent on one day of one time zone."""

    last_call: int = 0
    spent: defaultdict[BudgetScope, Amount] = field(default_factory=lambda: defaultdict(Amount))


class SpendToday(NamedTuple):
    """What counts against today's budgets, and when it stops counting."""

    spent: dict[BudgetScope, Amount]
    ends_at: float
    days: frozenset[tuple[str, int]]
    """The `day` and `until` of the spend that counts."""


class DailySpend:
    """Sums spend by day and by budget scope."""

    def __init__(self) -> None:
        self.notices: set[tuple[str, str]] = set()
        """The days and budgets of which the owner has been told."""
        self._days: dict[tuple[str, int], _Day] = {}

    def load(
        self, spend: Iterable[tuple[SpendKey, Amount]], notices: Iterable[tuple[str, str]]
    ) -> None:
        for key, amount in spend:
            self.add(key, amount)
        self.notices.update(notices)

    def add(self, key: SpendKey, amount: Amount) -> None:
        if (key.day, key.until) not in self._days:
            if old := sorted({name for name, _ in self._days})[:-DAYS_KEPT]:
                self._days = {each: day for each, day in self._days.items() if each[0] not in old}
                self.notices = {each for each in self.notices if each[0] not in old}
            self._days[key.day, key.until] = _Day()
        day = self._days[key.day, key.until]
        day.last_call = max(day.last_call, key.at)
        where = {"unattended": key.unattended, "on_node": bool(key.node)}
        for scope in scopes_of(key.account, key.agent, **where):
            day.spent[scope].add(amount)

    def today(self, calendar: Calendar, now: float) -> SpendToday:
        """Sum the spend whose day has not ended, either in the zone then or in the zone now."""
        midnight = calendar.next_midnight(now)
        ends: dict[tuple[str, int], float] = {}
        spent: defaultdict[BudgetScope, Amount] = defaultdict(Amount)
        for (name, until), day in self._days.items():
            if day.last_call:
                end = max(until, calendar.next_midnight(day.last_call))
            else:
                end = until or midnight * (name == calendar.day(now).isoformat())
            if now < end < now + LONGEST_DAY:
                ends[name, until] = end
                for scope, amount in day.spent.items():
                    spent[scope].add(amount)
        return SpendToday(dict(spent), max(ends.values(), default=midnight), frozenset(ends))
