"""The config in force: the file, or its last good copy while the file is invalid."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, SecretStr

from openclaw.config.document import Document, Key, Unset, parse_key
from openclaw.config.settings import IS_MASK, Review, S, Settings, is_masked
from openclaw.errors import ConfigError
from openclaw.paths import Paths, write_atomically
from openclaw.secrets import MASK, Secrets


class Config:
    """The config in force. `get` gives a plugin its own view of it."""

    def __init__(self, paths: Paths, env: Mapping[str, str] = os.environ) -> None:
        self._paths = paths
        self._current: Review | None = None
        self._seen: bytes | None = None
        self.env: Mapping[str, str] = {**_dotenv(paths.state / ".env"), **env}
        """The environment, over the defaults in the state directory's `.env`."""
        self.secrets = Secrets()
        self.error: ConfigError | None = None
        """Why the file is not the config in force, if it is not."""
        self.models: tuple[type[Settings], ...] = ()
        """What the config is checked against."""

    @classmethod
    def read(cls, *models: type[Settings], env: Mapping[str, str] = os.environ) -> Self:
        """Open the config for a command that needs these models and no host."""
        config = cls(Paths(env), env)
        try:
            for model in models:
                config.get(model)
        except ConfigError as error:
            config.fall_back(error, *models)
        return config

    parse_key = staticmethod(parse_key)

    @staticmethod
    def parse_value(text: str) -> Any:
        """Read a value as people type one: a list, mapping, number, flag or null, or else text."""
        is_yaml = re.fullmatch(r"""[\[{].*|".*"|'.*'|[-+]?\.?\w[\w.+-]*""", text, re.DOTALL)
        if not is_yaml or text == MASK:
            return text
        return Document(Path("value"), text.encode(errors="surrogateescape"), None).data

    def get(self, model: type[S]) -> S:
        """Return the settings now in force. It costs a lookup, so call it at each use."""
        current = self._in_force()
        if model not in current.views:
            current.views[model] = self._view(current.document, model)
        settings: S = current.views[model]
        return settings

    def last_good(self, model: type[S]) -> S | None:
        """Return the settings that a host last ran on."""
        if not self._paths.last_good.exists():
            return None
        raw = _read(self._paths.last_good)
        if raw == self._seen:
            return self.get(model)
        return self._view(Document(self._paths.last_good, raw, self.env), model)

    def value(self, key: str = "", *, resolved: bool = True) -> Any:
        """Return the plain data at a dotted key, or None. Unresolved, `${VAR}` stays as written."""
        document = self._in_force().document
        if not resolved:
            document = Document(document.file, document.raw, None)
        return document.at(parse_key(key))

    @property
    def variables(self) -> frozenset[str]:
        """The environment variables that the config refers to."""
        return frozenset().union(*self._in_force().document.variables.values())

    @property
    def warnings(self) -> list[str]:
        return self._current.document.remarks(self._current.warnings) if self._current else []

    def set(self, changes: Mapping[str, Any]) -> list[str]:
        """Write values by dotted key, all or none. This blocks.

        It refuses only the faults that it would bring in, so a file can be mended key by key.
        It returns the new warnings and the errors that remain; with errors, nothing takes effect.
        The file is replaced atomically, and its former text is kept beside it as `.bak`.
        One that holds a secret is left readable by its owner alone.
        """
        from openclaw.config.edit import leaves, with_value

        def edit(document: Document) -> Document:
            held = {
                leaf for _, leaf in leaves(Document(document.file, document.raw, None).data, ())
            }
            for key, value in changes.items():
                for path, leaf in leaves(value, (key,)):
                    if is_masked(leaf) or (MASK in str(leaf) and leaf not in held):
                        raise ConfigError(f"{'.'.join(path)}: {IS_MASK}\nNothing was changed.")
                raw = with_value(document, parse_key(key), value)
                document = Document(document.file, raw, self.env)
            return document

        return self._rewrite(edit, map(parse_key, changes))

    def unset(self, key: str) -> list[str]:
        """Take a key, or a list's item, out of the file. Otherwise it is as `set`. This blocks."""
        from openclaw.config.edit import without

        return self._rewrite(
            lambda document: Document(document.file, without(document, parse_key(key)), self.env),
            (),
        )

    def _rewrite(self, edit: Callable[[Document], Document], keys: Iterable[Key]) -> list[str]:
        from filelock import FileLock

        file = self._paths.config
        self._paths.create()
        try:
            with FileLock(self._paths.data / "config.lock", mode=0o600):
                document = Document(file, _read(file), self.env)
                before = self._review(document)
                document = edit(document)
                after = self._review(document)
                if faults := _brought_in(before, after, keys):
                    raise ConfigError(
                        "\n".join([*document.remarks(faults), "Nothing was changed."])
                    )
                if before.document.raw:
                    write_atomically(file.with_name(f"{file.name}.bak"), before.document.raw)
                if any(each and each in document.text for each in _secrets_in(after.views)):
                    with suppress(OSError):  # A file made by hand is commonly open to all.
                        file.chmod(file.stat().st_mode & 0o700)
                write_atomically(file, document.raw)
        except OSError as error:
            raise ConfigError(f"{file}: cannot be written: {error.strerror}") from None
        if not after.errors:
            self._current, self.error = after, None
        fresh = {key: why for key, why in after.warnings.items() if key not in before.warnings}
        return document.remarks(fresh | after.errors)

    def try_out(self, data: Mapping[str, Any]) -> tuple[dict[Key, str], list[Key]]:
        """Return the errors that `data` would have as the config, and the keys that nothing reads.

        Without errors it is in force from now on, in this process alone. No file is written.
        """
        from openclaw.config.edit import flow

        review = self._review(Document(self._paths.config, flow(dict(data)).encode(), self.env))
        if not review.errors:
            self._current = review
        return review.errors, list(review.warnings)

    def adopt(self, models: Iterable[type[Settings]]) -> None:
        """Check the config against these models, now and after each edit."""
        self.models = tuple(dict.fromkeys(models))
        self._current = self._review(self._in_force().document).insist()

    def fall_back(self, error: ConfigError, *models: type[Settings]) -> None:
        """Go on with the last config that a host ran on, or raise `error` if that is no use."""
        self.error, file = error, self._paths.last_good
        with suppress(ConfigError):
            if file.exists():
                document = Document(file, _read(file), self.env)
                views = {model: self._view(document, model) for model in models}
                self._current = Review(document, self._paths)
                self._current.views |= views
                return
        raise error

    def keep_as_good(self) -> None:
        raw, file = self._in_force().document.raw, self._paths.last_good
        if not self.error and (not file.exists() or raw != _read(file)):
            with suppress(OSError):  # A full disk is no reason to refuse a good config.
                write_atomically(file, raw)

    def may_be_edited(self) -> bool:
        """Whether `reload` may find something. This blocks."""
        with suppress(ConfigError):
            return _read(self._paths.config) != self._seen
        return True

    def reload(self) -> bool:
        """Take up an edit, if it is valid. Return whether there was one. This blocks."""
        try:
            raw = _read(self._paths.config)
        except ConfigError as error:
            is_news, self.error, self._seen = self._seen is not None, error, None
            return is_news
        # An editor may empty or remove the file for a moment while it saves.
        if raw == self._seen or not raw:
            return False
        self._seen = raw
        try:
            self._current = self._review(Document(self._paths.config, raw, self.env)).insist()
            self.error = None
        except ConfigError as error:
            self.error = error
        self.keep_as_good()
        return True

    def _in_force(self) -> Review:
        if self._current is None:
            self._seen = _read(self._paths.config)
            document = Document(self._paths.config, self._seen, self.env)
            self._current = Review(document, self._paths).insist()
        return self._current

    def _review(self, document: Document) -> Review:
        review = Review(document, self._paths, self.models)
        self._learn_secrets(review.views)
        return review

    def _view(self, document: Document, model: type[S]) -> S:
        review = Review(document, self._paths)
        review.validate(model)
        settings: S = review.insist().views[model]
        self._learn_secrets(settings)
        return settings

    def _learn_secrets(self, value: object) -> None:
        for secret in _secrets_in(value):
            self.secrets.add(secret)


