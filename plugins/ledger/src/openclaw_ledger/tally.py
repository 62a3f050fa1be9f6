"""The latest days' spend, in memory, by what a budget can be set for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from openclaw_ledger.days import Calendar
from openclaw_ledger.notes import Amount, Item

DAYS_KEPT = 4
LONGEST_DAY = 26 * 3600
"""One that ends later was written under a clock that has since been put back."""


class Scope(NamedTuple):
    kind: Literal["unattended", "gateway", "agents", "accounts"]
    name: str = ""


def scopes_of(account: str, agent: str, *, unattended: bool, on_node: bool) -> list[Scope]:
    """A node pays with its own keys and reports its own figures, so only its owner is charged."""
    scopes = [Scope("accounts", account)]
    if not on_node:
        scopes += [Scope("agents", agent)] if agent else []
        scopes += [Scope("unattended")] if unattended else []
        scopes += [Scope("gateway")]
    return scopes


@dataclass
class _Day:
    """What was spent on one day of one time zone."""

    last_call: int = 0
    spent: defaultdict[Scope, Amount] = field(default_factory=lambda: defaultdict(Amount))


class Today(NamedTuple):
    spent: dict[Scope, Amount]
    ends_at: float
    days: frozenset[tuple[str, int]]
    """The `day` and `until` of the items that count."""


class Tally:
    def __init__(self) -> None:
        self.notices: set[tuple[str, str]] = set()
        """The days and budgets of which the owner has been told."""
        self._days: dict[tuple[str, int], _Day] = {}

    def load(
        self, spend: Iterable[tuple[Item, Amount]], notices: Iterable[tuple[str, str]]
    ) -> None:
        for item, amount in spend:
            self.add(item, amount)
        self.notices.update(notices)

    def add(self, item: Item, amount: Amount) -> None:
        if (item.day, item.until) not in self._days:
            if old := sorted({name for name, _ in self._days})[:-DAYS_KEPT]:
                self._days = {key: day for key, day in self._days.items() if key[0] not in old}
                self.notices = {each for each in self.notices if each[0] not in old}
            self._days[item.day, item.until] = _Day()
        day = self._days[item.day, item.until]
        day.last_call = max(day.last_call, item.at)
        where = {"unattended": item.unattended, "on_node": bool(item.node)}
        for scope in scopes_of(item.account, item.agent, **where):
            day.spent[scope].add(amount)

    def today(self, calendar: Calendar, now: float) -> Today:
        """Spending counts until its day has ended, both in the zone then and in the zone now."""
        midnight = calendar.next_midnight(now)
        ends: dict[tuple[str, int], float] = {}
        spent: defaultdict[Scope, Amount] = defaultdict(Amount)
        for (name, until), day in self._days.items():
            if day.last_call:
                end = max(until, calendar.next_midnight(day.last_call))
            else:
                end = until or midnight * (name == calendar.day(now).isoformat())
            if now < end < now + LONGEST_DAY:
                ends[name, until] = end
                for scope, amount in day.spent.items():
                    spent[scope].add(amount)
        return Today(dict(spent), max(ends.values(), default=midnight), frozenset(ends))
