"""Check that a command line runs only allow-listed programs, and so needs no approval.

This is no shell parser. It accepts a small language that means the same in every POSIX shell:
plain or quoted words, and commands joined by `;`, `&&`, `||` or `|`. It covers nothing else.
"""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

_WORD = r"""(?:[\w@%+=:,./*?~-]|'[^']*'|"[^"$`\\]*")++"""
_COMMAND = re.compile(rf"[ \t]*+({_WORD})((?:[ \t]++{_WORD})*+)[ \t]*+(&&|\|\||[;|]|\Z)")
_GLOBS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class NotAllowlisted(Exception):
    """Says why the allow-list does not cover a command."""


@dataclass(frozen=True)
class Allowlist:
    """The owner's patterns for programs, and the folders that a command is resolved against."""

    patterns: Sequence[str]
    search_path: str
    workdir: Path
    workspace: Path
    home: Path

    def pin(self, line: str) -> str:
        """Return the line with each program as its full path, or raise `NotAllowlisted`.

        What was judged is then what runs: no builtin, function or later file can stand in for it.
        This blocks.
        """
        line = line.strip(" \t\n")
        pinned: list[str] = []
        position, joiner = 0, ";"
        while joiner:
            if not (command := _COMMAND.match(line, position)):
                raise NotAllowlisted("it uses shell syntax that the allow-list does not cover")
            program, arguments, joiner = command.groups()
            pinned.append(f"{shlex.quote(str(self._find(program)))}{arguments} {joiner}")
            position = command.end()
        return " ".join(pinned)

    def _find(self, word: str) -> Path:
        if "=" in word:
            raise NotAllowlisted("it sets environment variables")
        [name] = shlex.split(word)
        if "/" in name:
            place = self.home / name[2:] if word.startswith("~/") else self.workdir / name
            found = shutil.which(str(place))
        else:
            folders = (str(self.workdir / each) for each in self.search_path.split(os.pathsep))
            found = shutil.which(name, path=os.pathsep.join(folders))
        if found:
            program = Path(found)
            if self._by_path(program) or ("/" not in name and self._by_name(program)):
                return program
        raise NotAllowlisted(f"{name[:80]!r} is not on the allow-list")

    def _by_name(self, program: Path) -> bool:
        if not any(_matches(each, program.name) for each in self.patterns if "/" not in each):
            return False
        if any(each.resolve().is_relative_to(self.workspace) for each in (program, program.parent)):
            raise NotAllowlisted(
                f"{program.name!r} is a program in the workspace, not the allow-listed one"
            )
        return True

    def _by_path(self, program: Path) -> bool:
        # The last link is not followed: many programs act by the name that they are called by.
        spellings = [program.parent.resolve() / program.name]
        if ".." not in program.parts:
            spellings.append(program)
        patterns = (
            str(self.home / each[2:]) if each.startswith("~/") else each
            for each in self.patterns
            if "/" in each
        )
        return any(_matches(each, str(spelling)) for each in patterns for spelling in spellings)


def _matches(pattern: str, text: str) -> bool:
    parts = re.split(r"(\*\*/?|[*?])", pattern)
    return bool(re.fullmatch("".join(_GLOBS.get(part, re.escape(part)) for part in parts), text))
