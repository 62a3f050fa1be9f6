"""Compares today's spend with the budgets, and words the refusals."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from openclaw import Value
from openclaw_ledger.daily_spend import BudgetScope
from openclaw_ledger.days import Calendar
from openclaw_ledger.formatting import format_dollars, format_duration
from openclaw_ledger.records import OWNER, Amount
from openclaw_ledger.settings import Budget, Budgets


class Standing(Value):
    """How much of one budget's limit is used today."""

    setting: str
    scope: str
    name: str
    """Of the agent or the account."""
    unit: Literal["tokens", "usd"]
    limit: float
    used: float
    unpriced_tokens: int
    """Of a limit in money: the tokens that `used` holds at a stand-in price."""
    is_spent: bool

    @property
    def title(self) -> str:
        return {
            "unattended": "unattended work",
            "gateway": "the gateway",
            "agents": f"the agent {self.name}",
            "accounts": f"the account {self.name}",
        }[self.scope]

    @property
    def figures(self) -> str:
        if self.unit == "tokens":
            return f"{self.used:,.0f} of {self.limit:,.0f} tokens"
        text = f"{format_dollars(self.used)} of {format_dollars(self.limit)}"
        if self.unpriced_tokens:
            text += f", with a stand-in price for {self.unpriced_tokens:,} tokens of unknown cost"
        return text


def _budget_of(budgets: Budgets, scope: BudgetScope) -> tuple[str, Budget | None]:
    """Return the key of the scope's budget, and that budget if there is one."""
    if scope.kind in ("unattended", "gateway"):
        return scope.kind, getattr(budgets, scope.kind)
    table, name = getattr(budgets, scope.kind), scope.name
    if name not in table and (scope.kind == "agents" or name != OWNER):
        name = "*"
    return f"{scope.kind}.{name}", table.get(name)


def budget_standings(
    budgets: Budgets, scopes: Iterable[BudgetScope], today: Mapping[BudgetScope, Amount]
) -> Iterator[Standing]:
    for scope in scopes:
        key, budget = _budget_of(budgets, scope)
        amount = today.get(scope) or Amount()
        money = amount.cost + amount.unpriced / budgets.unpriced_tokens_per_usd
        units: tuple[Literal["tokens", "usd"], ...] = ("tokens", "usd")
        for unit, used in zip(units, (amount.tokens, money), strict=True):
            if budget and (limit := getattr(budget, unit)) is not None:
                yield Standing(
                    setting=f"budgets.{key}.{unit}",
                    scope=scope.kind,
                    name=scope.name,
                    unit=unit,
                    limit=limit,
                    used=used,
                    unpriced_tokens=amount.unpriced if unit == "usd" else 0,
                    is_spent=used >= limit,
                )


def describe_reset(calendar: Calendar, now: float, end: float) -> str:
    wait = format_duration(max(end - now, 120) * 1000)
    return f"It starts afresh at {calendar.local(end):%H:%M %Z on %a %d %b}, in {wait}."


def describe_spent(spent: Standing, when: str) -> str:
    return (
        f"Today's budget for {spent.title} is spent: {spent.figures}. {when} "
        f"The setting is `{spent.setting}`."
    )
