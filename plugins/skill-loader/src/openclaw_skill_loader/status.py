"""The state of an agent's skills as data, for `skills.status`, the commands and the doctor."""

import asyncio
from collections.abc import Collection, Iterator

from openclaw import Host, MethodCall, RpcError, Value
from openclaw_commons.environment import inherited_env
from openclaw_commons.roster import Roster
from openclaw_skill_loader.gating import Obstacle, config_key, configured_env
from openclaw_skill_loader.library import Copy, Problem, Skill, SkillCatalog
from openclaw_skill_loader.prompt import items_that_fit, offered
from openclaw_skill_loader.service import library_of
from openclaw_skill_loader.settings import SkillSettings

_REQUIREMENTS = ("bins", "anyBins", "env", "config", "os")


class Caution(Value):
    """A likely mistake in the setup of a skill that is on."""

    reason: str
    fix: str


class SkillStatus(Value):
    """One skill's source, state and requirements."""

    name: str
    description: str
    source: str
    bundled: bool
    file_path: str
    base_dir: str
    skill_key: str
    primary_env: str | None
    emoji: str | None
    homepage: str | None
    always: bool
    user_invocable: bool
    model_visible: bool
    eligible: bool
    disabled: bool
    blocked_by_allowlist: bool
    requirements: dict[str, tuple[str, ...]]
    missing: dict[str, tuple[str, ...]]
    obstacles: tuple[Obstacle, ...]
    cautions: tuple[Caution, ...]
    shadowed: tuple[Copy, ...]


class SkillsReport(Value):
    """All skills of an agent."""

    agent_id: str
    workspace_dir: str
    managed_skills_dir: str
    skills: tuple[SkillStatus, ...]
    problems: tuple[Problem, ...]
    left_out: tuple[str, ...]
    """Skills that are on but do not fit in the prompt."""


class SkillsStatusParams(Value):
    """Whose skills to report. By default, the default agent's."""

    agent_id: str | None = None


async def skills_status(call: MethodCall, params: SkillsStatusParams) -> SkillsReport:
    if call.caller.is_guest:
        raise RpcError("only the owner may see the skills")
    return await asyncio.to_thread(report, call.host, await catalog_of(call.host, params.agent_id))


async def catalog_of(host: Host, agent_id: str | None) -> SkillCatalog:
    home = await asyncio.to_thread(host.config.get(Roster).home, host.paths, agent_id)
    return await library_of(host).catalog(home.id, home.workspace)


def report(host: Host, catalog: SkillCatalog) -> SkillsReport:
    """Describe every skill in the catalog. This blocks."""
    listed = items_that_fit(catalog, host.config.get(SkillSettings).skills.limits)
    inherited = inherited_env(host)
    return SkillsReport(
        agent_id=catalog.agent_id,
        workspace_dir=str(catalog.workspace),
        managed_skills_dir=str(host.paths.state / "skills"),
        skills=tuple(
            status_of(host, skill, inherited, listed=skill.name in listed)
            for _, skill in sorted(catalog.skills.items())
        ),
        problems=tuple(catalog.problems),
        left_out=tuple(skill.name for skill in offered(catalog) if skill.name not in listed),
    )


def status_of(host: Host, skill: Skill, inherited: Collection[str], *, listed: bool) -> SkillStatus:
    manifest, gates = skill.manifest, skill.manifest.gates
    kinds = {obstacle.kind for obstacle in skill.obstacles}
    return SkillStatus(
        name=skill.name,
        description=manifest.description,
        source=skill.source,
        bundled=skill.source == "bundled",
        file_path=str(skill.file),
        base_dir=str(skill.file.parent),
        skill_key=config_key(manifest),
        primary_env=gates.primary_env,
        emoji=gates.emoji,
        homepage=manifest.homepage or gates.homepage,
        always=gates.always,
        user_invocable=manifest.user_invocable,
        model_visible=listed,
        eligible=not skill.obstacles,
        disabled="disabled" in kinds,
        blocked_by_allowlist="allowlist" in kinds,
        requirements={**gates.requires.to_json(), "os": gates.os},
        missing={
            kind: tuple(
                name for each in skill.obstacles if each.kind == kind for name in each.names
            )
            for kind in _REQUIREMENTS
        },
        obstacles=skill.obstacles,
        cautions=() if skill.obstacles else tuple(_cautions(host, skill, inherited)),
        shadowed=tuple(skill.shadowed),
    )


def _cautions(host: Host, skill: Skill, inherited: Collection[str]) -> Iterator[Caution]:
    manifest, settings = skill.manifest, host.config.get(SkillSettings)
    key, given = config_key(manifest), configured_env(manifest, settings)
    for name in manifest.gates.requires.env:
        # Were asking enough, any skill could have the gateway's keys.
        if name in host.env and name not in inherited and name not in given:
            yield Caution(
                reason=f"{name} is set, but as a secret it is kept from commands",
                fix=f'to hand it over, set skills.entries.{key}.env.{name} to "${{{name}}}"',
            )
    entry = settings.skills.entries.get(key)
    if entry and entry.api_key and not manifest.gates.primary_env:
        yield Caution(
            reason="its apiKey is unused, because the skill names no primaryEnv",
            fix=f"put the key under skills.entries.{key}.env, with its variable's name",
        )
    if manifest.command_dispatch and manifest.command_tool not in host.registry.tools:
        yield Caution(
            reason=f"its command-tool {manifest.command_tool} does not exist",
            fix="install the plugin that has this tool",
        )
