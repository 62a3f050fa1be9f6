"""The skills that come with OpenClaw."""

from __future__ import annotations

from pathlib import Path

from openclaw import hookimpl, lazy_imports

with lazy_imports():
    from openclaw import SkillFolder


@hookimpl
async def register_skills() -> list[SkillFolder]:
    return [SkillFolder("openclaw", Path(__file__).parent)]
