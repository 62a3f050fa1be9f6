"""What `claw plugins install` was given. Reading it runs none of its code."""

import codecs
import os
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from openclaw import ClawError
from openclaw_admin.plugins.first_party import SHORT_NAMES

_URL = re.compile(r"[a-z][a-z+]+://")
_ARCHIVES = (".whl", ".tar.gz", ".zip")
_NOT_SOURCE = (".git", ".venv", ".pytest_cache", ".ruff_cache", "__pycache__", "node_modules")


@dataclass(frozen=True)
class InstallSource:
    """A path, a URL or a name to install from."""

    target: str
    """As pip takes it, without extras."""
    name: str | None = None
    """The package's, where that is known without a build."""
    extras: str = ""
    path: Path | None = None
    is_url: bool = False

    @property
    def is_name(self) -> bool:
        return not (self.path or self.is_url)

    @property
    def needs_building(self) -> bool:
        return not self.is_name and not _file_part(self.target).endswith(".whl")

    @property
    def shown(self) -> str:
        if self.is_name:
            return "the package index"
        return str(self.path or re.sub(r"(?<=://)[^/]*@|\?[^#]*", "", self.target))

    def files(self) -> Iterator[str]:
        """Yield a folder's own files."""
        for folder, inside, names in os.walk(self.path) if self.path else ():
            inside[:] = sorted(each for each in inside if each not in _NOT_SOURCE)
            yield from (os.path.relpath(Path(folder, name), self.path) for name in sorted(names))


def read(text: str) -> InstallSource:
    if scp := re.fullmatch(r"(git@[\w.-]+):(.+)", text):
        text = f"ssh://{scp[1]}/{scp[2]}"
    if _URL.match(text):
        is_plain = "+" in text.partition(":")[0] or _file_part(text).endswith(_ARCHIVES)
        return InstallSource(text if is_plain else f"git+{text}", is_url=True)
    place, bracket, extras = text.rpartition("[") if text.endswith("]") else (text, "", "")
    path = Path(os.path.expanduser(place))  # noqa: PTH111 - Path's raises for an unknown user
    looks_like_path = re.search(r"^[.~]|[/\\]|\.py$", place) or place.endswith(_ARCHIVES)
    if (looks_like_path and "://" not in text) or (path / "pyproject.toml").is_file():
        path = path.resolve()
        return InstallSource(path.as_uri(), _name_of(path), bracket + extras, path)
    try:
        wanted = Requirement(SHORT_NAMES.get(text, text))  # It may stand for an extra.
    except InvalidRequirement:
        raise ClawError(f"{text!r} is not a path, a wheel, a git URL or a package's name") from None
    name = SHORT_NAMES.get(canonicalize_name(wanted.name), canonicalize_name(wanted.name))
    extras = f"[{','.join(sorted(wanted.extras))}]" if wanted.extras else ""
    return InstallSource(
        wanted.url or f"{name}{wanted.specifier}", name, extras, is_url=bool(wanted.url)
    )


def _file_part(url: str) -> str:
    """A signed link has a query after the file's name, and a hash comes as a fragment."""
    return url.partition("#")[0].partition("?")[0]


def _name_of(path: Path) -> str | None:
    if not path.exists():
        raise ClawError(f"there is no file or folder {path}")
    if path.suffix == ".whl":
        return canonicalize_name(path.name.partition("-")[0])
    if path.is_file():
        if path.suffix == ".py":
            raise ClawError(
                "a single file needs no installing: copy it to the state directory's plugins folder"
            )
        return None
    if (file := path / "pyproject.toml").is_file():
        if (raw := file.read_bytes()).startswith(codecs.BOM_UTF8):
            raise ClawError(f"{file} starts with a BOM, which pip refuses. Save it as plain UTF-8.")
        try:
            project = tomllib.loads(raw.decode()).get("project", {})
        except ValueError as error:
            raise ClawError(f"{file}: {error}") from None
        if "openclaw" in project.get("entry-points", {}) or not (path / "SKILL.md").exists():
            return canonicalize_name(str(project["name"])) if "name" in project else None
    if (path / "SKILL.md").exists():
        raise ClawError(
            f"{path} is a skill, not a plugin, and nothing in it was run. "
            "Read it with `claw skills info PATH`, then copy it to the workspace's skills folder."
        )
    if not (path / "setup.py").is_file():
        raise ClawError(f"{path} has no pyproject.toml. `claw plugins new` writes a package.")
    return None
