"""The one way in: every message is submitted here, and goes to this host's agent or to a node."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from weakref import WeakValueDictionary

from openclaw import (
    CONVERSATIONS,
    AgentInfo,
    Caller,
    ClawError,
    Conversations,
    HistoryItem,
    Host,
    Inbound,
    Outcome,
    Receipt,
    RpcError,
    Run,
    ServiceKey,
    SessionInfo,
    SessionOptions,
    SessionQuery,
)
from openclaw_commons.roster import MAIN, agent_id, full_key
from openclaw_router.nodes import (
    CHOSEN,
    GATEWAY,
    STICKY,
    ClientMessage,
    LocalMessage,
    NodeConversations,
)

SWITCHBOARD = ServiceKey[Callable[["Caller"], Conversations]]("switchboard")
"""While it runs, clients' conversations go through it and not straight to this host's agents."""

_AGENT_IS_HERE = STICKY.replace(tier=GATEWAY, reason="its agent is here")


async def submit(host: Host, message: Inbound, *, from_client: bool = False) -> Receipt:
    """Accept a message for the place where it runs, and return once it is on disk.

    Only a message from a gateway's client may go to a node. Any other, such as a channel's, a
    job's or one that reached this node from its hub, runs on this host's agent.
    """
    if from_client:
        return await conversations_for(host, message.caller).submit(message)
    return await host.services[CONVERSATIONS].submit(message)


def conversations_for(host: Host, caller: Caller) -> Conversations:
    """Return the conversations of a gateway's client, on this host and on nodes."""
    if switchboard := host.services.optional(SWITCHBOARD, "nodes"):
        return switchboard(caller)
    if caller.has_account:
        message = "this gateway's nodes plugin is off, so an account has nowhere to run"
        raise RpcError(message, code="UNAVAILABLE", details={"code": "NO_NODE_AVAILABLE"})
    return host.services[CONVERSATIONS]


def local_agent_for(host: Host, *, has_account: bool) -> Conversations | None:
    """Return this host's agent, if it has one and the client may use it, which no account may.

    An agent that has failed is an error: its conversations must not be routed as new.
    """
    return None if has_account else host.services.optional(CONVERSATIONS, "agent")


def routers_by_caller(host: Host, nodes: NodeConversations) -> Callable[[Caller], Conversations]:
    """Return the value of `SWITCHBOARD`. The accounts' router has no way to this host's agent."""
    owners, accounts = (Router(host, nodes, for_accounts=each) for each in (False, True))
    return lambda caller: accounts if caller.has_account else owners


