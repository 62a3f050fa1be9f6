"""What `claw doctor` says about who can reach the gateway."""

from openclaw import Finding, Host
from openclaw_client.api import settings as config

SHORTEST_SECRET = 12


async def check_access(host: Host) -> list[Finding]:
    settings = host.config.get(config.GatewaySettings)
    bind, mode = settings.bind_in(host.env), settings.auth_mode_in(host.env)
    if bind == "socket":
        return [Finding("ok", "bind is socket, which only this user can reach")]
    kind, secret = settings.secret_in(host.env)
    is_on_lan = bind == "lan" or (
        bind == "custom" and not (settings.custom_bind_host or "").startswith(("127.", "::1"))
    )
    findings = []
    if mode == "none" and (is_on_lan or bind == "tailnet"):
        is_meant = settings.auth.allow_none_beyond_loopback
        fix = "claw config set gateway.auth.mode token"
        meant = Finding("warning", "other machines reach the gateway with no secret", fix)
        findings.append(meant if is_meant else Finding("error", config.NONE_REFUSED, fix))
    elif mode == "password" and not secret:
        fix = "Set gateway.auth.password or OPENCLAW_GATEWAY_PASSWORD."
        findings.append(Finding("error", "the gateway has no password", fix))
    elif mode != "none" and 0 < len(secret) < SHORTEST_SECRET:
        fix = f"Give gateway.auth.{kind} at least {SHORTEST_SECRET} characters."
        findings.append(Finding("warning", f"the gateway's {kind} is short", fix))
    if is_on_lan and settings.tls.enabled is False and mode != "trusted-proxy":
        message = "the gateway's traffic crosses the network unencrypted"
        fix = "Take gateway.tls.enabled out of the config, unless a proxy or a VPN encrypts it."
        findings.append(Finding("warning", message, fix))
    return findings or [Finding("ok", f"bind is {bind}, and auth is {mode}")]
