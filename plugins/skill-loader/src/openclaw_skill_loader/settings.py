"""`skills`, and the list of skills that each agent may use."""

from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, PositiveInt, SecretStr, StringConstraints

from openclaw import Settings
from openclaw_commons.per_agent import PerAgent

VariableName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class SkillEntry(Settings):
    """The owner's settings for one skill."""

    enabled: bool = True
    api_key: SecretStr | None = None
    env: dict[VariableName, SecretStr] = Field(default_factory=dict)
    config: dict[str, Any] = Field(default_factory=dict)
    """Free-form, for a skill's `requires.config` to name."""


class SkillLimits(Settings):
    """`skills.limits`."""

    max_skills_in_prompt: NonNegativeInt = 150
    max_skills_prompt_chars: NonNegativeInt = 18_000
    max_skill_file_bytes: PositiveInt = 256_000


class _Load(Settings):
    extra_dirs: tuple[str, ...] = ()


class _Skills(Settings):
    entries: dict[str, SkillEntry] = Field(default_factory=dict)
    allow_bundled: tuple[str, ...] | None = None
    load: _Load = Field(default_factory=_Load)
    limits: SkillLimits = Field(default_factory=SkillLimits)


class _Agent(Settings):
    skills: tuple[str, ...] | None = None


class SkillSettings(Settings):
    """This plugin's keys."""

    skills: _Skills = Field(default_factory=_Skills)
    agents: PerAgent[_Agent, _Agent] = Field(default_factory=PerAgent[_Agent, _Agent])

    def allowed_for(self, agent_id: str) -> tuple[str, ...] | None:
        """None allows all. An agent's own list replaces the default one."""
        return self.agents.of(agent_id).skills
