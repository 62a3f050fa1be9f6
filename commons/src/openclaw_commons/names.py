"""Config keys that name something which only a loaded host knows, such as a channel."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Annotated

from openclaw import Host, did_you_mean, lazy_imports

with lazy_imports():
    from difflib import get_close_matches

MAX_LISTED = 12
NEAR = 0.85
NEAR_IF_SHORT = 0.75


@dataclass(frozen=True)
class Names:
    """Marks a setting's text, as in `Annotated[str, Names("channel", channels, ("none",))]`.

    `claw config`, `claw doctor` and the log warn of text that is no keyword and no known name.
    It is no error, since a plugin that is removed must not make the whole config invalid.
    """

    kind: str
    known: Callable[[Host], Iterable[str]]
    keywords: tuple[str, ...] = ()
    before: str = ""
    """The name is only what comes before this, as in `telegram:1234`."""
    any_case: bool = False
    is_pattern: bool = False
    is_open: bool = False
    """Names that this host does not know may be right, so only a near miss is reported."""

    def fault(self, host: Host, text: str) -> str | None:
        name = text.partition(self.before)[0].strip() if self.before else text
        name = name.lower() if self.any_case else name
        choices = [*self.keywords, *sorted(set(self.known(host)) - set(self.keywords))]
        if name in choices or (self.is_pattern and any(fnmatchcase(c, name) for c in choices)):
            return None
        if self.is_open and not get_close_matches(name, choices, cutoff=NEAR):
            return None
        listed = f" Choose from: {', '.join(choices)}." if 0 < len(choices) <= MAX_LISTED else ""
        return f"there is no {self.kind} {name!r} here.{did_you_mean(name, choices) or listed}"


def is_near_miss(name: str, known: Iterable[str]) -> bool:
    """Return whether it looks like a misspelling. In a short name, one letter counts for more."""
    return bool(get_close_matches(name, known, cutoff=NEAR if len(name) > 6 else NEAR_IF_SHORT))


def channels(host: Host) -> Iterable[str]:
    return host.registry.channels


_COMMANDS = (
    *("system.run", "system.run.prepare", "system.which", "system.notify", "location.get"),
    *("camera.list", "camera.snap", "camera.clip", "screen.record", "screen.snapshot"),
)

CommandName = Annotated[str, Names("command", lambda _: _COMMANDS, is_pattern=True, is_open=True)]
"""The name of a device command, in a hub's or a node's config. A node may offer others too."""
