"""The gateway methods. Each reads its caller's record, and no other."""

from openclaw import MethodCall
from openclaw_ledger.lookup import find_recent, find_story
from openclaw_ledger.protocol import Recent, RecentParams, Report, Story, UsageParams, WhyParams
from openclaw_ledger.service import LEDGER
from openclaw_ledger.usage_report import usage_report


async def ledger_why(call: MethodCall, params: WhyParams) -> Story:
    store = await call.host.services[LEDGER].writer.flush()
    return await find_story(store, call.caller.account, params)


async def ledger_recent(call: MethodCall, params: RecentParams) -> Recent:
    store = await call.host.services[LEDGER].writer.flush()
    return await find_recent(store, call.caller.account, params)


async def ledger_usage(call: MethodCall, params: UsageParams) -> Report:
    ledger, account = call.host.services[LEDGER], call.caller.account
    store, now = await ledger.writer.flush(), call.host.clock.now()
    return await usage_report(store, account, params.days, ledger.budgets, ledger.calendar, now)
