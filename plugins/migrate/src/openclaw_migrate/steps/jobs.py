"""Cron jobs. The scheduler itself remembers which it has taken."""

from openclaw_migrate.config.models import our_ref
from openclaw_migrate.config.references import has_channel
from openclaw_migrate.report import Fate
from openclaw_migrate.steps.context import ImportContext
from openclaw_migrate.steps.models import lacks_provider
from openclaw_migrate.upstream.files import Json, as_dict
from openclaw_scheduler.api import import_jobs

KIND = "job"
_FATES: dict[str, Fate] = {"added": "add", "exists": "present", "refused": "leave"}


async def run(context: ImportContext) -> None:
    with context.report.skip_on_error(KIND, "cron jobs"):
        wanted = []
        for job in context.directory.jobs():
            if "model" in (payload := as_dict(job.get("payload"))):
                payload["model"] = our_ref(payload["model"], context.config)
            if why := _why_unusable(context, job):
                context.report.skip(KIND, str(job.get("name") or job.get("id")), why)
            else:
                wanted.append(job)
        if wanted:
            for each in await import_jobs(context.host.paths, wanted, dry_run=context.dry_run):
                name = f"{each.name} ({each.id[:8]})"
                context.report.note(_FATES[each.status], KIND, name, each.reason)


def _why_unusable(context: ImportContext, job: Json) -> str | None:
    if job.get("declarationKey") or "[managed-by=" in str(job.get("description")):
        return "upstream made it for itself; heartbeats and dreaming are set in the config"
    if job.get("trigger"):
        return "it runs only if a script says so, and here it would run every time"
    policy = job.get("scheduledToolPolicy")
    if isinstance(policy, dict) and policy.get("mode") != "trusted":
        return "it ran with a sender's rights, and here it would have yours; ask for it again"
    payload, delivery = as_dict(job.get("payload")), as_dict(job.get("delivery"))
    channel = delivery.get("channel") or payload.get("channel") or "last"
    is_delivered = delivery.get("mode") != "none" and channel not in ("last", "webchat")
    if is_delivered and not has_channel(context.host, channel):
        return f"it reports to {channel}, and there is no such channel here; ask for it again"
    if lacks_provider(context, payload.get("model")):
        return f"its model {payload['model']} has no provider here; declare that, and import again"
    return None
