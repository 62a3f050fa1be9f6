"""What `claw doctor` checks of Honcho. It sends no note or message."""

from contextlib import aclosing

from openclaw import Finding, Host
from openclaw_memory_honcho.client import NOT_SET_UP, HonchoClient, HonchoRequestError
from openclaw_memory_honcho.settings import HonchoSettings
from openclaw_memory_honcho.store import open_store


async def check_honcho(host: Host) -> list[Finding]:
    settings = host.config.get(HonchoSettings)
    chosen = host.config.value("memory.backend") or host.config.value("plugins.slots.memory")
    has_notes = str(chosen).lower().endswith("honcho")
    if not settings.is_on:
        lacking = Finding("error", "memory.backend is honcho, but SQLite stands in", NOT_SET_UP)
        return [lacking] if has_notes else []
    try:
        async with (
            open_store(host.paths) as store,
            aclosing(HonchoClient(host, store)) as client,
            client.use() as sdk,
        ):
            await sdk.aio.queue_status()
    except HonchoRequestError as failure:
        fix = f"Start the server, or mend baseUrl and apiKey under {settings.at}."
        return [Finding("error", str(failure), fix)]
    sent = ["owners' conversations"] * settings.conversations + ["notes"] * has_notes
    where = f"Honcho at {settings.url}, workspace {client.workspace},"
    return [Finding("ok", f"{where} is sent {' and '.join(sent) or 'nothing'}")]
