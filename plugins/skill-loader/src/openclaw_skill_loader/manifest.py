"""A SKILL.md as data. Its text is a stranger's, so reading it is bounded and runs nothing."""

import json
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.tokens import AliasToken

from openclaw import ClawError, Value, explain_invalid
from openclaw_skill_loader.settings import VariableName

MAX_FRONT_MATTER_CHARS = 16_000
MAX_DEPTH = 20
MAX_NAME_CHARS = 64
MAX_DESCRIPTION_CHARS = 1024

_FENCE = re.compile(r"^---[ \t]*+$", re.MULTILINE)
_PROSE_LINE = re.compile(r"^(name|description|argument-hint):[ \t]++([^\n\"'|>].*)$", re.MULTILINE)
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class InvalidSkill(ClawError):
    """A skill cannot be loaded. The message says why."""


def printable(text: str) -> str:
    """Replace what could steer a terminal or cannot be encoded."""
    return _UNPRINTABLE.sub("\ufffd", text)


def _one_line(value: object) -> object:
    if not isinstance(value, str):
        return value
    # JSON spells an emoji as two escapes, which YAML leaves as two halves.
    joined = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return printable(" ".join(joined.split()))


Line = Annotated[str, BeforeValidator(_one_line)]
Lines = Annotated[
    tuple[Line, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class _Section(Value):
    @model_validator(mode="before")
    @classmethod
    def _blank_is_absent(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value not in ("", "null", "~")}


class Requires(_Section):
    """What a skill needs of the machine and the config."""

    bins: Lines = ()
    any_bins: Lines = ()
    env: Lines = ()
    config: Lines = ()


class Gates(_Section):
    """A skill's `metadata.openclaw`: when it is on, and how it is configured."""

    always: bool = False
    os: Lines = ()
    requires: Requires = Field(default_factory=Requires)
    primary_env: VariableName | None = None
    skill_key: Line | None = None
    emoji: Line | None = None
    homepage: Line | None = None


class _Metadata(_Section):
    openclaw: Gates | None = None
    clawdbot: Gates | None = None


class SkillManifest(_Section):
    """The front matter of a SKILL.md."""

    name: Annotated[Line, Field(min_length=1, max_length=MAX_NAME_CHARS)]
    description: Annotated[Line, AfterValidator(lambda text: text[:MAX_DESCRIPTION_CHARS])]
    homepage: Line | None = None
    user_invocable: bool = Field(True, alias="user-invocable")
    disable_model_invocation: bool = Field(False, alias="disable-model-invocation")
    command_dispatch: Literal["tool"] | None = Field(None, alias="command-dispatch")
    command_tool: Line | None = Field(None, alias="command-tool")
    metadata: _Metadata = Field(default_factory=_Metadata)

    @property
    def gates(self) -> Gates:
        return self.metadata.openclaw or self.metadata.clawdbot or Gates()


def parse(raw: bytes, folder_name: str) -> tuple[SkillManifest, str]:
    """Return the manifest and the instructions, or raise `InvalidSkill`."""
    try:
        text = raw.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise InvalidSkill("it is not UTF-8; save the file as UTF-8") from None
    if "\0" in text:
        raise InvalidSkill("it is not plain text; save the file as UTF-8")
    fields, body = _split(text)
    if isinstance(metadata := fields.get("metadata"), str) and metadata.startswith("{"):
        fields["metadata"] = _load(metadata)
    fields["name"] = fields.get("name") or folder_name
    fields["description"] = fields.get("description") or _first_prose(body)
    try:
        manifest = SkillManifest.model_validate(fields)
    except ValidationError as error:
        raise InvalidSkill(printable(explain_invalid(error))) from None
    if manifest.command_dispatch and not manifest.command_tool:
        raise InvalidSkill("command-dispatch needs a command-tool")
    return manifest, body


def _split(text: str) -> tuple[dict[str, Any], str]:
    start = len(text) - len(text.lstrip())
    if not (opening := _FENCE.match(text[start:])):
        # Taken for instructions, misplaced front matter would lose its gates without a word.
        if re.search(r"^[ \t]*+description:", text[:1000], re.MULTILINE):
            raise InvalidSkill("the front matter must be at the very top, between two --- lines")
        return {}, text.strip()
    if not (closing := _FENCE.search(text, start + opening.end())):
        raise InvalidSkill("the front matter has no closing --- line")
    if closing.start() > MAX_FRONT_MATTER_CHARS:
        raise InvalidSkill(f"the front matter is over {MAX_FRONT_MATTER_CHARS} characters")
    front = "\n" * text.count("\n", 0, start) + text[start + opening.end() : closing.start()]
    # Pasted from a web page, an indent is no-break spaces, which YAML would read as part of a key.
    front = front.replace("\xa0", " ")
    try:
        fields = _load(front)
    except InvalidSkill:
        # `description: Use when: ...` is not YAML, yet it is common and its meaning is plain.
        fields = _load(_PROSE_LINE.sub(lambda line: f"{line[1]}: {json.dumps(line[2])}", front))
    return fields, text[closing.end() :].strip()


def _load(front: str) -> dict[str, Any]:
    yaml = YAML(typ="base", pure=True)  # Every scalar stays text, and no tag builds an object.
    yaml.max_depth = MAX_DEPTH
    try:
        # A few lines of aliases can stand for gigabytes.
        if "&" in front and any(isinstance(token, AliasToken) for token in YAML().scan(front)):
            raise InvalidSkill("the front matter uses a YAML alias (*name); write the value out")
        fields = yaml.load(front) or {}
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = "YAML takes spaces, not tabs" if "\\t" in str(error.problem) else error.problem
        raise InvalidSkill(printable(f"line {line} is not valid YAML: {cause}")) from None
    except ReaderError as error:
        line = front.count("\n", 0, error.position) + 1
        raise InvalidSkill(f"line {line} holds a control character; remove it") from None
    except (YAMLError, ValueError, TypeError, OverflowError, AssertionError):
        raise InvalidSkill("the front matter is not valid YAML") from None
    if not isinstance(fields, dict):
        raise InvalidSkill("the front matter must be `key: value` lines")
    return fields


def _first_prose(body: str) -> str:
    lines = [line.strip() for line in body[:4000].splitlines() if line.strip()]
    if not lines:
        raise InvalidSkill("it has neither a description nor instructions")
    return next((line for line in lines if not line.startswith("#")), lines[0].lstrip("# "))[:200]
