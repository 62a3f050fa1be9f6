"""Reading upstream's JSON, and its JSON5 with includes."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import json5

from openclaw import ClawError

Json = dict[str, Any]

MAX_CONFIG_BYTES = 2 * 2**20
MAX_INCLUDES = 200
MAX_INCLUDE_DEPTH = 10

_HINTS = dict.fromkeys("“”‘’„", '; use straight quotes ("), not curly ones') | {
    "`": "; remove the ``` lines around the text"
}
_JSON5_FAULT = re.compile(r"<string>:(\d+) Unexpected (.*) at column (\d+)", re.S)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def as_dict(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def parse(text: str | bytes, loads: Callable[[str], Any] = json.loads) -> Any:
    """Parse JSON or JSON5, or raise `ValueError`."""
    if isinstance(text, bytes):
        text = text.decode("utf-8-sig")
    try:
        data = loads(text)
        if not _SURROGATE.search(text):
            return data
        # JavaScript cuts strings between the halves of a character, which no store of ours takes.
        halves = json.dumps(data, ensure_ascii=False).encode("utf-16", "surrogatepass")
        return json.loads(halves.decode("utf-16", "replace"))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def read(file: Path, loads: Callable[[str], Any] = json.loads) -> Any:
    """Parse a file. No error quotes it, since it may hold secrets."""
    try:
        return parse(file.read_bytes(), loads)
    except OSError as error:
        raise ClawError(f"{file}: cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ClawError(f"{file}: this is not UTF-8; save the file as UTF-8") from None
    except ValueError as error:
        if found := _JSON5_FAULT.fullmatch(str(error)):
            line, character, column = found.groups()
            hint = _HINTS.get(character.strip('"'), "")
            message = f"{file}:{line}: this is not valid JSON5, at column {column}{hint}"
            raise ClawError(message) from None
        raise ClawError(f"{file}: cannot be read: {error}") from None


def read_if_exists(file: Path, loads: Callable[[str], Any] = json.loads) -> Json:
    return as_dict(read(file, loads)) if file.exists() else {}


class ConfigReader:
    """Resolves `$include`, which may name files under `roots` alone."""

    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = [root.resolve() for root in roots]
        self.files: list[Path] = []

    def load(self, file: Path, parents: tuple[Path, ...] = ()) -> Any:
        self.files.append(file)
        if len(parents) > MAX_INCLUDE_DEPTH or len(self.files) > MAX_INCLUDES:
            limits = f"{MAX_INCLUDE_DEPTH} levels or {MAX_INCLUDES} files"
            raise ClawError(f"{file}: the includes go past {limits}")
        if file.is_file() and file.stat().st_size > MAX_CONFIG_BYTES:
            raise ClawError(f"{file}: the file is larger than 2 MiB")
        return self._expand(read(file, json5.loads), (*parents, file))

    def _expand(self, value: Any, chain: tuple[Path, ...]) -> Any:
        if isinstance(value, list):
            return [self._expand(each, chain) for each in value]
        if not isinstance(value, dict):
            return value
        own = {key: self._expand(each, chain) for key, each in value.items() if key != "$include"}
        if "$include" not in value:
            return own
        names, merged = value["$include"], None
        for name in names if isinstance(names, list) else [names]:
            merged = _merged(merged, self.load(self._find(name, chain), chain))
        return _merged(merged, own) if own else merged

    def _find(self, name: object, chain: tuple[Path, ...]) -> Path:
        if not isinstance(name, str) or "\0" in name:
            raise ClawError(f"{chain[-1]}: $include takes a path or a list of paths")
        file = (chain[-1].parent / name).resolve()
        if not any(file.is_relative_to(root) for root in self._roots):
            raise ClawError(
                f"{chain[-1]}: $include names {file}, outside the config's folder; "
                "OPENCLAW_INCLUDE_ROOTS allows other folders"
            )
        if file in (each.resolve() for each in chain):
            raise ClawError(f"{chain[-1]}: the includes go round in a circle, back to {file}")
        return file


def _merged(first: Any, second: Any) -> Any:
    if isinstance(first, list) and isinstance(second, list):
        return first + second
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {key: _merged(first.get(key), value) for key, value in second.items()}
    return second
