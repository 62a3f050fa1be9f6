"""What `claw doctor` says about budgets and the ledger's store."""

from openclaw import Finding, Host, did_you_mean
from openclaw_commons.database import StorageError
from openclaw_commons.per_agent import user_zone
from openclaw_commons.roster import MAIN, Roster
from openclaw_ledger.budgets import describe_reset, describe_spent
from openclaw_ledger.days import Calendar
from openclaw_ledger.records import OWNER
from openclaw_ledger.settings import LedgerSettings
from openclaw_ledger.store import has_store, open_store
from openclaw_ledger.usage_report import usage_report


async def check_budgets(host: Host) -> list[Finding]:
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
    if not await has_store(host.paths):
        return findings
    calendar = Calendar(user_zone(host.config))
    try:
        async with open_store(host.paths) as store:
            today = await usage_report(store, OWNER, 1, settings.budgets, calendar, now)
            payers = await store.payers()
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
    when = describe_reset(calendar, now, today.resets_at / 1000)
    findings += [
        Finding("warning", describe_spent(each, when), "See what spent it: claw usage --days 1")
        for each in today.budgets
        if each.is_spent
    ]
    return findings or [Finding("ok", "no budget is spent")]
