"""Commands that act on the conversation."""

from contextlib import suppress

from openclaw import Forward, Host, Run
from openclaw_agent.gate.policy import check_may_manage, speaks_for_owner
from openclaw_agent.runtime import queue_of, runtime_of
from openclaw_approvals.api import APPROVALS, Decision
from openclaw_commons.text import one_line
from openclaw_models.api import NoModel

_DECISIONS: dict[str, Decision] = {
    **dict.fromkeys(("", "once", "allow", "allow-once"), "allow-once"),
    **dict.fromkeys(("always", "allow-always"), "allow-always"),
    "deny": "deny",
}


async def new(host: Host, run: Run, arguments: str, reason: str = "new") -> str | Forward:
    check_may_manage(run.caller, reason)
    conversation = queue_of(host, run).conversation
    options = conversation.session.options
    if speaks_for_owner(run.caller) and len(arguments.split()) == 1:
        with suppress(NoModel):  # Then it is a first message after all.
            model = await conversation.find_model(arguments)
            await conversation.renew(reason, options=options.replace(model=model.ref))
            return f"Started a new conversation with {model.ref}."
    await conversation.renew(reason)
    return Forward(arguments) if arguments else "Started a new conversation."


async def reset(host: Host, run: Run, arguments: str) -> str | Forward:
    return await new(host, run, arguments, "reset")


async def compact(host: Host, run: Run, arguments: str) -> str:
    queue = queue_of(host, run)
    assert queue.turn
    if queue.conversation.session.has_begun:
        responder = await queue.turn.prepare_model()
        before = responder.requests.context_tokens
        if await responder.compactor.compact("manual", arguments):
            after = responder.requests.context_tokens
            return f"Compacted from about {before:,} to {after:,} tokens."
    return "There is nothing to compact yet."


async def stop(host: Host, run: Run, arguments: str) -> str:
    ended = await runtime_of(host).abort(run.caller, run.session_key)
    if len(ended) > 1:
        return f"Stopped {len(ended)} messages that were running or waiting."
    return "Stopped." if ended else "Nothing is running."


async def approve(host: Host, run: Run, arguments: str) -> str:
    approvals = host.services[APPROVALS]
    name, _, word = " ".join(arguments.split()).partition(" ")
    if name and word.lower() in _DECISIONS:
        approvals.resolve(run.caller, name, _DECISIONS[word.lower()])
        return f"Answered {name}: {_DECISIONS[word.lower()]}."
    lines = [
        f"- {each.id}: {one_line(each.request.command, 300)}"
        for each in approvals.pending()
        # In a group, others would read what the owner's other conversations are doing.
        if each.request.session_key == run.session_key or not run.caller.in_group
    ]
    return "\n".join([*(lines or ["Nothing is waiting."]), "Usage: /approve ID [once|always|deny]"])
