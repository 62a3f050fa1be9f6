"""What `claw doctor` and `claw skills check` have to say about skills."""

import asyncio
from collections.abc import Iterator

from openclaw import Finding, Host, did_you_mean
from openclaw_commons.names import is_near_miss
from openclaw_commons.roster import Roster
from openclaw_skill_loader.settings import SkillSettings
from openclaw_skill_loader.status import SkillsReport, catalog_of, report


async def check_skills(host: Host) -> list[Finding]:
    findings: list[Finding] = []
    known: set[str] = set()
    for agent_id in host.config.get(Roster).homes(host.paths):
        state = await asyncio.to_thread(report, host, await catalog_of(host, agent_id))
        ready = sum(skill.eligible for skill in state.skills)
        findings.append(Finding("ok", f"agent {agent_id}: {ready} of {len(state.skills)} are on"))
        findings += await asyncio.to_thread(skill_warnings, host, state)
        known.update(skill.skill_key for skill in state.skills)
    entries = host.config.get(SkillSettings).skills.entries
    for name in sorted(entries.keys() - known):
        if entries[name].enabled is False and not is_near_miss(name, known):
            continue  # It stays off if it is ever installed.
        message = f"skills.entries.{name} matches no skill.{did_you_mean(name, known)}"
        findings.append(Finding("warning", message, "correct the name, or remove the entry"))
    return list(dict.fromkeys(findings))


def skill_warnings(host: Host, state: SkillsReport) -> list[Finding]:
    """Return the warnings about an agent's skills. This blocks."""
    return [Finding("warning", message, fix) for message, fix in _warnings(host, state)]


def _warnings(host: Host, state: SkillsReport) -> Iterator[tuple[str, str]]:
    settings = host.config.get(SkillSettings)
    for folder in settings.skills.load.extra_dirs:
        if not host.paths.resolve(folder).is_dir():
            message = f"skills.load.extraDirs: {host.paths.resolve(folder)} is not a folder"
            yield message, "correct the path, or remove it"
    for problem in state.problems:
        yield f"{problem.file_path} is not loaded: {problem.reason}", "mend it, or remove it"
    names = {name for skill in state.skills for name in (skill.name, skill.skill_key)}
    wanted = set(settings.allowed_for(state.agent_id) or ())
    for name in sorted(wanted - names):
        message = f"agent {state.agent_id} lists {name!r}, which is no skill."
        yield message + did_you_mean(name, names), "install it, or take it off the list"
    for name in sorted(set(settings.skills.allow_bundled or ()) - names):
        message = f"skills.allowBundled lists {name!r}, which is no skill."
        yield message + did_you_mean(name, names), "correct the name, or take it off the list"
    for skill in state.skills:
        for caution in skill.cautions:
            yield f"skill {skill.name}: {caution.reason}", caution.fix
        # That a bundled skill lacks its program is normal, unless the owner has asked for it.
        named = skill.skill_key in settings.skills.entries or skill.name in wanted
        if (named or not skill.bundled) and not (skill.disabled or skill.blocked_by_allowlist):
            for obstacle in skill.obstacles:
                yield f"skill {skill.name} is off: {obstacle.reason}", obstacle.fix
    if state.left_out:
        yield (
            f"agent {state.agent_id}: {len(state.left_out)} skills do not fit in the prompt, "
            f"from {state.left_out[0]} on",
            "turn some off, or raise skills.limits.maxSkillsInPrompt and maxSkillsPromptChars",
        )
