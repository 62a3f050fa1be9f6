"""Config models, and how a document is checked against them."""

from collections.abc import Iterable, Iterator, Mapping
from types import UnionType
from typing import Annotated, Any, ClassVar, Self, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, SecretStr, ValidationError

from openclaw.config.document import ConfigDocument, Key, UnsetVariable, parse_key
from openclaw.contracts.base import Value
from openclaw.errors import ConfigError, did_you_mean
from openclaw.paths import Paths
from openclaw.secrets import MASK

_WANTS_KEYS = "expected keys and values here, as in `key: value` (with the space)"


class Settings(Value):
    """A plugin's view of the config, and each section within it. Keys are in camelCase.

    `at` is the key where the view starts: `plugins.entries.<id>.config` for most plugins, or
    the root. Declare only the keys that you read; other plugins may read their neighbours.
    Validators get the install's `Paths` as their context.
    """

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    at: ClassVar[str] = ""


S = TypeVar("S", bound=Settings)


class _HookLimits(Settings):
    timeout_ms: PositiveInt | None = None
    timeouts: dict[str, PositiveInt] = Field(default_factory=dict)


class _PluginEntry(Settings):
    enabled: bool = True
    priority: int = 0
    hooks: _HookLimits | None = None


class PluginSettings(Settings):
    """Which plugins run, in what order and under what deadlines."""

    at = "plugins"

    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    entries: dict[str, _PluginEntry] = Field(default_factory=dict)


class ConfigReview:
    """A document checked against models: each model's view of it, and its faults by key."""

    MASK_WARNING = f"{MASK} is only what claw shows in place of a secret. Give the real value."

    def __init__(
        self, document: ConfigDocument, paths: Paths, models: Iterable[type[Settings]] = ()
    ) -> None:
        self.document = document
        self._paths = paths
        self.views: dict[type[Settings], Any] = {}
        self.errors: dict[Key, str] = {}
        self.warnings: dict[Key, str] = {}
        shapes: list[Any] = []
        for model in models:
            self.validate(model)
            shape: Any = model
            for part in reversed(parse_key(model.at)):
                shape = {part: shape}
            shapes.append(shape)
        if not isinstance(document.data, dict | None):
            self.errors = {(): _WANTS_KEYS}
        elif shapes and document.data:
            self._walk((), document.data, shapes)

    @staticmethod
    def is_masked(value: object) -> bool:
        """Whether it is a secret, or a URL with a login, as `claw config get` shows them."""
        return isinstance(value, str) and (value == MASK or f"://{MASK}@" in value)

    @property
    def secrets(self) -> list[str]:
        """The value of each `SecretStr` in the views."""
        return list(_secrets_in(self.views))

    def validate(self, model: type[Settings]) -> None:
        start = parse_key(model.at)
        section = self.document.at(start)
        try:
            data = {} if section is None else section
            view = model.model_validate(data, by_name=False, context=self._paths)
        except ValidationError as error:
            found: dict[Key, str] = {}
            for each in error.errors():
                key = self._real_key(start, each["loc"], missing=each["type"] == "missing")
                found.setdefault(key, _reword(each["type"], each["msg"], each["input"]))
            # Each branch of a union complains. The one that got furthest is the one that was meant.
            parents = {key[:length] for key in found for length in range(len(key))}
            self.errors |= {key: why for key, why in found.items() if key not in parents}
        except Exception as error:  # Its message may quote a secret.
            self.errors[start] = f"{model.__module__} raised {type(error).__name__} to check it"
        else:
            self.views[model] = view

    def raise_for_errors(self) -> Self:
        if self.errors:
            raise ConfigError("\n".join(self.document.describe_all(self.errors)))
        return self

    def _walk(self, key: Key, value: Any, shapes: list[Any]) -> None:
        """Find the keys that no model knows, and the faults that no model would see."""
        shapes = [branch for shape in shapes for branch in _branches(shape)]
        if isinstance(value, UnsetVariable):
            self.errors[key] = _reword("", "", value)
        elif isinstance(value, dict):
            views = [_children(shape) for shape in shapes]
            for name, child in value.items():
                readers = [view for view in views if name in view or None in view]
                if readers:
                    self._walk((*key, name), child, [v.get(name, v.get(None)) for v in readers])
                else:
                    hint = did_you_mean(name, (known for view in views for known in view if known))
                    self.warnings[*key, name] = f"no enabled plugin reads this key.{hint}"
        elif all(isinstance(shape, dict) for shape in shapes):
            self.errors[key] = _WANTS_KEYS
        elif self.is_masked(value):
            self.warnings[key] = self.MASK_WARNING
        elif isinstance(value, list):
            items = [(get_args(shape) or [Any])[0] for shape in shapes]
            for index, item in enumerate(value):
                self._walk((*key, index), item, items)

    def _real_key(self, key: Key, location: Key, *, missing: bool) -> Key:
        """Leave out the names of union branches, which pydantic mixes into a location."""
        for position, part in enumerate(location, 1):
            if (*key, part) in self.document.lines or (missing and position == len(location)):
                key = (*key, part)
        return key


def _secrets_in(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, BaseModel):
        yield from _secrets_in(vars(value))
    elif isinstance(value, dict | list | tuple):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _secrets_in(child)


def _branches(shape: Any) -> Iterator[Any]:
    origin, arguments = get_origin(shape), get_args(shape)
    if origin in (Union, UnionType, Annotated):
        for argument in arguments[:1] if origin is Annotated else arguments:
            yield from _branches(argument)
    else:
        yield shape


def _children(shape: Any) -> Mapping[str | None, Any]:
    """Return the shape of each key under `shape`. None stands for any key."""
    if isinstance(shape, dict):
        return shape
    if get_origin(shape) in (dict, Mapping):
        return {None: get_args(shape)[1]}
    if isinstance(shape, type) and not get_origin(shape) and issubclass(shape, BaseModel):
        if not shape.__pydantic_fields_complete__:  # It names a class defined after it.
            shape.model_rebuild()
        rest: dict[str | None, Any] = (
            {None: Any} if shape.model_config.get("extra") == "allow" else {}
        )
        return rest | {f.alias or name: f.annotation for name, f in shape.model_fields.items()}
    return {None: Any} if shape in (Any, object, dict) else {}


def _reword(kind: str, message: str, value: object) -> str:
    if isinstance(value, UnsetVariable):
        return f"the environment variable {value.variable} is not set"
    if kind in ("model_type", "dict_type"):
        return _WANTS_KEYS
    if kind in ("tuple_type", "list_type"):
        return "expected a list here, as in [a, b]"
    if kind == "missing":
        return "this key is required"
    return message.removeprefix("Value error, ").replace("Input should", "it should")
