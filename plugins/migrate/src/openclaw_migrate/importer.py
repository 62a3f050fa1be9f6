"""One pass over an upstream directory, which makes either the plan or the import."""

from copy import deepcopy

from openclaw import ClawError, Host
from openclaw_migrate.config.merging import ConfigMerge
from openclaw_migrate.config.section import format_key
from openclaw_migrate.config.translation import translate
from openclaw_migrate.config.validation import remove_invalid
from openclaw_migrate.config.variables import SecretResolver
from openclaw_migrate.report import ImportJournal, ImportReport, ReportItem
from openclaw_migrate.steps import (
    conversations,
    credentials,
    devices,
    folders,
    jobs,
    leftovers,
    models,
    senders,
)
from openclaw_migrate.steps.context import ImportContext
from openclaw_migrate.upstream.directory import UpstreamDirectory
from openclaw_migrate.upstream.files import as_dict

STEPS = (folders, credentials, devices, senders, jobs, conversations, models, leftovers)


async def run_import(
    host: Host, directory: UpstreamDirectory, *, dry_run: bool
) -> list[ReportItem]:
    """Import into a host that is loaded and not started. Nothing else runs, so this may block."""
    if host.config.error:
        raise ClawError(f"{host.config.error}\nMend that first. Nothing was imported.")
    report, journal = ImportReport(host), ImportJournal(host.paths)
    resolver = SecretResolver(directory, host)
    ours = as_dict(host.config.value(resolved=False))
    config, workspaces = translate(directory, host, resolver, report)
    remove_invalid(valid := deepcopy(config), host, report)
    merge = ConfigMerge(ours, valid, journal, report)
    errors, _ = host.config.try_out(merge.result)
    if errors:
        lines = (f"{format_key(key)}: {why}" for key, why in errors.items())
        lead = f"upstream's settings do not fit with those in {host.paths.config}:"
        raise ClawError("\n".join([lead, *lines, "Nothing was imported."]))
    if merge.changes and not dry_run:
        host.config.set(merge.changes)
    journal |= merge.done
    context = ImportContext(host, directory, config, workspaces, resolver, report, journal, dry_run)
    try:
        for step in STEPS:
            await step.run(context)
    finally:
        if not dry_run:
            journal.save()
    return report.items
