"""Errors whose message is written for the person who runs the product."""

import re
from collections.abc import Iterable

from openclaw.lazy import lazy_imports

with lazy_imports():
    from difflib import get_close_matches


class ClawError(Exception):
    """A problem that the user can fix. It is shown as it is, with no traceback."""


class ConfigError(ClawError):
    """The config cannot be used. The message names the file, the line and the key."""


class DeadlineExceeded(ClawError):
    """Work given to `host.tasks.run` did not finish in time."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that names the nearest known name, or nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def as_exception(error: BaseException) -> Exception:
    """Turn a plugin's `sys.exit()` and the like into an error that cannot end the event loop."""
    if isinstance(error, Exception) and not isinstance(error, StopIteration):
        return error
    return RuntimeError(repr(error))


def describe_error(error: BaseException) -> str:
    """Return one line for a user. Only unexpected errors are named by their class."""
    if isinstance(error, ClawError):
        return str(error)
    # Libraries quote the URL that failed, and a proxy's often holds a password.
    text = re.sub(r"://[^/\s]*@", "://", str(error))
    return f"{type(error).__name__}: {text}".removesuffix(": ")
