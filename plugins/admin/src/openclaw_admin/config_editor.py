"""Write the config file safely. It does the work of `Config.set`, `unset` and `parse_value`.

The core finds this module through the plugin's entry point. Other code calls `Config`.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from openclaw import (
    MASK,
    Config,
    ConfigDocument,
    ConfigError,
    ConfigReview,
    Paths,
    lazy_imports,
    write_atomically,
)
from openclaw_admin.yaml_edits import Key, flow, leaves, with_value, without

with lazy_imports():
    from filelock import FileLock


def parse_value(text: str) -> Any:
    is_yaml = re.fullmatch(r"""[\[{].*|".*"|'.*'|[-+]?\.?\w[\w.+-]*""", text, re.DOTALL)
    if not is_yaml or text == MASK:
        return text
    return ConfigDocument(Path("value"), text.encode(errors="surrogateescape"), None).data


def to_yaml(data: Mapping[str, Any]) -> bytes:
    return flow(dict(data)).encode()


def set_values(config: Config, paths: Paths, changes: Mapping[str, Any]) -> list[str]:
    def edit(document: ConfigDocument) -> ConfigDocument:
        written = {leaf for _, leaf in leaves(document.unresolved.data, ())}
        for key, value in changes.items():
            for path, leaf in leaves(value, (key,)):
                if ConfigReview.is_masked(leaf) or (MASK in str(leaf) and leaf not in written):
                    reason = ConfigReview.MASK_WARNING
                    raise ConfigError(f"{'.'.join(path)}: {reason}\nNothing was changed.")
            raw = with_value(document, Config.parse_key(key), value)
            document = ConfigDocument(document.file, raw, config.env)
        return document

    return _rewrite(config, paths, edit, map(Config.parse_key, changes))


def unset(config: Config, paths: Paths, key: str) -> list[str]:
    def edit(document: ConfigDocument) -> ConfigDocument:
        return ConfigDocument(document.file, without(document, Config.parse_key(key)), config.env)

    return _rewrite(config, paths, edit, ())


def _rewrite(
    config: Config,
    paths: Paths,
    edit: Callable[[ConfigDocument], ConfigDocument],
    keys: Iterable[Key],
) -> list[str]:
    """Edit the file under its lock, and return the new warnings and the remaining errors."""
    paths.create()
    try:
        with FileLock(paths.data / "config.lock", mode=0o600):
            before = config.review(ConfigDocument.read(paths.config, config.env))
            after = config.review(edit(before.document))
            if errors := _errors_caused(before, after, keys):
                lines = after.document.describe_all(errors)
                raise ConfigError("\n".join([*lines, "Nothing was changed."]))
            _save(paths.config, before, after)
    except OSError as error:
        raise ConfigError(f"{paths.config}: cannot be written: {error.strerror}") from None
    if not after.errors:
        config.apply(after)
        config.error = None
    new = {key: why for key, why in after.warnings.items() if key not in before.warnings}
    return after.document.describe_all(new | after.errors)


def _save(file: Path, before: ConfigReview, after: ConfigReview) -> None:
    if before.document.raw:
        write_atomically(file.with_name(f"{file.name}.bak"), before.document.raw)
    if any(secret and secret in after.document.text for secret in after.secrets):
        with suppress(OSError):  # A file made by hand is commonly open to all.
            file.chmod(file.stat().st_mode & 0o700)
    write_atomically(file, after.document.raw)


def _errors_caused(
    before: ConfigReview, after: ConfigReview, edited: Iterable[Key]
) -> dict[Key, str]:
    """Return the errors that an edit is to blame for.

    An unset variable is never one, since the gateway's environment may differ from this one.
    Nor is an error elsewhere that only comes to light because the edit fixed another.
    """
    fixed = before.errors.keys() - after.errors.keys()
    prefixes = [tuple(map(str, key)) for key in edited]

    def is_to_blame(key: Key) -> bool:
        is_edited = any(tuple(map(str, key[: len(each)])) == each for each in prefixes)
        return is_edited or (key not in before.errors and not fixed)

    return {
        key: why
        for key, why in after.errors.items()
        if is_to_blame(key) and not after.document.lacks_variable(key)
    }
