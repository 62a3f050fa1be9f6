"""The files that tell an agent who it is. Everything here blocks."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from openclaw import ClawError, PromptPart
from openclaw_agent.profiles import AgentProfile
from openclaw_commons.text import abridge

BOOTSTRAP = "BOOTSTRAP.md"
FILES = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "TOOLS.md", BOOTSTRAP)
MAX_FILE_BYTES = 16 * 1024 * 1024

_TEMPLATES = Path(__file__).with_name("templates")


def prepare(profile: AgentProfile) -> None:
    """Create the workspace. Only a new one gets templates, so a deleted file stays deleted."""
    workspace = profile.home.workspace
    workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
    is_new = not any((workspace / name).exists() for name in (*FILES, "MEMORY.md", "memory"))
    if is_new and not profile.options.skip_bootstrap:
        for name in FILES:
            with suppress(FileExistsError), (workspace / name).open("xb") as file:
                (workspace / name).chmod(0o600)
                file.write((_TEMPLATES / name).read_bytes())


def is_template(name: str, text: str) -> bool:
    """Whether a part of the prompt says only what every new workspace does."""
    return _template_texts().get(name) == text


def is_untouched_template(file: Path) -> bool:
    """Whether a workspace's file is still as a new workspace gets it. This blocks."""
    is_one = file.name in FILES and file.is_file()
    return is_one and file.read_bytes() == (_TEMPLATES / file.name).read_bytes()


def remove_bootstrap_if_done(workspace: Path) -> None:
    """Delete BOOTSTRAP.md once either file that it asks for has been filled in."""
    with suppress(OSError):
        begun = (workspace / BOOTSTRAP).stat().st_mtime_ns
        for file in (workspace / "IDENTITY.md", workspace / "USER.md"):
            # Age alone would mistake a copied workspace, and content alone another's template.
            is_newer = file.is_file() and file.stat().st_mtime_ns > begun
            if is_newer and not is_untouched_template(file):
                (workspace / BOOTSTRAP).unlink()


def read_parts(profile: AgentProfile, names: Sequence[str] = FILES) -> list[PromptPart]:
    """Return the files as the prompt gets them. The disk is never changed to make them fit."""
    parts: list[PromptPart] = []
    room = profile.options.bootstrap_total_max_chars
    for name in names:
        try:
            text = read_file(profile.home.workspace / name)
        except ClawError as error:
            text = f"[{name} is left out: {error}. Tell your owner.]"
        if text.strip():
            shown = abridge(text, min(profile.options.bootstrap_max_chars, room), name)
            room = max(room - len(shown), 0)
            parts.append(PromptPart(name=name, text=shown, raw_chars=len(text)))
    return parts


def read_file(file: Path) -> str:
    try:
        if not file.is_file():
            return ""
        if file.stat().st_size > MAX_FILE_BYTES:
            raise ClawError("it is larger than 16 MiB")
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        raise ClawError(f"it cannot be read: {error.strerror}") from None
    if "\0" in text:
        raise ClawError("it is not UTF-8 text, and must be saved again as UTF-8")
    return text


@cache
def _template_texts() -> dict[str, str]:
    return {name: read_file(_TEMPLATES / name) for name in FILES}
