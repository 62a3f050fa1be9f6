"""The steps from upstream's config to its nearest equal here."""

from __future__ import annotations

from pathlib import Path

from openclaw import Host
from openclaw_migrate.config import (
    agents,
    channels,
    models,
    plugins,
    references,
    restrictions,
    tools,
)
from openclaw_migrate.config.draft import Section
from openclaw_migrate.config.values import Values
from openclaw_migrate.report import Report
from openclaw_migrate.upstream.directory import Directory
from openclaw_migrate.upstream.files import Json, mapping, sequence

_BOOKKEEPING = ("$schema", "meta", "wizard")


def translate(
    directory: Directory, host: Host, values: Values, report: Report
) -> tuple[Json, list[Path]]:
    """Return the config, and the workspaces that it names."""
    config = Section(mapping(values.translate(directory.config)), report)
    config.take("cron.store")
    config.leave("secrets", "what its references led to is written in their place")
    for kind in ("token", "password"):
        name = f"OPENCLAW_GATEWAY_{kind.upper()}"
        if name in values.upstreams_own and not config.get(f"gateway.auth.{kind}"):
            config.put(f"gateway.auth.{kind}", values.translate(f"${{{name}}}"), f"from {name}")
    agents.list_roster(config)
    workspaces = agents.place_folders(config, directory, host.paths)
    agents.keep_sessions(config, is_sqlite=directory.is_sqlite)
    agents.map_queue_modes(config)
    agents.keep_heartbeats(config, is_sqlite=directory.is_sqlite)
    channels.add_tokens(config, values, is_sqlite=directory.is_sqlite)
    channels.translate(config, values)
    config.take("accessGroups")
    restrictions.translate(config, host)
    tools.translate(config, directory.exec_approvals())
    models.translate(config, host, values)
    plugins.translate(config, [each.id for each in host.plugins])
    references.prune(config, host, _skill_folders(config, directory, host, workspaces))
    _leave_variables(config, values)
    for name in _BOOKKEEPING:
        config.take(name)
    return config.root, workspaces


def _skill_folders(
    config: Section, directory: Directory, host: Host, workspaces: list[Path]
) -> list[Path]:
    holders = [directory.root, host.paths.state, host.paths.home / ".agents"]
    holders += [folder for each in workspaces for folder in (each, each / ".agents")]
    extra = [directory.find(str(each)) for each in sequence(config.get("skills.load.extraDirs"))]
    return [*(each / "skills" for each in holders), *extra]


def _leave_variables(config: Section, values: Values) -> None:
    for name in sorted(values.upstreams_own.keys() - values.used):
        config.child("env").warn(name, "no setting names it; if something needs it, put it in .env")
    config.take("env.vars")
    for name, value in list(mapping(config.get("env")).items()):
        if isinstance(value, str):
            config.child("env").take(name)
