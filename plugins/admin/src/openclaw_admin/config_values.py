"""The config file as `claw config get` shows it: with defaults, and without secrets."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, get_args, get_origin

from pydantic import BaseModel, SecretStr

from openclaw import MASK, ClawError, Config, ConfigError, Host, did_you_mean

# For the keys of plugins that are off, whose models cannot say which of them are secret.
_SECRET_NAME = re.compile(
    r"(token|secret|password|credentials?|(api|access|private|secret)[-_]?key|^headers|^env)$",
    re.IGNORECASE,
)
_URL_LOGIN = re.compile(r"(?<=://)[^/@\s]+(?=@)")
_REFERENCE = re.compile(r"\$\{\w+\}")
_Scalar = str | int | float


def look_up(host: Host, dotted: str) -> Any:
    """Return one value as it takes effect, or a section as it is written, secrets masked."""
    # The file itself, even while the host has fallen back on the last good copy. A variable that
    # this shell lacks stands for itself, so that the keys around it keep their types and defaults.
    variables = Config(host.paths, host.env).variables
    config = Config(host.paths, {name: host.env.get(name) or f"${{{name}}}" for name in variables})
    key = Config.parse_key(dotted)
    written = config.value(dotted, resolved=False)
    typed: Any = None
    secret_names: set[str] = set()
    for model in host.config.models:
        secret_names.update(_secret_names(model, set()))
        with suppress(ConfigError):
            view: Any = config.get(model).model_dump(exclude_none=True, warnings=False)
            for part in reversed(Config.parse_key(model.at)):
                view = {part: view}
            typed = _merged(typed, view)

    def is_secret(name: object) -> bool:
        return name in secret_names or bool(_SECRET_NAME.search(str(name)))

    def masked(value: Any, *, hide: bool) -> Any:
        if isinstance(value, dict):
            return {k: masked(v, hide=hide or is_secret(k)) for k, v in value.items()}
        if isinstance(value, list):
            return [masked(item, hide=hide) for item in value]
        if isinstance(value, bool | None) or _REFERENCE.fullmatch(str(value)):
            return value
        if hide:
            return MASK
        return _URL_LOGIN.sub(MASK, value) if isinstance(value, str) else value

    hint = ""
    for part in key:
        children = _children(typed)
        typed = children.get(str(part))
        if typed is None and not hint:
            hint = did_you_mean(str(part), children)
    value = _shown(written, typed)
    if value is None:
        raise ClawError(f"{dotted or 'the config'} is not set.{hint}")
    if isinstance(value, dict | list):
        return masked(value, hide=any(map(is_secret, key)))
    if "${" in str(value):
        return typed if isinstance(typed, _Scalar) else config.value(dotted)
    return value


def with_secrets_kept(host: Host, dotted: str, value: Any) -> Any:
    """Undo the masks in a section that came from `look_up`. `Config.set` refuses any other."""
    if MASK not in str(value):
        return value
    try:
        shown = look_up(host, dotted)
    except ClawError:
        return value
    return _unmasked(value, shown, Config(host.paths, host.env).value(dotted, resolved=False))


def _unmasked(value: Any, shown: Any, written: Any) -> Any:
    if isinstance(value, dict) and isinstance(shown, dict):
        own = _children(written)
        return {k: _unmasked(v, shown.get(k), own.get(k)) for k, v in value.items()}
    if isinstance(value, list) and isinstance(shown, list):
        own = _children(written)
        # Items may have moved, and one's secret must not go to another.
        indexes = (
            range(len(value)) if value == shown else [_former_index(each, shown) for each in value]
        )
        return [
            item if index is None else _unmasked(item, shown[index], own.get(str(index)))
            for item, index in zip(value, indexes, strict=True)
        ]
    return written if value == shown and MASK in str(value) else value


def _former_index(item: Any, shown: list[Any]) -> int | None:
    """Return which one of the former items this is, by its id or name or else its whole value."""

    def identity(each: Any) -> Any:
        return each.get("id") or each.get("name") or each if isinstance(each, dict) else each

    indexes = [index for index, each in enumerate(shown) if identity(each) == identity(item)]
    return indexes[0] if len(indexes) == 1 else None


def _children(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return {str(name): child for name, child in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return {str(index): item for index, item in enumerate(value)}
    return {}


def _merged(first: Any, second: Any) -> Any:
    """Join two models' views of the same keys."""
    if isinstance(first, dict) and isinstance(second, dict):
        return {name: _merged(first.get(name), second.get(name)) for name in first | second}
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return list(map(_merged, first, second)) or first
    return second if first is None else first


def _shown(written: Any, typed: Any) -> Any:
    """Return plain data: what is written, in the type that it is read as, or else the default."""
    own, known = _children(written), _children(typed)
    shape = typed if written is None else written
    if isinstance(shape, dict):
        return {name: _shown(own.get(name), known.get(name)) for name in own | known}
    if isinstance(shape, list | tuple | set | frozenset):
        return [_shown(own.get(index), known.get(index)) for index in _children(shape)]
    if isinstance(typed, SecretStr):
        typed = typed.get_secret_value()
    if written is None:
        return typed if isinstance(typed, _Scalar | None) else str(typed)
    if isinstance(typed, _Scalar) and "${" not in str(written):
        return typed
    is_respelt = isinstance(written, float) and str(written) != repr(written)  # As 4.10 would be.
    return str(written) if is_respelt else written


def _secret_names(annotation: Any, seen: set[object]) -> Iterator[str]:
    for argument in get_args(annotation):
        yield from _secret_names(argument, seen)
    is_class = isinstance(annotation, type) and not get_origin(annotation)
    if is_class and issubclass(annotation, BaseModel) and annotation not in seen:
        seen.add(annotation)
        for name, field in annotation.model_fields.items():
            if SecretStr.__name__ in repr(field.annotation):
                yield field.alias or name
            yield from _secret_names(field.annotation, seen)
