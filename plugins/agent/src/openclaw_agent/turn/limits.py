"""Stopping a model that is getting nowhere."""

from collections.abc import Sequence

from openclaw import AssistantMessage, ClawError, Message, ToolResult
from openclaw_commons.text import one_line

MAX_SAME_FAILURES = 5


def check_progress(messages: Sequence[Message], max_rounds: int) -> None:
    """Raise if a run that has added these messages should not ask the model again."""
    rounds = [each for each in messages if isinstance(each, AssistantMessage)]
    if len(rounds) >= max_rounds:
        raise ClawError(
            f"the run was stopped after {max_rounds} rounds of tool calls. Say so if it should "
            "go on, or raise agents.defaults.maxToolRounds"
        )
    if len(rounds) < MAX_SAME_FAILURES:
        return
    recent = [
        [(call.name, call.arguments) for call in each.tool_calls]
        for each in rounds[-MAX_SAME_FAILURES:]
    ]
    results = [each for each in messages if isinstance(each, ToolResult)][-sum(map(len, recent)) :]
    if all(each == recent[0] for each in recent) and all(each.is_error for each in results):
        raise ClawError(
            f"the run was stopped because the same {results[-1].tool_name} call failed "
            f"{MAX_SAME_FAILURES} times in a row: {one_line(results[-1].text, 300)}"
        )
