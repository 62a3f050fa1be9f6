"""The ledger's service, which records events and guards model calls."""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from openclaw import (
    HOOK_CALLS,
    MESSAGING,
    NODE_SPEND,
    REMOTE_RUN_EVENTS,
    RUN_EVENTS,
    TRACES,
    Block,
    Host,
    ModelUse,
    Prices,
    ServiceKey,
    Topic,
    Trace,
)
from openclaw_commons.database import StorageError
from openclaw_commons.per_agent import user_zone
from openclaw_ledger.budgets import Standing, budget_standings, describe_reset, describe_spent
from openclaw_ledger.daily_spend import BudgetScope, scopes_of
from openclaw_ledger.days import Calendar
from openclaw_ledger.recorder import EventRecorder
from openclaw_ledger.records import Amount, payer_of, reader_of
from openclaw_ledger.settings import Budgets, LedgerSettings
from openclaw_ledger.writer import LedgerWriter

log = logging.getLogger(__name__)

BUDGET_SPENT = Topic("ledger.budget", Standing, "operator.read")


class Ledger:
    """Holds the writer, and refuses model calls whose budget is spent."""

    def __init__(self, host: Host, writer: LedgerWriter) -> None:
        self._host, self.writer = host, writer

    @property
    def budgets(self) -> Budgets:
        return self._host.config.get(LedgerSettings).budgets

    @property
    def calendar(self) -> Calendar:
        return Calendar(user_zone(self._host.config))

    async def check_budgets(self, use: ModelUse) -> Block | None:
        caller, run, budgets = use.caller, use.run, self.budgets
        scopes = scopes_of(
            payer_of(caller),
            run.agent_id if run else "",
            unattended=run.is_unattended if run else caller is None,
            on_node=use.purpose == "node",
        )
        is_free = use.model is not None and use.model.prices == Prices(0, 0)

        def counted(amounts: Mapping[BudgetScope, Amount]) -> list[Standing]:
            standings = budget_standings(budgets, scopes, amounts)
            return [each for each in standings if not (is_free and each.unit == "usd")]

        if not counted({}):
            return None
        try:
            await self.writer.load()
        except StorageError as error:
            return self._refuse_unchecked(use, error)
        today = self.writer.daily_spend.today(self.calendar, self._host.clock.now())
        spent = next((each for each in counted(today.spent) if each.is_spent), None)
        return self._refuse(use, spent, today.ends_at) if spent else None

    def _refuse_unchecked(self, use: ModelUse, error: StorageError) -> Block:
        """Fail closed: what was spent before the start is unknown, and may be the whole budget."""
        bare = "Today's budget cannot be checked, since the ledger cannot be read"
        full = f"{bare}: {error}. If it is damaged, stop the gateway and run `claw doctor --fix`."
        self._notify_owner(use, "unreadable", full)
        caller = use.caller
        return Block(f"{bare}." if caller and (caller.is_guest or caller.has_account) else full)

    def _refuse(self, use: ModelUse, spent: Standing, ends_at: float) -> Block:
        caller = use.caller
        when = describe_reset(self.calendar, self._host.clock.now(), ends_at)
        full, bare = describe_spent(spent, when), f"Today's budget is spent. {when}"
        # A limit that is raised and then reached again is reported again.
        if self._notify_owner(use, f"{spent.setting}:{spent.name}:{spent.limit}", full):
            self._host.events.publish(BUDGET_SPENT, spent)
        if caller is None:
            return Block(full)
        # Figures and settings are for the owner, and for an account about its own budget.
        is_own_budget = (spent.scope, spent.name) == BudgetScope("accounts", caller.user_id)
        if use.message_id:
            trace = Trace(
                message_id=use.message_id,
                stage="budget",
                text=full if is_own_budget or not caller.has_account else bare,
                account=reader_of(caller),
            )
            self._host.events.publish(TRACES, trace)
        return Block(full if is_own_budget or not caller.is_guest else bare)

    def _notify_owner(self, use: ModelUse, about: str, text: str) -> bool:
        """Notify the owner once a day of each subject. Return whether this was that time."""
        day = self.calendar.day(self._host.clock.now()).isoformat()
        if not self.writer.add_notice(day, about):
            return False
        log.warning("%s", text)
        if messaging := self._host.services.get(MESSAGING):
            run = use.run
            sees_refusal = run and not (run.is_unattended or run.caller.is_guest)
            chat = run.reply_to if run and sees_refusal else None
            notice = messaging.tell_owners(text, key=f"budget:{day}:{about}", but=chat)
            self._host.tasks.spawn("budget notice", notice)
        return True


LEDGER = ServiceKey[Ledger]("ledger")


@asynccontextmanager
async def open_ledger(host: Host) -> AsyncIterator[Ledger]:
    """Start recording. It waits for no service, so it outlives all of those that do."""
    async with aclosing(LedgerWriter(host)) as writer, AsyncExitStack() as subscriptions:
        recorder, subscribe = EventRecorder(host, writer), host.events.subscribe
        subscriptions.callback(subscribe(TRACES, recorder.on_trace))
        subscriptions.callback(subscribe(HOOK_CALLS, recorder.on_hook))
        subscriptions.callback(subscribe(RUN_EVENTS, recorder.on_run))
        subscriptions.callback(subscribe(REMOTE_RUN_EVENTS, recorder.on_run))
        subscriptions.callback(subscribe(NODE_SPEND, recorder.on_node_spend))
        yield Ledger(host, writer)
