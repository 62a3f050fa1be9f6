"""What a small model gets of a session's prompt and tools."""

from collections.abc import Iterable, Sequence

from openclaw import PromptPart, Run, Tool
from openclaw_agent.context.prompt import basics, system_prompt
from openclaw_agent.context.workspace import BOOTSTRAP, is_template
from openclaw_agent.gate.policy import matches
from openclaw_agent.profiles import AgentProfile
from openclaw_commons.text import abridge_bytes
from openclaw_models.api import small_model_tools

_OPENING = "You are a personal assistant on your owner's own machine."
_SHORT_ADVICE_BYTES = 120


def for_small_model(
    parts: Sequence[PromptPart], tools: Iterable[Tool], profile: AgentProfile, run: Run
) -> tuple[list[PromptPart], list[Tool]]:
    """Return the parts and tools that fit its budget together."""
    named = [each for policy in profile.policies for each in policy.allow if each != "*"]
    # It gets tools with examples, and those that the owner added or named. The rest are too hard.
    offered, room = small_model_tools(
        tool
        for tool in tools
        if tool.examples or tool.group in (None, "mcp") or matches(tool, named)
    )
    kept = [basics(_OPENING, run), *filter(_is_kept, parts)]
    return _within(kept, room), offered


def _is_kept(part: PromptPart) -> bool:
    """Keep files, which can be cut to fit, and only short instructions, which cannot."""
    if part.name in ("basics", BOOTSTRAP) or is_template(part.name, part.text):
        return False
    is_file = part.raw_chars is not None or part.name == "heading"
    return is_file or 0 < len(part.text.encode()) <= _SHORT_ADVICE_BYTES


def _within(parts: list[PromptPart], room: int) -> list[PromptPart]:
    """Give each file an equal share, and what the short ones leave to the long ones."""
    sizes = {n: len(p.text.encode()) for n, p in enumerate(parts) if p.raw_chars is not None}
    emptied = [part.replace(text="") if n in sizes else part for n, part in enumerate(parts)]
    room -= len(system_prompt(emptied).encode())
    for done, n in enumerate(sorted(sizes, key=sizes.__getitem__)):
        text = abridge_bytes(parts[n].text, room // (len(sizes) - done))
        parts[n] = parts[n].replace(text=text)
        room -= len(text.encode())
    return parts
