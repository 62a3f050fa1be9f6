"""`/dreaming on|off|status`."""

import asyncio
from datetime import datetime
from math import isfinite

from openclaw import ClawError, Host, Run
from openclaw_dreaming.schedule import next_sweep, sweep_zone
from openclaw_dreaming.service import DREAMING
from openclaw_dreaming.settings import DreamingSettings


async def dreaming_command(host: Host, run: Run, text: str) -> str:
    service, agent_id = host.services[DREAMING], run.agent_id
    word = text.strip().lower() or "status"
    if word not in ("on", "off", "status"):
        raise ClawError("Use /dreaming on, /dreaming off or /dreaming status.")
    if word != "status" and host.config.get(DreamingSettings).enabled != (word == "on"):
        change = {f"{DreamingSettings.at}.enabled": word == "on"}
        remarks = await asyncio.to_thread(host.config.set, change)
        if host.config.get(DreamingSettings).enabled != (word == "on"):
            raise ClawError("\n".join(["That is saved, but the config has errors:", *remarks]))
    service.follow_config()
    settings = host.config.get(DreamingSettings)
    if not settings.enabled or not service.worker:
        return "Dreaming is off. `/dreaming on` turns it on for every agent."
    await service.worker.catch_up()
    if error := service.worker.errors.get(agent_id):
        return f"Dreaming is on, but failing: {error}"
    signals = await service.worker.consolidator(agent_id).signals.load()
    due, when = next_sweep(host.config, agent_id, host.clock.now()), "never"
    if isfinite(due):
        local = datetime.fromtimestamp(due, sweep_zone(host.config, agent_id))
        when = f"{local:%Y-%m-%d %H:%M %Z}".strip()
    return (
        f"Dreaming is on. Next sweep: {when} (`{settings.frequency}`)."
        f" Candidates: {len(signals.candidates)}. Promotions are explained in DREAMS.md."
    )
