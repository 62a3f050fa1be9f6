"""The steps from upstream's config to its nearest equal here."""

from pathlib import Path

from openclaw import Host
from openclaw_migrate.config import agents, channels, models, plugins, restrictions, tools
from openclaw_migrate.config.references import prune_references
from openclaw_migrate.config.section import ConfigSection
from openclaw_migrate.config.variables import SecretResolver
from openclaw_migrate.report import ImportReport
from openclaw_migrate.upstream.directory import UpstreamDirectory
from openclaw_migrate.upstream.files import Json, as_dict, as_list

_BOOKKEEPING = ("$schema", "meta", "wizard")


def translate(
    directory: UpstreamDirectory, host: Host, resolver: SecretResolver, report: ImportReport
) -> tuple[Json, list[Path]]:
    """Return the config, and the workspaces that it names."""
    config = ConfigSection(as_dict(resolver.translate(directory.config)), report)
    config.pop("cron.store")
    config.discard("secrets", "what its references led to is written in their place")
    for kind in ("token", "password"):
        name = f"OPENCLAW_GATEWAY_{kind.upper()}"
        if name in resolver.upstream_only and not config.get(f"gateway.auth.{kind}"):
            config.put(f"gateway.auth.{kind}", resolver.translate(f"${{{name}}}"), f"from {name}")
    agents.normalise_agent_list(config)
    workspaces = agents.relocate_folders(config, directory, host.paths)
    agents.translate_sessions(config, is_sqlite=directory.is_sqlite)
    agents.map_queue_modes(config)
    agents.translate_heartbeats(config, is_sqlite=directory.is_sqlite)
    channels.add_tokens(config, resolver, is_sqlite=directory.is_sqlite)
    channels.translate(config, resolver)
    config.pop("accessGroups")
    restrictions.translate(config, host)
    tools.translate(config, directory.exec_approvals())
    models.translate(config, host, resolver)
    plugins.translate(config, [each.id for each in host.plugins])
    prune_references(config, host, _skill_folders(config, directory, host, workspaces))
    _report_unused_variables(config, resolver)
    for name in _BOOKKEEPING:
        config.pop(name)
    return config.root, workspaces


def _skill_folders(
    config: ConfigSection, directory: UpstreamDirectory, host: Host, workspaces: list[Path]
) -> list[Path]:
    holders = [directory.root, host.paths.state, host.paths.home / ".agents"]
    holders += [folder for each in workspaces for folder in (each, each / ".agents")]
    extra = [directory.find(str(each)) for each in as_list(config.get("skills.load.extraDirs"))]
    return [*(each / "skills" for each in holders), *extra]


def _report_unused_variables(config: ConfigSection, resolver: SecretResolver) -> None:
    env = config / "env"
    for name in sorted(resolver.upstream_only.keys() - resolver.used):
        env.note_skip(name, "no setting names it; if something needs it, put it in .env")
    env.pop("vars")
    for name, value in list(env.data.items()):
        if isinstance(value, str):
            env.pop(name)