def _secrets_in(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, BaseModel):
        yield from _secrets_in(vars(value))
    elif isinstance(value, dict | list | tuple):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _secrets_in(child)


def _brought_in(before: Review, after: Review, edited: Iterable[Key]) -> dict[Key, str]:
    """Return the errors that an edit is to blame for.

    An unset variable is never one, since the gateway's environment may differ from this one.
    Nor is an error elsewhere that only comes to light because the edit mended another.
    """
    mends = before.errors.keys() - after.errors.keys()
    prefixes = [tuple(map(str, key)) for key in edited]

    def is_to_blame(key: Key) -> bool:
        is_edited = any(tuple(map(str, key[: len(each)])) == each for each in prefixes)
        return is_edited or (key not in before.errors and not mends)

    return {
        key: why
        for key, why in after.errors.items()
        if is_to_blame(key) and not isinstance(after.document.at(key), Unset)
    }


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise ConfigError(f"{file}: cannot be read: {error.strerror}") from None


def _dotenv(file: Path) -> dict[str, str]:
    if not file.is_file():
        return {}
    from dotenv import dotenv_values

    try:
        values = dotenv_values(file, encoding="utf-8-sig", interpolate=False)
    except UnicodeDecodeError:
        raise ConfigError(f"{file}: this is not UTF-8; save the file as UTF-8") from None
    except OSError as error:
        raise ConfigError(f"{file}: cannot be read: {error.strerror}") from None
    return {name: value for name, value in values.items() if value is not None}
