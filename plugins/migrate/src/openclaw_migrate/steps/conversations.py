"""Each session's current conversation, under the key that its next message will have."""

import re
from functools import partial
from typing import Any

from pydantic import ValidationError

from openclaw import Caller, ChannelMessage, ClawError, SessionOptions
from openclaw_agent.api import PastConversation, add_conversation
from openclaw_messaging.api import conversation_of
from openclaw_migrate.config.models import our_ref
from openclaw_migrate.steps.context import ImportContext
from openclaw_migrate.steps.models import lacks_provider
from openclaw_migrate.upstream.sessions import UpstreamSession, sessions_of
from openclaw_migrate.upstream.transcripts import read_history

KIND = "conversation"
OWNER = Caller(user_id="owner", source_channel="gateway", is_owner=True)

_BACKGROUND = re.compile(r"(cron|hook|subagent|acp):|dreaming-narrative|.*:heartbeat$")
_CHAT = re.compile(
    r"(?:(?P<channel>[\w-]+):(?:(?P<account>[\w-]+):)??)?(?P<kind>direct|dm|group|channel):"
    r"(?P<peer>.+?)(?::(?:thread|topic):(?:.*:)?(?P<thread>[^:]+))?"
)
_OPTIONS = ("label", "thinkingLevel", "verboseLevel", "reasoningLevel", "queueMode")


async def run(context: ImportContext) -> None:
    for agent_id in context.directory.agent_ids():
        with context.report.skip_on_error(KIND, f"those of agent {agent_id}"):
            background = 0
            for session in sessions_of(context.directory, agent_id):
                name = session.key.removeprefix(f"agent:{agent_id}:")
                if _BACKGROUND.match(name):
                    background += 1
                else:
                    id = f"{agent_id}:{name}:{session.entry.get('sessionId')}"
                    add = partial(_add, context, agent_id, name, id, session)
                    await context.add_once(KIND, session.key, add, id)
            if background:
                name = f"{background} of agent {agent_id}'s jobs, hooks and sub-agents"
                context.report.skip(KIND, name, "nobody can go on with these")


async def _add(
    context: ImportContext, agent_id: str, name: str, id: str, session: UpstreamSession
) -> str | None:
    key, caller = await _key_and_caller(context, agent_id, name, session)
    history = read_history(session.lines())
    for what, count in (+history.lost).items():
        context.report.skip(KIND, f"part of {session.key}", f"{what}: {count}")
    if not history.messages and not history.summary:
        raise ClawError("nothing has been said in it")
    past = PastConversation(
        id=id,
        key=key,
        agent_id=agent_id,
        caller=caller,
        messages=history.messages,
        summary=history.summary,
        updated_at=session.updated_at or context.host.clock.now_ms(),
        options=_options(context, session),
    )
    if (placed := await add_conversation(context.host, past, dry_run=context.dry_run)) is None:
        return None
    details = [f"{len(history.messages)} message{'s' * (len(history.messages) != 1)}"]
    if caller.is_guest:
        details.append("as a guest's")
    if placed != session.key:
        details.append(f"under the key {placed}")
    return ", ".join(details)


async def _key_and_caller(
    context: ImportContext, agent_id: str, name: str, session: UpstreamSession
) -> tuple[str, Caller]:
    if not (chat := _CHAT.fullmatch(name)):
        return name, OWNER
    origin, peer = session.origin, chat["peer"]
    channel = chat["channel"] or origin.get("provider") or session.entry.get("lastChannel")
    if not channel:
        raise ClawError("upstream did not note which channel it is from")
    account = chat["account"] or origin.get("accountId") or session.entry.get("lastAccountId")
    kind: Any = chat["kind"].replace("dm", "direct")
    # The key may hold a linked name in place of the sender's id.
    sender = origin.get("from") if kind == "direct" and origin.get("provider") == channel else None
    message = ChannelMessage(
        id="",
        text="",
        kind=kind,
        chat_id=peer,
        sender_id=str(sender or peer),
        thread_id=chat["thread"],
    )
    return await conversation_of(context.host, agent_id, str(channel), account, message)


def _options(context: ImportContext, session: UpstreamSession) -> SessionOptions:
    entry = session.entry
    given = {name: entry[name] for name in _OPTIONS if entry.get(name)}
    if entry.get("modelOverride") and entry.get("modelOverrideSource") != "auto":
        parts = (entry.get("providerOverride"), entry["modelOverride"])
        given["model"] = our_ref("/".join(map(str, filter(None, parts))), context.config)
        if lacks_provider(context, given["model"]):
            context.report.skip(KIND, f"part of {session.key}", f"its model {given.pop('model')}")
    try:
        return SessionOptions.model_validate(given)
    except ValidationError as error:
        for name in {str(each["loc"][0]) for each in error.errors()}:
            del given[name]
            context.report.skip(KIND, f"part of {session.key}", f"its {name}")
        return SessionOptions.model_validate(given)
