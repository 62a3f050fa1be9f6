"""Commands that show or change a session's options. `default` gives one back to the config."""

import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, get_args

from pydantic import ValidationError

from openclaw import ClawError, Host, QueueMode, Run, SessionOptions, ThinkingLevel, Verbosity
from openclaw_agent.gate.policy import check_may_manage
from openclaw_agent.runtime import queue_of, runtime_of
from openclaw_models.api import MODELS

QUEUE_USAGE = (
    "/queue [steer|followup|collect|default] [debounce:2s] [cap:20] [drop:summarize|old|new]"
)
MAX_MODELS_LISTED = 20

_QUEUE_FIELDS = ("queue_mode", "queue_debounce_ms", "queue_cap", "queue_drop")


def _level(
    command: str, subject: str, levels: Sequence[str]
) -> Callable[[Host, Run, str], Awaitable[str]]:
    async def handle(host: Host, run: Run, arguments: str) -> str:
        word = arguments.lower()
        choices = f"/{command} takes: {', '.join(levels)}, default"
        if word and word not in (*levels, "default"):
            raise ClawError(choices)
        if word:
            if subject == "verbose":  # It puts tools' output into all the session's replies.
                check_may_manage(run.caller, command)
            change: dict[str, Any] = {f"{subject}_level": None if word == "default" else word}
            await runtime_of(host).patch(run.caller, run.session_key, SessionOptions(**change))
        conversation = queue_of(host, run).conversation
        chosen = getattr(conversation.session.options, f"{subject}_level")
        level = chosen or getattr(conversation.profile.options, f"{subject}_default")
        return f"{subject.capitalize()} is {level}." + ("" if word else f" {choices}.")

    return handle


think = _level("think", "thinking", get_args(ThinkingLevel))
verbose = _level("verbose", "verbose", get_args(Verbosity))
reasoning = _level("reasoning", "reasoning", ("off", "on"))
trace = _level("trace", "trace", ("off", "on"))


async def model(host: Host, run: Run, arguments: str) -> str:
    is_choice = arguments.lower() not in ("", "list", "status")
    if is_choice:
        ref = None if arguments.lower() == "default" else arguments
        await runtime_of(host).patch(run.caller, run.session_key, SessionOptions(model=ref))
    lines = [f"The model is {queue_of(host, run).conversation.model().ref}."]
    if not is_choice:
        catalogue = host.services[MODELS].catalogue(run.agent_id)
        lines += (f"- {each.ref}" for each in catalogue[:MAX_MODELS_LISTED])
    return "\n".join(lines)


async def queue(host: Host, run: Run, arguments: str) -> str:
    changes: dict[str, Any] = {}
    for word in arguments.lower().split():
        if word in ("default", "reset"):
            changes = dict.fromkeys(_QUEUE_FIELDS)
        elif word in get_args(QueueMode):
            changes["queue_mode"] = word
        elif found := re.fullmatch(r"debounce[:=](\d{1,9}(?:\.\d+)?)(ms|s)?", word):
            changes["queue_debounce_ms"] = int(float(found[1]) * (1000 if found[2] == "s" else 1))
        elif found := re.fullmatch(r"(cap|drop)[:=](\w+)", word):
            changes[f"queue_{found[1]}"] = found[2]
        else:
            raise ClawError(f"usage: {QUEUE_USAGE}")
    try:
        options = SessionOptions(**changes)
    except ValidationError:
        raise ClawError(f"usage: {QUEUE_USAGE}; cap up to 1000, debounce up to 600s") from None
    if changes:
        await runtime_of(host).patch(run.caller, run.session_key, options)
    rules = queue_of(host, run).rules(run.caller.source_channel)
    return (
        f"The queue mode is {rules.mode} "
        f"(debounce {rules.debounce_ms} ms, cap {rules.cap}, drop {rules.drop})."
    )
