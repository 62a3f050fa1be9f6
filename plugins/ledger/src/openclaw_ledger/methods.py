"""The gateway methods. Each reads its caller's record, and no other."""

from openclaw import MethodCall
from openclaw_ledger.lookup import find_recent, find_story
from openclaw_ledger.protocol import Recent, RecentParams, Report, Story, UsageParams, WhyParams
from openclaw_ledger.service import LEDGER
from openclaw_ledger.store import LedgerStore
from openclaw_ledger.usage_report import usage_report


async def ledger_why(call: MethodCall, params: WhyParams) -> Story:
    return await find_story(await _store(call), call.caller.account, params)


async def ledger_recent(call: MethodCall, params: RecentParams) -> Recent:
    return await find_recent(await _store(call), call.caller.account, params)


async def ledger_usage(call: MethodCall, params: UsageParams) -> Report:
    store, ledger, now = await _store(call), call.host.services[LEDGER], call.host.clock.now()
    account = call.caller.account
    return await usage_report(store, account, params.days, ledger.budgets, ledger.calendar, now)


async def _store(call: MethodCall) -> LedgerStore:
    return await call.host.services[LEDGER].writer.flush()
