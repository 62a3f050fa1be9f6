"""The Python packages of this install."""

import json
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import Distribution, distributions
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from openclaw import PluginInfo


class InstalledPackages(dict[str, Distribution]):
    """Installed packages by canonical name. The first on the path wins, as for an import."""

    def __init__(self) -> None:
        for package in distributions():
            if names := package.metadata.get_all("Name"):  # A failed install may leave none.
                self.setdefault(canonicalize_name(names[0]), package)

    def package_of(self, plugin: PluginInfo) -> str | None:
        """Return the name of a plugin's package. A single file has none."""
        name = canonicalize_name(plugin.source.partition(" ")[0])
        return name if name in self else None

    def dependents(self, name: str) -> list[str]:
        return sorted(
            other
            for other, package in self.items()
            if other != name and any(each.name == name for each in requirements(package))
        )

    def limits(self, *, without: str) -> Iterator[str]:
        """Yield the versions that packages need, and have. pip heeds only those that it adds."""
        for name, package in self.items():
            for each in requirements(package) if name != without else ():
                if each.specifier and (held := self.get(each.name)):
                    with suppress(ValueError):  # A version from before the standard.
                        if each.specifier.contains(held.version, prereleases=True):
                            yield f"{each.name}{each.specifier}"


def requirements(package: Distribution) -> Iterator[Requirement]:
    """Yield what a package needs here, without its extras, under canonical names."""
    for line in package.requires or ():
        with suppress(InvalidRequirement):
            each = Requirement(line)
            each.name = canonicalize_name(each.name)
            if not each.marker or each.marker.evaluate({"extra": ""}):
                yield each


def plugin_ids(package: Distribution) -> list[str]:
    return sorted(package.entry_points.select(group="openclaw").names)


def origin(package: Distribution) -> dict[str, Any]:
    """Return the installer's record of a folder, file or repository. An index leaves none."""
    return dict(json.loads(package.read_text("direct_url.json") or "{}"))
