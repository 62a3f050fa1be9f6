"""Connects the agent's parts to each other, and starts and stops them."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial

from openclaw import CONVERSATIONS, Conversations, Host, Service
from openclaw_agent.pictures.fitting import PictureFitter
from openclaw_agent.profiles import AgentProfiles
from openclaw_agent.queueing.finisher import RunFinisher
from openclaw_agent.queueing.session_queue import SessionQueues
from openclaw_agent.queueing.slots import RunSlots
from openclaw_agent.replies.reasoning import ImplicitReasoningModels
from openclaw_agent.runtime import AgentConversations
from openclaw_agent.sessions.conversation import Conversation
from openclaw_agent.sessions.rebuilding import rebuild_if_new
from openclaw_agent.sessions.store import open_store
from openclaw_agent.sessions.transcript import TranscriptWriter
from openclaw_agent.subagents import report_to_parent
from openclaw_agent.turn.turn import Turn
from openclaw_approvals.api import APPROVALS
from openclaw_models.api import MODELS


@asynccontextmanager
async def _open_agent(host: Host) -> AsyncIterator[Conversations]:
    async with open_store(host.paths) as store, aclosing(TranscriptWriter()) as writer:
        await rebuild_if_new(host, store)
        profiles, slots, finisher = AgentProfiles(host), RunSlots(host), RunFinisher(host, store)
        new_conversation = partial(Conversation, host, store, writer, profiles)
        new_turn = partial(Turn, host, store, slots, PictureFitter(host), ImplicitReasoningModels())
        queues = SessionQueues(host, finisher, new_conversation, new_turn)
        runtime = AgentConversations(host, store, profiles, slots, finisher, queues)
        runtime.on_outcome(partial(report_to_parent, host, queues))
        await runtime.apply_config()
        await runtime.recover()
        sweeper = host.tasks.supervise("inbox sweep", runtime.sweep_hourly)
        try:
            yield runtime
        finally:
            sweeper.cancel()
            await queues.suspend(0)


SERVICE = Service(CONVERSATIONS, _open_agent, after=(MODELS, APPROVALS))
