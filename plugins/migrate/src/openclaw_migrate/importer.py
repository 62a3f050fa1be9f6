"""One pass over an upstream directory: the plan, or the deed."""

from __future__ import annotations

from copy import deepcopy

from openclaw import ClawError, Host
from openclaw_migrate.config.draft import spell
from openclaw_migrate.config.fitting import fit
from openclaw_migrate.config.merging import Merge
from openclaw_migrate.config.translation import translate
from openclaw_migrate.config.values import Values
from openclaw_migrate.report import Item, Journal, Report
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
from openclaw_migrate.steps.move import Move
from openclaw_migrate.upstream.directory import Directory
from openclaw_migrate.upstream.files import mapping


async def run(host: Host, directory: Directory, *, dry_run: bool) -> list[Item]:
    """`host` is loaded and not started. It blocks, since nothing else runs in its loop."""
    if host.config.error:
        raise ClawError(f"{host.config.error}\nMend that first. Nothing was imported.")
    report, journal, values = Report(host), Journal(host.paths), Values(directory, host)
    ours = mapping(host.config.value(resolved=False))
    config, workspaces = translate(directory, host, values, report)
    fit(fitted := deepcopy(config), host, report)
    merge = Merge(ours, fitted, journal, report)
    errors, _ = host.config.try_out(merge.result)
    if errors:
        lines = (f"{spell(key)}: {why}" for key, why in errors.items())
        lead = f"upstream's settings do not fit with those in {host.paths.config}:"
        raise ClawError("\n".join([lead, *lines, "Nothing was imported."]))
    if merge.changes and not dry_run:
        host.config.set(merge.changes)
    journal |= merge.done
    move = Move(host, directory, config, values, report, journal, dry_run)
    try:
        await folders.carry(move, workspaces)
        for step in (credentials, devices, senders, jobs, conversations):
            await step.carry(move)
        await models.check(move)
        leftovers.list_them(move, workspaces)
    finally:
        if not dry_run:
            journal.save()
    return report.items
