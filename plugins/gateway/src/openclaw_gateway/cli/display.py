"""Text that several commands print: the status summary, a sign-in link, a join command."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from openclaw_client.api import Status, is_on_this_machine
from openclaw_commons.console import inert


def duration(milliseconds: float) -> str:
    for unit, size in (("d", 86_400_000), ("h", 3_600_000), ("min", 60_000)):
        if milliseconds >= 2 * size:
            return f"{milliseconds // size:.0f} {unit}"
    return f"{max(0, milliseconds) // 1000:.0f} s"


def sign_in_link(url: str, code: str) -> str:
    """Put the code in the fragment, which browsers send to no server and so to no access log."""
    scheme, address, *_ = urlsplit(url)
    return f"{scheme.replace('ws', 'http')}://{address}/#code={code}"


def external_url(urls: Iterable[str]) -> str | None:
    """Return the address that another machine is likeliest to reach."""
    return next((url for url in urls if url.startswith("ws") and not is_on_this_machine(url)), None)


def join_command(url: str, fingerprint: str | None, code: str) -> str:
    address = f'"{url}"' if "[" in url else url  # Shells take brackets for a pattern.
    pin = f" --tls-fingerprint sha256:{fingerprint}" if fingerprint else ""
    return f"claw node --gateway {address}{pin} --code {code}"


def summary(status: Status, *more: tuple[str, str]) -> str:
    """Return what `claw up` and `claw status` both show."""
    gateway, config = status.gateway, status.config
    rows = [("Auth", gateway.auth_mode)]
    if gateway.tls_fingerprint:
        rows.append(("TLS", f"sha256:{gateway.tls_fingerprint}"))
    for agent in status.agents:
        if len(status.agents) > 1:
            rows.append(("Agent", agent.id))
        rows.append(("Model", agent.problem or agent.model.primary or "none"))
        rows.append(("Workspace", agent.workspace))
    if not status.agents:
        rows.append(("Agent", "none is running; `claw plugins list` shows why"))
    rows += [("Channel", line) for line in status.channel_summary]
    rows += [("Config", config.path), *more]
    if gateway.pending_devices:
        rows.append(("Pairing", f"{gateway.pending_devices} waiting; see `claw devices list`"))
    failed = (plugin for plugin in status.plugins if plugin.state == "failed")
    rows += [("Failed", f"plugin {plugin.id}: {plugin.reason}") for plugin in failed]
    rows += [("Warning", warning) for warning in config.warnings]
    if config.error:
        rows.append(("Error", f"{config.error}\nThe last good config stays in use."))

    where = " and ".join(gateway.urls)
    lines = [f"OpenClaw {status.runtime_version} is listening on {where} (pid {gateway.pid})"]
    lines += [f"  {name:<11}" + text.replace("\n", "\n" + " " * 13) for name, text in rows]
    if status.agents:
        is_ready = any(agent.model.primary for agent in status.agents)
        lines.append(f"Next: {'claw chat' if is_ready else 'claw setup, then claw chat'}")
    return inert("\n".join(lines))
