"""`claw skills`. It reads the disk and the config, and starts nothing."""

import asyncio
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import islice
from pathlib import Path

import click

from openclaw import Host, Value
from openclaw_commons.console import agent_option, echo, echo_json, json_option
from openclaw_commons.environment import inherited_env
from openclaw_skill_loader.checks import skill_warnings
from openclaw_skill_loader.library import SkillCatalog
from openclaw_skill_loader.locations import FILE
from openclaw_skill_loader.manifest import printable
from openclaw_skill_loader.service import library_of
from openclaw_skill_loader.status import SkillStatus, catalog_of, report, status_of

MAX_FILES = 500


class SkillFile(Value):
    """A file in a skill's folder, as `claw skills info` shows it."""

    path: str
    size: int
    executable: bool
    link: str | None


@click.group()
def skills() -> None:
    """See which skills there are, which copy won, and why one is off."""


@skills.command("list")
@agent_option
@json_option
def list_skills(agent: str | None, as_json: bool) -> None:
    """List the skills, on or off."""
    state = report(*asyncio.run(_load(agent)))
    if as_json:
        return echo_json(state.to_json())
    width = max((len(skill.name) for skill in state.skills), default=0)
    lines = [
        f"{skill.name:{width}}  {'on' if skill.eligible else 'off':3}  {skill.source:9}  "
        + (_why_off(skill) or skill.description[:80])
        + "".join(f" (hides the {copy.source} copy)" for copy in skill.shadowed)
        for skill in state.skills
    ]
    lines += (f"not loaded: {each.file_path}: {each.reason}" for each in state.problems)
    return _print(lines or [f"No skills. Put one in {state.workspace_dir}/skills/NAME/{FILE}."])


@skills.command()
@click.argument("name")
@agent_option
@json_option
def info(name: str, agent: str | None, as_json: bool) -> None:
    """Show a skill's source, state, files and instructions.

    NAME may also be a path, such as ./download, to look at a skill before you install it.
    """
    host, catalog = asyncio.run(_load(agent))
    if Path(name).name != name:
        path = Path(name).absolute()
        skill = library_of(host).preview(path / FILE if path.is_dir() else path, catalog.agent_id)
        status = status_of(host, skill, inherited_env(host), listed=False)
    else:
        skill = catalog.find(name)
        status = next(each for each in report(host, catalog).skills if each.name == skill.name)
    files = list(islice(_files(skill.file.parent), MAX_FILES + 1))
    files, more, instructions = files[:MAX_FILES], len(files) > MAX_FILES, skill.instructions()
    if as_json:
        extra = {"files": [file.to_json() for file in files], "moreFiles": more}
        return echo_json(status.to_json() | extra | {"instructions": instructions})
    rest = [f"  and more: only {MAX_FILES} are shown"] if more else []
    return _print([*_facts(status), "Files:", *map(_file_line, files), *rest, "", instructions])


@skills.command()
@agent_option
@json_option
def check(agent: str | None, as_json: bool) -> None:
    """Say why each skill that is off is off. Exits with 1 if a skill cannot be loaded."""
    host, catalog = asyncio.run(_load(agent))
    state = report(host, catalog)
    warnings = skill_warnings(host, state)
    ready = [skill.name for skill in state.skills if skill.eligible]
    off = {skill.name: skill.obstacles for skill in state.skills if not skill.eligible}
    if as_json:
        reasons = {name: [each.to_json() for each in why] for name, why in off.items()}
        echo_json({"on": ready, "off": reasons, "warnings": list(map(asdict, warnings))})
    else:
        lines = [f"{len(ready)} on, {len(off)} off, {len(state.problems)} not loaded"]
        remarks = {
            f"skill {name} is off: {each.reason}": each.fix
            for name, why in off.items()
            for each in why
        } | {each.message: each.fix for each in warnings}
        _print([*lines, *(f"{message}\n  fix: {fix}" for message, fix in remarks.items())])
    if state.problems:
        raise SystemExit(1)


async def _load(agent: str | None) -> tuple[Host, SkillCatalog]:
    host = Host()
    await host.load()
    if host.config.error:
        click.echo(f"{host.config.error}\nThis shows the last good config.", err=True)
    return host, await catalog_of(host, agent)


def _why_off(skill: SkillStatus) -> str:
    return "; ".join(obstacle.reason for obstacle in skill.obstacles)


def _facts(skill: SkillStatus) -> Iterator[str]:
    yield f"{skill.name}: {skill.description}"
    yield f"State: {'on' if skill.eligible else 'off'}"
    yield from (f"  {each.reason}; {each.fix}" for each in skill.obstacles)
    yield from (f"  {each.reason}; {each.fix}" for each in skill.cautions)
    yield f"Source: {skill.source}, {skill.file_path}"
    yield from (f"Hides: {copy.source}, {copy.file_path}" for copy in skill.shadowed)
    if skill.homepage:
        yield f"Homepage: {skill.homepage}"
    for kind, names in skill.requirements.items():
        if names:
            yield f"Requires {kind}: {', '.join(names)}"


def _files(folder: Path) -> Iterator[SkillFile]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name != ".git")
        links = [name for name in folders if Path(parent, name).is_symlink()]
        for path in (Path(parent, name) for name in sorted(names + links)):
            status, is_link = path.lstat(), path.is_symlink()
            yield SkillFile(
                path=printable(path.relative_to(folder).as_posix()),
                size=status.st_size,
                executable=not is_link and bool(status.st_mode & 0o111),
                link=printable(str(path.readlink())) if is_link else None,
            )


def _file_line(file: SkillFile) -> str:
    kind = f"link to {file.link}" if file.link else f"{file.size} bytes"
    return f"  {file.path} ({kind}{', executable' if file.executable else ''})".replace("\n", " ")


def _print(lines: Iterable[str]) -> None:
    echo("\n".join(lines))
