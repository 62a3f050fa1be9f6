"""Fitting text into a budget."""

from openclaw import ClawError

MAX_MESSAGE_CHARS = 2_000_000

_GAP = b"\n[...]\n"


def check_message_size(*parts: str) -> None:
    """Refuse a message that no agent would take, here or on a node."""
    if sum(map(len, parts)) > MAX_MESSAGE_CHARS:
        raise ClawError(f"a message has {MAX_MESSAGE_CHARS:,} characters at most; attach a file")


def abridge(text: str, limit: int, name: str = "This text") -> str:
    """Keep three quarters of `limit` from the head and the rest from the tail, around a marker."""
    if len(text) <= limit:
        return text
    marker = f"\n[{name} is truncated here: it has {len(text)} characters, over {limit}.]\n"
    room = max(limit - len(marker), 0)
    head = room * 3 // 4
    return text[:head] + marker + text[len(text) - (room - head) :]


def abridge_bytes(text: str, limit: int) -> str:
    """As `abridge`, for a limit in UTF-8 bytes that is too small to spend on a long marker."""
    if len(data := text.encode(errors="replace")) <= limit:
        return text
    room = max(limit - len(_GAP), 0)
    head = room * 3 // 4
    kept = data[:head] + _GAP + data[len(data) - (room - head) :]
    return kept[: max(limit, 0)].decode(errors="ignore")


def well_formed(text: str) -> str:
    """Replace halves of surrogate pairs, which no file, database or request can hold, by `?`."""
    return text.encode(errors="replace").decode()


def one_line(text: str, limit: int) -> str:
    line = " ".join(text.split(maxsplit=limit)[:limit])
    return line if len(line) <= limit else line[: limit - 1] + "…"


def estimate_tokens(text: str) -> int:
    """Estimate at four bytes a token, which also weighs Chinese about right."""
    return len(text.encode(errors="replace")) // 4
