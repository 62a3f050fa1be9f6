"""`tools.exec`, for all agents and for each."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, NonNegativeFloat

from openclaw import Settings
from openclaw_commons.per_agent import PerAgent, overlay


def _program(pattern: str) -> str:
    if pattern.startswith(("/", "~/")) or ("/" not in pattern and len(pattern.split()) == 1):
        return pattern
    raise ValueError("name a program without arguments, as in `rg` or `~/bin/backup`")


class ExecPolicy(Settings):
    """Which commands run, which ask first, and for how long."""

    security: Literal["deny", "allowlist", "full"] = "allowlist"
    ask: Literal["off", "on-miss", "always"] = "on-miss"
    timeout_sec: NonNegativeFloat = 1800
    allowlist: tuple[Annotated[str, AfterValidator(_program)], ...] = ()


class _Tools(Settings):
    exec: ExecPolicy = Field(default_factory=ExecPolicy)


class _Agent(Settings):
    tools: _Tools = Field(default_factory=_Tools)


class ToolSettings(Settings):
    """This plugin's keys."""

    tools: _Tools = Field(default_factory=_Tools)
    agents: PerAgent[Settings, _Agent] = Field(default_factory=PerAgent[Settings, _Agent])

    def exec_policy(self, agent_id: str) -> ExecPolicy:
        """Return `tools.exec`, with the keys that this agent sets laid over it."""
        agent = self.agents.entries.get(agent_id)
        return overlay(self.tools.exec, agent.tools.exec) if agent else self.tools.exec
