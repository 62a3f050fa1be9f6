"""Skills that come in a package."""

from pathlib import Path
from typing import NamedTuple


class SkillFolder(NamedTuple):
    """A folder whose subfolders each hold a SKILL.md."""

    name: str
    path: Path
