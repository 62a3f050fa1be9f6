"""The config in force: the file, or its last good copy while the file is invalid."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Self

from openclaw.config.document import ConfigDocument, Key, format_key, parse_key, read_file
from openclaw.config.settings import ConfigReview, S, Settings
from openclaw.errors import ClawError, ConfigError
from openclaw.lazy import lazy_imports
from openclaw.paths import Paths, write_atomically
from openclaw.plugin import PROJECT
from openclaw.secrets import Secrets

with lazy_imports():
    from dotenv import dotenv_values


class Config:
    """The config in force. `get` gives a plugin its own view of it.

    `set`, `unset`, `try_out` and `parse_value` need `openclaw-admin` to be installed.
    """

    def __init__(self, paths: Paths, env: Mapping[str, str] = os.environ) -> None:
        self._paths = paths
        self._current: ConfigReview | None = None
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
    format_key = staticmethod(format_key)

    @staticmethod
    def parse_value(text: str) -> Any:
        """Read a value as people type one: a list, mapping, number, flag or null, or else text."""
        return _editor().parse_value(text)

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
        raw = read_file(self._paths.last_good)
        if raw == self._seen:
            return self.get(model)
        return self._view(ConfigDocument(self._paths.last_good, raw, self.env), model)

    def value(self, key: str = "", *, resolved: bool = True) -> Any:
        """Return the plain data at a dotted key, or None. Unresolved, `${VAR}` stays as written."""
        document = self._in_force().document
        return (document if resolved else document.unresolved).at(parse_key(key))

    @property
    def variables(self) -> frozenset[str]:
        """The environment variables that the config refers to."""
        return frozenset().union(*self._in_force().document.variables.values())

    @property
    def warnings(self) -> list[str]:
        return self._current.document.describe_all(self._current.warnings) if self._current else []

    def set(self, changes: Mapping[str, Any]) -> list[str]:
        """Write values by dotted key, all or none. This blocks.

        It refuses only the faults that it would bring in, so a file can be fixed key by key.
        It returns the new warnings and the errors that remain; with errors, nothing takes effect.
        The file is replaced atomically, and its former text is kept beside it as `.bak`.
        One that holds a secret is left readable by its owner alone.
        """
        return list(_editor().set_values(self, self._paths, changes))

    def unset(self, key: str) -> list[str]:
        """Take a key, or a list's item, out of the file. Otherwise it is as `set`. This blocks."""
        return list(_editor().unset(self, self._paths, key))

    def try_out(self, data: Mapping[str, Any]) -> tuple[dict[Key, str], list[Key]]:
        """Return the errors that `data` would have as the config, and the keys that nothing reads.

        Without errors it is in force from now on, in this process alone. No file is written.
        """
        review = self.review(ConfigDocument(self._paths.config, _editor().to_yaml(data), self.env))
        self.apply(review)
        return review.errors, list(review.warnings)

    def review(self, document: ConfigDocument) -> ConfigReview:
        """Check a document against `models`, and learn its secrets."""
        return self._learn_secrets(ConfigReview(document, self._paths, self.models))

    def apply(self, review: ConfigReview) -> None:
        """Put a reviewed document in force in this process, unless it has errors."""
        if not review.errors:
            self._current = review

    def adopt(self, models: Iterable[type[Settings]]) -> None:
        """Check the config against these models, now and after each edit."""
        self.models = tuple(dict.fromkeys(models))
        self._current = self.review(self._in_force().document).raise_for_errors()

    def fall_back(self, error: ConfigError, *models: type[Settings]) -> None:
        """Go on with the last config that a host ran on, or raise `error` if that is no use."""
        self.error, file = error, self._paths.last_good
        with suppress(ConfigError):
            if file.exists():
                document = ConfigDocument.read(file, self.env)
                views = {model: self._view(document, model) for model in models}
                self._current = ConfigReview(document, self._paths)
                self._current.views |= views
                return
        raise error

    def keep_as_good(self) -> None:
        """Save the config in force as the last good copy. This blocks."""
        raw, file = self._in_force().document.raw, self._paths.last_good
        if not self.error and (not file.exists() or raw != read_file(file)):
            with suppress(OSError):  # A full disk is no reason to refuse a good config.
                write_atomically(file, raw)

    def may_be_edited(self) -> bool:
        """Whether `reload` may find something. This blocks."""
        with suppress(ConfigError):
            return read_file(self._paths.config) != self._seen
        return True

    def reload(self) -> bool:
        """Take up an edit, if it is valid. Return whether there was one. This blocks."""
        try:
            raw = read_file(self._paths.config)
        except ConfigError as error:
            has_changed, self.error, self._seen = self._seen is not None, error, None
            return has_changed
        # An editor may empty or remove the file for a moment while it saves.
        if raw == self._seen or not raw:
            return False
        self._seen = raw
        try:
            document = ConfigDocument(self._paths.config, raw, self.env)
            self._current = self.review(document).raise_for_errors()
            self.error = None
        except ConfigError as error:
            self.error = error
        self.keep_as_good()
        return True

    def _in_force(self) -> ConfigReview:
        if self._current is None:
            self._seen = read_file(self._paths.config)
            document = ConfigDocument(self._paths.config, self._seen, self.env)
            self._current = ConfigReview(document, self._paths).raise_for_errors()
        return self._current

    def _view(self, document: ConfigDocument, model: type[S]) -> S:
        review = ConfigReview(document, self._paths)
        review.validate(model)
        settings: S = self._learn_secrets(review.raise_for_errors()).views[model]
        return settings

    def _learn_secrets(self, review: ConfigReview) -> ConfigReview:
        for secret in review.secrets:
            self.secrets.add(secret)
        return review


@cache
def _editor() -> Any:
    """Return the admin plugin's `config_editor` module, even if that plugin is switched off."""
    for entry in entry_points(group=PROJECT, name="admin"):
        return entry.load().config_editor
    raise ClawError("editing the config needs the package openclaw-admin, which is not installed")


def _dotenv(file: Path) -> dict[str, str]:
    if not file.is_file():
        return {}
    try:
        values = dotenv_values(file, encoding="utf-8-sig", interpolate=False)
    except UnicodeDecodeError:
        raise ConfigError(f"{file}: this is not UTF-8; save the file as UTF-8") from None
    except OSError as error:
        raise ConfigError(f"{file}: cannot be read: {error.strerror}") from None
    return {name: value for name, value in values.items() if value is not None}
