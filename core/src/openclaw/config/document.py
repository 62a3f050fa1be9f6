"""YAML text as plain data that remembers where each key stands."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode
from ruamel.yaml.scanner import Scanner, ScannerError

from openclaw.errors import ConfigError

Key = tuple[str | int, ...]

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 32
MAX_VALUES = 100_000
MAX_CHARS = 8 * MAX_BYTES

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")
_KEY_PART = re.compile(r"""\[(\d+)\]|\["([^"]*)"\]|([^.\[\]]+)""")
_COLON = re.compile(r"\s*:")
_SLASH_COMMENT = re.compile(r"(^|[\s,{\[])(//|/\*)")
_USE_SPACES = "replace the no-break spaces with plain ones"
_USE_HASH = "comments start with #, not with // or /*"
_SPACE_COLON = "put a space after the colon, as in `key: value`"
_QUOTE_IT = "a value that starts with {} needs quotes"


@dataclass(frozen=True)
class UnsetVariable:
    """Stands for a value whose variable is not set. It is an error only for a key in use."""

    variable: str


class _FloatWithText(float):
    """A number that keeps its spelling, so that `4.10` loses nothing when it is read as text."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


class _Size(NamedTuple):
    levels: int
    values: int
    chars: int


class _Scanner(Scanner):
    """The library limits depth only after looking ahead, which takes seconds over `[[[[`."""

    def fetch_flow_collection_start(self, *arguments: Any, **keywords: Any) -> None:
        if self.flow_level >= MAX_DEPTH:
            problem = f"it is nested more than {MAX_DEPTH} levels deep"
            raise ScannerError(problem=problem, problem_mark=self.reader.get_mark())
        super().fetch_flow_collection_start(*arguments, **keywords)


class ConfigDocument:
    """A config file's text, its plain `data`, and ruamel's nodes under `root`.

    With `env`, each `${VAR}` is replaced. A key with no value counts as absent.
    """

    def __init__(self, file: Path, raw: bytes, env: Mapping[str, str] | None) -> None:
        self.file, self.raw, self._env = file, raw, env
        self.lines: dict[Key, int] = {}
        self.variables: dict[Key, set[str]] = {}
        self._sizes: dict[Node, _Size] = {}
        self._scalars: dict[Node, tuple[Any, set[str]]] = {}
        self._checked_names: set[Node] = set()
        if len(raw) > MAX_BYTES:
            raise ConfigError(f"{file}: the file is larger than 1 MiB")
        try:
            self.text = raw.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = raw.count(b"\n", 0, error.start) + 1
            raise ConfigError(f"{file}:{line}: this is not UTF-8; save the file as UTF-8") from None
        self.root = self._compose()
        if self.root:
            self._measure(self.root, 0)
        self.data = self._convert(self.root, ()) if self.root else None

    @classmethod
    def read(cls, file: Path, env: Mapping[str, str]) -> ConfigDocument:
        """Parse a file. A missing one counts as empty. This blocks."""
        return cls(file, read_file(file), env)

    @cached_property
    def unresolved(self) -> ConfigDocument:
        """The same document, with each `${VAR}` as it is written."""
        return ConfigDocument(self.file, self.raw, None)

    def at(self, key: Key) -> Any:
        """Return the data under a key, or None."""
        value = self.data
        for part in key:
            if isinstance(value, list) and str(part).isdecimal() and int(part) < len(value):
                value = value[int(part)]
            elif isinstance(value, dict):
                value = value.get(str(part))
            else:
                return None
        return value

    def lacks_variable(self, key: Key) -> bool:
        """Whether the value under a key names a variable that is not set."""
        return isinstance(self.at(key), UnsetVariable)

    def describe(self, key: Key, message: str) -> str:
        """Return `message` behind the file, the line and the key that it is about."""
        nearest = next((key[:n] for n in range(len(key), 0, -1) if key[:n] in self.lines), ())
        place = f"{self.file}:{self.lines[nearest]}" if nearest else str(self.file)
        return f"{place}: {format_key(key)}: {message}" if key else f"{place}: {message}"

    def describe_all(self, messages: Mapping[Key, str]) -> list[str]:
        return [self.describe(key, message) for key, message in messages.items()]

    def _compose(self) -> Node | None:
        yaml = YAML(typ="safe", pure=True)
        yaml.Scanner, yaml.max_depth = _Scanner, MAX_DEPTH
        try:
            root: Node | None = yaml.compose(self.text)
        except MarkedYAMLError as error:
            raise self._explain(error) from None
        except YAMLError:
            raise ConfigError(f"{self.file}: this is not plain text; save it as UTF-8") from None
        return root

    def _explain(self, error: MarkedYAMLError) -> ConfigError:
        """Name the likely cause. The library's own message quotes the line, secrets and all."""
        lines = self.text.split("\n")
        last = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
        first = error.context_mark.line if error.context_mark else max(last - 1, 0)
        for number in range(last, first - 1, -1):
            bare = re.sub(r""""[^"]*"|'[^']*'|(^|\s)#.*""", "", lines[number])
            for suspect, cause in (
                (_SLASH_COMMENT.search(bare), _USE_HASH),
                (bare.startswith("```"), "remove the ``` lines around the text"),
                ("\xa0" in bare, _USE_SPACES),
                ("\t" in bare, "YAML takes spaces, not tabs"),
                (re.search(r"[{\[,].*\$\{", bare), 'inside brackets, quote it: "${NAME}"'),
                (re.search(r"\w:[\[{]", bare), _SPACE_COLON),
                (
                    number and bare.startswith("---"),
                    "remove the --- line; a config is one document",
                ),
            ):
                if suspect:
                    return ConfigError(f"{self.file}:{number + 1}: {cause}")
        cause = f"this is not valid YAML: {error.problem}"
        for word, sign in (("undefined alias", "*"), ("undefined tag", "!")):
            if word in cause:  # It goes on to quote the value.
                cause = _QUOTE_IT.format(sign)
        return ConfigError(f"{self.file}:{last + 1}: {cause}")

    def _measure(self, node: Node, depth: int) -> _Size:
        """Refuse what aliases would make too large, without expanding any of them."""
        if node in self._sizes:
            size = self._sizes[node]
        elif isinstance(node.value, str) or depth > MAX_DEPTH:
            size = _Size(0, 1, len(node.value))
        else:
            is_mapping = isinstance(node, MappingNode)
            children = [value for _, value in node.value] if is_mapping else node.value
            parts = [self._measure(child, depth + 1) for child in children]
            names = sum(len(name.value) for name, _ in node.value) if is_mapping else 0
            size = self._sizes[node] = _Size(
                max((part.levels + 1 for part in parts), default=0),
                1 + sum(part.values for part in parts),
                names + sum(part.chars for part in parts),
            )
        if depth + size.levels > MAX_DEPTH or size.values > MAX_VALUES or size.chars > MAX_CHARS:
            limits = f"{MAX_DEPTH} levels, {MAX_VALUES} values or {MAX_CHARS >> 20} MiB"
            line = node.start_mark.line + 1
            raise ConfigError(f"{self.file}:{line}: its values and aliases expand past {limits}")
        return size

    def _convert(self, node: Node, key: Key) -> Any:
        if isinstance(node, MappingNode):
            return self._mapping(node, key)
        if isinstance(node, SequenceNode):
            for index, item in enumerate(node.value):
                self.lines[*key, index] = item.start_mark.line + 1
            return [self._convert(item, (*key, index)) for index, item in enumerate(node.value)]
        if node not in self._scalars:  # An alias repeats the node, which is read only once.
            names = {name for escaped, name in _VARIABLE.findall(node.value) if not escaped}
            self._scalars[node] = self._scalar(node, names), names
        value, names = self._scalars[node]
        if names:
            self.variables[key] = names
        return value

    def _mapping(self, node: MappingNode, key: Key) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for name_node, value_node in node.value:
            name, line = name_node.value, name_node.start_mark.line + 1
            if not isinstance(name, str):
                raise ConfigError(f"{self.file}:{line}: a key must be a plain name")
            # YAML reads `{port:1}` as one key with no value, which would count as absent.
            if ":" in name and not name_node.style and not self._has_colon_after(name_node):
                raise ConfigError(f"{self.file}:{line}: {_SPACE_COLON}")
            if name == "<<":
                many = isinstance(value_node, SequenceNode)
                for base in value_node.value if many else [value_node]:
                    if not isinstance(inherited := self._convert(base, key), dict):
                        raise ConfigError(f"{self.file}:{line}: << takes a mapping")
                    merged = inherited | merged
                continue
            earlier = self.lines.get((*key, name))
            self.lines[*key, name] = line
            if name_node not in self._checked_names:
                self._refuse_lookalikes(name_node, line)
                self._checked_names.add(name_node)
            if name in own:
                raise ConfigError(self.describe((*key, name), f"already set on line {earlier}"))
            own[name] = self._convert(value_node, (*key, name))
        return {name: value for name, value in (merged | own).items() if value is not None}

    def _has_colon_after(self, node: Node) -> bool:
        return bool(_COLON.match(self.text, node.end_mark.index))

    def _scalar(self, node: Node, variables: set[str]) -> Any:
        text: str = node.value
        kind = str(node.tag).rpartition(":")[2]
        self._refuse_lookalikes(node, node.start_mark.line + 1)
        with suppress(ValueError):
            # `+15550100` and `007` stay text, which a setting that wants a number still takes.
            if kind == "int" and str(int(text)) == text:
                return int(text)
            if kind == "float" and math.isfinite(number := _FloatWithText(text)):
                return number
        if kind == "bool":
            return text.lower() in ("true", "yes", "y", "on")
        return None if kind == "null" else self._substitute(text, variables)

    def _refuse_lookalikes(self, node: Node, line: int) -> None:
        """YAML would take these pasted forms for ordinary text, and misread them in silence."""
        if str(node.tag).startswith("!"):
            raise ConfigError(f"{self.file}:{line}: {_QUOTE_IT.format('!')}")
        if getattr(node, "style", None):
            return
        if node.anchor and not node.value:
            raise ConfigError(f"{self.file}:{line}: {_QUOTE_IT.format('&')}")
        if re.search(r"(^|\s)(//|/\*)(\s|$)|\s//|^//[^/]*$", node.value):
            raise ConfigError(f"{self.file}:{line}: {_USE_HASH}")
        if node.value[:1] in ("“", "‘", "„"):
            raise ConfigError(f'{self.file}:{line}: use straight quotes ("), not curly ones')
        if node.value != node.value.strip() or _has_no_break_syntax(node.value):
            raise ConfigError(f"{self.file}:{line}: {_USE_SPACES}")

    def _substitute(self, text: str, names: set[str]) -> str | UnsetVariable:
        if (env := self._env) is None:
            return text
        if missing := sorted(name for name in names if not env.get(name)):
            return UnsetVariable(missing[0])
        return _VARIABLE.sub(lambda found: found[0][1:] if found[1] else env[found[2]], text)


def _has_no_break_syntax(text: str) -> bool:
    """With a plain space there, this text would be a key, a list's item or a comment."""
    return "\xa0" in text and bool(re.search(r"^(-|[\w.-]+:)\xa0|\xa0#", text))


def read_file(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise ConfigError(f"{file}: cannot be read: {error.strerror}") from None


def parse_key(dotted: str) -> Key:
    """Split `agents.list[0].id`. A name that holds a dot is written `models["gpt-4.1"]`."""
    parts = _KEY_PART.findall(dotted)
    return tuple(int(index) if index else quoted or bare for index, quoted, bare in parts)


def format_key(key: Key) -> str:
    return "".join(
        f"[{part}]" if isinstance(part, int) else f'["{part}"]' if "." in part else f".{part}"
        for part in key
    ).removeprefix(".")
