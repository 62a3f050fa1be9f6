"""User and organisation ids. They end up in session keys and folder names.

All are lower-case ASCII, so no file system takes two for one. None has a colon, which marks a
channel's sender, and only an outside issuer's have an `@`.
"""

import hashlib
import re

_LOCAL = r"[a-z0-9]([a-z0-9._-]{0,62}[a-z0-9])?"
_OUTSIDE = r"[a-z0-9][a-z0-9._@-]{0,59}"
_DIGESTED = r"[a-z0-9-]+--[0-9a-f]{32}"
_WINDOWS_DEVICE = r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?"


def local_name(text: str) -> str:
    """Return the id that a typed name stands for, or raise ValueError."""
    name = text.strip().lower()
    if not text.strip().isascii() or not re.fullmatch(_LOCAL, name) or ".." in name:
        raise ValueError(
            "a name has up to 64 letters a-z and digits, with `.`, `_` or `-` between them"
        )
    if name == "owner" or re.fullmatch(_WINDOWS_DEVICE, name):
        raise ValueError(f"the name {name} is reserved")
    return name


def is_digested(name: str) -> bool:
    return bool(re.fullmatch(_DIGESTED, name))


def outside_name(claim: str, issuer: str) -> str:
    """Claims that differ in any way, case included, get different ids."""
    is_plain = re.fullmatch(_OUTSIDE, claim) and not re.fullmatch(_WINDOWS_DEVICE, claim)
    if not is_plain or ".." in claim or is_digested(claim):
        hint = re.sub("[^a-z0-9]+", "-", claim.lower()).strip("-")[:24] or "id"
        claim = f"{hint}--{hashlib.sha256(claim.encode(errors='surrogatepass')).hexdigest()[:32]}"
    return f"{claim}@{issuer}"
