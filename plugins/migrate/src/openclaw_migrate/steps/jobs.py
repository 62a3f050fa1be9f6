"""Cron jobs. The scheduler itself remembers which it has taken."""

from __future__ import annotations

from openclaw_migrate.config.models import our_ref
from openclaw_migrate.config.references import has_channel
from openclaw_migrate.report import Fate
from openclaw_migrate.steps.models import lacks_provider
from openclaw_migrate.steps.move import Move
from openclaw_migrate.upstream.files import Json, mapping
from openclaw_scheduler.api import import_jobs

KIND = "job"
_FATES: dict[str, Fate] = {"added": "add", "exists": "present", "refused": "leave"}


async def carry(move: Move) -> None:
    with move.report.attempt(KIND, "cron jobs"):
        wanted = []
        for job in move.directory.jobs():
            if "model" in (payload := mapping(job.get("payload"))):
                payload["model"] = our_ref(payload["model"], move.config)
            if why := _why_not(job) or _what_it_lacks(move, job):
                move.report.note("leave", KIND, str(job.get("name") or job.get("id")), why)
            else:
                wanted.append(job)
        if wanted:
            for each in await import_jobs(move.host.paths, wanted, dry_run=move.dry_run):
                name = f"{each.name} ({each.id[:8]})"
                move.report.note(_FATES[each.status], KIND, name, each.reason)


def _what_it_lacks(move: Move, job: Json) -> str | None:
    payload, delivery = mapping(job.get("payload")), mapping(job.get("delivery"))
    channel = delivery.get("channel") or payload.get("channel") or "last"
    is_delivered = delivery.get("mode") != "none" and channel not in ("last", "webchat")
    if is_delivered and not has_channel(move.host, channel):
        return f"it reports to {channel}, and there is no such channel here; ask for it again"
    if lacks_provider(move, payload.get("model")):
        return f"its model {payload['model']} has no provider here; declare that, and import again"
    return None


def _why_not(job: Json) -> str | None:
    if job.get("declarationKey") or "[managed-by=" in str(job.get("description")):
        return "upstream made it for itself; heartbeats and dreaming are set in the config"
    if job.get("trigger"):
        return "it runs only if a script says so, and here it would run every time"
    policy = job.get("scheduledToolPolicy")
    if isinstance(policy, dict) and policy.get("mode") != "trusted":
        return "it ran with a sender's rights, and here it would have yours; ask for it again"
    return None
