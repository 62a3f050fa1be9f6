"""The running ledger: it listens, and it guards model calls."""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager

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
from openclaw_ledger import budgets
from openclaw_ledger.budgets import Standing
from openclaw_ledger.days import Calendar
from openclaw_ledger.journal import Journal
from openclaw_ledger.notes import Amount, payer_of, reader_of
from openclaw_ledger.recorder import Recorder
from openclaw_ledger.settings import LedgerSettings
from openclaw_ledger.tally import Scope, scopes_of

log = logging.getLogger(__name__)

BUDGET_SPENT = Topic("ledger.budget", Standing, "operator.read")


class Ledger:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.journal = Journal(host)

    @property
    def settings(self) -> LedgerSettings:
        return self.host.config.get(LedgerSettings)

    def today(self) -> str:
        return Calendar(self.settings).day(self.host.clock.now()).isoformat()

    async def judge(self, use: ModelUse) -> Block | None:
        caller, run, limits = use.caller, use.run, self.settings.budgets
        scopes = scopes_of(
            payer_of(caller),
            run.agent_id if run else "",
            unattended=run.is_unattended if run else caller is None,
            on_node=use.purpose == "node",
        )
        is_free = use.model is not None and use.model.prices == Prices(0, 0)

        def counted(amounts: Mapping[Scope, Amount]) -> list[Standing]:
            standings = budgets.standings(limits, scopes, amounts)
            return [each for each in standings if not (is_free and each.unit == "usd")]

        if not counted({}):
            return None
        try:
            await self.journal.load()
        except StorageError as error:
            return self._refuse_unchecked(use, error)
        today = self.journal.tally.today(Calendar(self.settings), self.host.clock.now())
        spent = next((each for each in counted(today.spent) if each.is_spent), None)
        return self._refuse(use, spent, today.ends_at) if spent else None

    def _refuse_unchecked(self, use: ModelUse, error: StorageError) -> Block:
        """What was spent before the start is not known, and may be all that is allowed."""
        bare = "Today's budget cannot be checked, since the ledger cannot be read"
        full = f"{bare}: {error}. If it is damaged, stop the gateway and run `claw doctor --fix`."
        self._tell_owner(use, "unreadable", full)
        caller = use.caller
        return Block(f"{bare}." if caller and (caller.is_guest or caller.has_account) else full)

    def _refuse(self, use: ModelUse, spent: Standing, ends_at: float) -> Block:
        caller = use.caller
        when = budgets.until(Calendar(self.settings), self.host.clock.now(), ends_at)
        full, bare = budgets.explain(spent, when), f"Today's budget is spent. {when}"
        # A limit that is raised and then reached again is news again.
        if self._tell_owner(use, f"{spent.setting}:{spent.name}:{spent.limit}", full):
            self.host.events.publish(BUDGET_SPENT, spent)
        if caller is None:
            return Block(full)
        # Figures and settings are for the owner, and for an account about its own budget.
        is_theirs = (spent.scope, spent.name) == Scope("accounts", caller.user_id)
        if use.message_id:
            trace = Trace(
                message_id=use.message_id,
                stage="budget",
                text=full if is_theirs or not caller.has_account else bare,
                account=reader_of(caller),
            )
            self.host.events.publish(TRACES, trace)
        return Block(full if is_theirs or not caller.is_guest else bare)

    def _tell_owner(self, use: ModelUse, about: str, text: str) -> bool:
        """Tell of each thing once a day, and return whether this was that time."""
        if not self.journal.is_first_notice(day := self.today(), about):
            return False
        log.warning("%s", text)
        if messaging := self.host.services.get(MESSAGING):
            run = use.run
            is_told = run and not (run.is_unattended or run.caller.is_guest)
            chat = run.reply_to if run and is_told else None
            notice = messaging.tell_owners(text, key=f"budget:{day}:{about}", but=chat)
            self.host.tasks.spawn("budget notice", notice)
        return True


LEDGER = ServiceKey[Ledger]("ledger")


@asynccontextmanager
async def open_ledger(host: Host) -> AsyncIterator[Ledger]:
    """It waits for no service, so it starts before and stops after those that do."""
    ledger = Ledger(host)
    recorder = Recorder(ledger)
    try:
        with ExitStack() as undo:
            undo.callback(host.events.subscribe(TRACES, recorder.on_trace))
            undo.callback(host.events.subscribe(HOOK_CALLS, recorder.on_hook))
            undo.callback(host.events.subscribe(RUN_EVENTS, recorder.on_run))
            undo.callback(host.events.subscribe(REMOTE_RUN_EVENTS, recorder.on_run))
            undo.callback(host.events.subscribe(NODE_SPEND, recorder.on_node_spend))
            yield ledger
    finally:
        await ledger.journal.close()
