"""The host's library, which is imported when it is first needed."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext
from functools import cached_property
from typing import Any

from openclaw import Host, Run, Service, ServiceKey, lazy_imports
from openclaw_tools.api import EXEC_ENV

with lazy_imports():
    from openclaw_skill_loader.library import SkillLibrary


class SkillService:
    """Holds the library, and gives `exec` the variables of the skills that are on."""

    def __init__(self, host: Host) -> None:
        self._host = host

    @cached_property
    def library(self) -> SkillLibrary:
        return SkillLibrary(self._host)

    async def variables(self, run: Run) -> Mapping[str, str]:
        return await self.library.variables(run)


SKILLS = ServiceKey[SkillService]("skills")
SERVICES: tuple[Service[Any], ...] = (
    Service(SKILLS, lambda host: nullcontext(SkillService(host))),
    Service(EXEC_ENV, lambda host: nullcontext(host.services[SKILLS]), after=(SKILLS,)),
)


def library_of(host: Host) -> SkillLibrary:
    """Return the host's library, or a new one for a command or a check, which start no service."""
    return (host.services.get(SKILLS) or SkillService(host)).library
