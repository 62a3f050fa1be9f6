"""Why a skill is off for an agent, and what would turn it on. This blocks."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from openclaw import ClawError, Host, Value
from openclaw_skill_loader.manifest import SkillManifest
from openclaw_skill_loader.settings import SkillEntry, SkillSettings


class Obstacle(Value):
    """A reason why a skill is off, and its fix."""

    kind: Literal["disabled", "allowlist", "os", "bins", "anyBins", "env", "config"]
    names: tuple[str, ...] = ()
    reason: str
    fix: str


def config_key(manifest: SkillManifest) -> str:
    return manifest.gates.skill_key or manifest.name


def configured_env(manifest: SkillManifest, settings: SkillSettings) -> dict[str, str]:
    """Return the variables that the owner has given this skill."""
    entry = settings.skills.entries.get(config_key(manifest), SkillEntry())
    secrets = dict(entry.env)
    if entry.api_key and manifest.gates.primary_env:
        secrets.setdefault(manifest.gates.primary_env, entry.api_key)
    return {name: secret.get_secret_value() for name, secret in secrets.items()}


class SkillGate:
    """Finds what keeps skills off, for one scan, in which each program is looked up once."""

    def __init__(self, host: Host, agent_id: str) -> None:
        self._host = host
        self._agent_id = agent_id
        self._settings = host.config.get(SkillSettings)
        self._programs: dict[str, bool] = {}

    def obstacles(self, manifest: SkillManifest, source: str) -> tuple[Obstacle, ...]:
        return (*self._owner_obstacles(manifest, source), *self._unmet_requirements(manifest))

    def _owner_obstacles(self, manifest: SkillManifest, source: str) -> Iterator[Obstacle]:
        skills, key = self._settings.skills, config_key(manifest)
        names = {manifest.name, key}
        if key in skills.entries and not skills.entries[key].enabled:
            setting = f"skills.entries.{key}.enabled"
            yield Obstacle(kind="disabled", reason=f"{setting} is false", fix="set it to true")
        lists = {
            f"the skills list of agent {self._agent_id}": self._settings.allowed_for(
                self._agent_id
            ),
            "skills.allowBundled": skills.allow_bundled if source == "bundled" else None,
        }
        for label, allowed in lists.items():
            if allowed is not None and names.isdisjoint(allowed):
                yield Obstacle(kind="allowlist", reason=f"not in {label}", fix="add it there")

    def _unmet_requirements(self, manifest: SkillManifest) -> Iterator[Obstacle]:
        gates, needs = manifest.gates, manifest.gates.requires
        if gates.os and sys.platform not in gates.os:
            reason = f"only for {', '.join(gates.os)}"
            yield Obstacle(kind="os", names=gates.os, reason=reason, fix="use it on that system")
        if gates.always:
            return
        install = "install it on the gateway's PATH"
        if absent := tuple(name for name in needs.bins if not self._has_program(name)):
            reason = f"needs the program {' and '.join(absent)}"
            yield Obstacle(kind="bins", names=absent, reason=reason, fix=install)
        if needs.any_bins and not any(map(self._has_program, needs.any_bins)):
            reason = f"needs the program {' or '.join(needs.any_bins)}"
            yield Obstacle(kind="anyBins", names=needs.any_bins, reason=reason, fix=install)
        for name in needs.env:
            if not (self._host.env.get(name) or configured_env(manifest, self._settings).get(name)):
                fix = f"set skills.entries.{config_key(manifest)}.env.{name}"
                reason = f"needs the variable {name}"
                yield Obstacle(kind="env", names=(name,), reason=reason, fix=fix)
        for key in needs.config:
            if not self._is_set(key):
                reason = f"needs the setting {key}"
                yield Obstacle(kind="config", names=(key,), reason=reason, fix="set it")

    def _has_program(self, name: str) -> bool:
        if name not in self._programs:
            self._programs[name] = bool(shutil.which(name, path=self._host.env.get("PATH", "")))
        return self._programs[name]

    def _is_set(self, key: str) -> bool:
        with suppress(ClawError):
            return bool(key and self._host.config.value(key))
        return False
