"""What `claw doctor` says about accounts."""

from openclaw import Finding, Host
from openclaw_accounts.settings import AccountSettings
from openclaw_accounts.store import has_book


async def check_accounts(host: Host) -> list[Finding]:
    issuers = host.config.get(AccountSettings).issuers
    is_in_use = bool(issuers) or await has_book(host.paths)
    if is_in_use and host.config.value("gateway.auth.mode") == "none":
        message = "gateway.auth.mode is none, so whoever leaves out their token counts as the owner"
        return [Finding("warning", message, "claw config set gateway.auth.mode token")]
    return []