class Router:
    """Sends each request of a client to this host's agent, or to nodes if a node could be meant."""

    def __init__(self, host: Host, nodes: NodeConversations, *, for_accounts: bool) -> None:
        self._host, self._nodes, self._index = host, nodes, nodes.index
        self._for_accounts = for_accounts
        self._locks: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    def agents(self) -> Sequence[AgentInfo]:
        return self._agent.agents() if self._agent else ()

    def full_key(self, key: str | None, agent_id: str | None = None) -> str:
        if self._agent:
            return self._agent.full_key(key, agent_id)
        return full_key(key, agent_id, _agent_on_a_node)

    def on_outcome(self, hand_over: Callable[[Run, Outcome], Awaitable[Outcome | None]]) -> None:
        self._host.services[CONVERSATIONS].on_outcome(hand_over)

    async def submit(self, message: Inbound) -> Receipt:
        """Nothing is awaited after acceptance, so that the receipt precedes the run's events."""
        key = self.full_key(message.session_key, message.agent_id)
        async with self._lock(message.caller, key):
            routed = await self._route(message, key)
            if isinstance(routed, Receipt):
                return routed
            if (agent := self._agent) is None:
                raise ClawError("the gateway has no agent of its own that you may use")
            receipt = await agent.submit(routed.message)
            return receipt.model_copy(update={"routing": routed.routing})

    async def receipt(self, caller: Caller, run_id: str) -> Receipt | None:
        if away := await self._node_receipt(caller, run_id):
            return away
        return await self._agent.receipt(caller, run_id) if self._agent else None

    async def wait(self, caller: Caller, run_id: str) -> Outcome | None:
        may_be_away = self._ask_nodes(caller, run_id in self._index.run_ids)
        if may_be_away and (outcome := await self._nodes.wait(caller, run_id)):
            return outcome
        return await self._agent.wait(caller, run_id) if self._agent else None

    async def abort(self, caller: Caller, key: str, run_id: str | None = None) -> Sequence[str]:
        key = self.full_key(key)
        async with self._lock(caller, key):  # A message that is on its way in is stopped too.
            may_be_away = self._may_be_away(caller, key)
        # A run may be at work here even if its conversation has since been moved.
        here = await self._agent.abort(caller, key, run_id) if self._agent else ()
        return [*here, *(await self._nodes.abort(caller, key, run_id) if may_be_away else ())]

    async def history(
        self, caller: Caller, key: str, limit: int, before: int | None = None
    ) -> Sequence[HistoryItem]:
        key = self.full_key(key)
        holder = await self._agent_holding(caller, key) or self._nodes
        return await holder.history(caller, key, limit, before)

    async def session(self, caller: Caller, key: str) -> SessionInfo | None:
        key = self.full_key(key)
        return await (await self._agent_holding(caller, key) or self._nodes).session(caller, key)

    async def sessions(
        self, caller: Caller, query: SessionQuery
    ) -> tuple[Sequence[SessionInfo], int]:
        agent = self._agent
        here, count = await agent.sessions(caller, query) if agent else ((), 0)
        if not self._ask_nodes(caller, bool(self._index.session_keys)):
            return here, count
        away, more = await self._nodes.sessions(caller, query, placed_only=bool(agent))
        found = {each.key: each for each in (*here, *away)}
        newest = sorted(found.values(), key=lambda each: -each.updated_at)[: query.limit]
        return newest, count + more - (len(here) + len(away) - len(found))

    async def patch(self, caller: Caller, key: str, options: SessionOptions) -> SessionInfo:
        key = self.full_key(key)
        async with self._lock(caller, key):
            holder = await self._agent_holding(caller, key) or self._nodes
            return await holder.patch(caller, key, options)

    async def reset(self, caller: Caller, key: str, reason: str = "reset") -> SessionInfo:
        key = self.full_key(key)
        if agent := await self._agent_holding(caller, key):
            return await agent.reset(caller, key, reason)
        await self.abort(caller, key)
        async with self._lock(caller, key):
            return await self._nodes.reset(caller, key)

    async def delete(self, caller: Caller, key: str, *, transcript: bool) -> bool:
        key = self.full_key(key)
        await self.abort(caller, key)
        async with self._lock(caller, key):
            away, agent = await self._node_session(caller, key), self._agent
            if away is None:
                return bool(agent and await agent.delete(caller, key, transcript=transcript))
            if agent and (here := await agent.session(caller, key)):
                # An agent's main session is never deleted. If it was away, it is now back here.
                is_main = key == agent.full_key(None, here.agent_id)
                if not (is_main and away.target_node_id):
                    await agent.delete(caller, key, transcript=transcript)
            await self._nodes.delete(caller, key, transcript=transcript)
            return True

    async def _route(self, message: Inbound, key: str) -> Receipt | LocalMessage:
        """Return a receipt if a node has taken the message, or if its id was taken before."""
        caller, target, agent = message.caller, message.target_node_id, self._agent
        if earlier := await self._node_receipt(caller, message.id):
            return earlier
        here = await agent.session(caller, key) if agent else None
        began_here, may_be_away = bool(here and here.is_claimed), self._may_be_away(caller, key)
        may_have_moved = may_be_away or target or not began_here
        # It may have run here before its conversation was moved or deleted.
        if agent and may_have_moved and (earlier := await agent.receipt(caller, message.id)):
            return earlier.replace(routing=STICKY)
        named = key.split(":")[1]
        named_agent = None if named == self.full_key(None).split(":")[1] else named
        stay = STICKY if began_here else _AGENT_IS_HERE if agent and named_agent else None
        has_uploads = any(each.blob_id for each in message.attachments)  # Nodes stores them.
        if may_be_away or target or has_uploads or self._index.agent_nodes:
            incoming = ClientMessage(message, key, agent is not None, named_agent, here, stay)
            return await self._nodes.submit(incoming)
        return LocalMessage(message, CHOSEN if message.reply_to else stay or self._index.fallback)

    @property
    def _agent(self) -> Conversations | None:
        return local_agent_for(self._host, has_account=self._for_accounts)

    def _ask_nodes(self, caller: Caller, is_indexed: bool) -> bool:
        """The index covers only the owner, and only matters if there is an agent to go to."""
        return is_indexed or caller.account != "owner" or self._agent is None

    def _may_be_away(self, caller: Caller, key: str) -> bool:
        return self._ask_nodes(caller, key in self._index.session_keys)

    async def _node_receipt(self, caller: Caller, run_id: str) -> Receipt | None:
        may_be_away = self._ask_nodes(caller, run_id in self._index.run_ids)
        return await self._nodes.receipt(caller, run_id) if may_be_away else None

    async def _node_session(self, caller: Caller, key: str) -> SessionInfo | None:
        return await self._nodes.session(caller, key) if self._may_be_away(caller, key) else None

    async def _agent_holding(self, caller: Caller, key: str) -> Conversations | None:
        """Return this host's agent, unless the conversation is on a node."""
        away = self._agent and await self._node_session(caller, key)
        return None if away and away.target_node_id else self._agent

    def _lock(self, caller: Caller, key: str) -> asyncio.Lock:
        return self._locks.setdefault((caller.account, key), asyncio.Lock())


def _agent_on_a_node(name: str | None) -> str:
    try:
        return agent_id(name or MAIN)
    except ValueError as error:
        raise ClawError(str(error)) from None
