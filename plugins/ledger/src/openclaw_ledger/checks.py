"""For `claw doctor`."""

from __future__ import annotations

import asyncio

from openclaw import Finding, Host, did_you_mean
from openclaw_commons.database import StorageError
from openclaw_commons.roster import MAIN, Roster
from openclaw_ledger import budgets, spending, store
from openclaw_ledger.days import Calendar
from openclaw_ledger.notes import OWNER
from openclaw_ledger.settings import LedgerSettings


async def check(host: Host) -> list[Finding]:
    settings, now = host.config.get(LedgerSettings), host.clock.now()
    agents = {each.id for each in host.config.get(Roster).list} or {MAIN}
    findings = [
        Finding(
            "warning",
            f"budgets.agents.{name} limits nothing, since there is no such agent",
            did_you_mean(name, agents).strip() or "Remove it.",
        )
        for name in sorted(settings.budgets.agents.keys() - agents - {"*"})
    ]
    database = store.database(host.paths)
    if not await asyncio.to_thread(database.path.exists):
        return findings
    try:
        async with database:
            today = await database.read(lambda each: spending.report(each, OWNER, 1, settings, now))
            payers = {row[0] for row in await database.query("SELECT DISTINCT account FROM spend")}
    except StorageError as error:
        fix = "If it is damaged, stop the gateway and run `claw doctor --fix`."
        return [*findings, Finding("error", f"the ledger cannot be read: {error}", fix)]
    # An account that has spent nothing yet may well exist, so only a near miss is reported.
    findings += [
        Finding(
            "warning", f"budgets.accounts.{name} is for an account that has spent nothing", hint
        )
        for name in sorted(settings.budgets.accounts.keys() - payers)
        if (hint := did_you_mean(name, payers - settings.budgets.accounts.keys()).strip())
    ]
    when = budgets.until(Calendar(settings), now, today.resets_at / 1000)
    findings += [
        Finding("warning", budgets.explain(each, when), "See what spent it: claw usage --days 1")
        for each in today.budgets
        if each.is_spent
    ]
    return findings or [Finding("ok", "no budget is spent")]
