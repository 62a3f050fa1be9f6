"""Limits on what a node reports of a run. It may be another account's, and send anything."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from openclaw import HistoryItem, RpcError, Value, explain_invalid
from openclaw_commons.text import one_line
from openclaw_nodes.wire import NodeInfo, RunNews, RunResult

MAX_CHARS = 4 * 1024 * 1024
"""Twice a node's whole buffer for a run, and far more than a model's longest reply."""


def screened_update(update: RunNews, *, is_own: bool) -> RunNews:
    if not _fit(update.steps):
        update = update.replace(steps=())
    # Another account's node must not be able to put prompts before the caller.
    if not (is_own and _fit(update.asked)):
        update = update.replace(asked=(), answers={})
    return update


def screened_result(node: NodeInfo, answer: Any) -> RunResult:
    try:
        result = RunResult.model_validate(answer)
    except ValidationError as error:
        why = one_line(explain_invalid(error), 300)
        raise RpcError(f"{node.name} ended the run with an unreadable answer: {why}") from None
    if not _fit([result]):
        raise RpcError(f"{node.name} ended the run with an answer of over {MAX_CHARS:,} characters")
    # They are paths on the node, and must never be read here. Its files come as parcels.
    return result.replace(outcome=result.outcome.replace(files=()))


def screened_history(node: NodeInfo, answer: Any) -> list[HistoryItem]:
    try:
        return [HistoryItem.model_validate(each) for each in answer]
    except (ValidationError, TypeError):
        raise RpcError(f"{node.name} gave an answer that cannot be read") from None


def _fit(values: Sequence[Value]) -> bool:
    return sum(len(each.model_dump_json()) for each in values) <= MAX_CHARS
