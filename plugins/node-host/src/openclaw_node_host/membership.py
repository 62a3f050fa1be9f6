"""Being a node: joining a gateway, and staying joined."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import ExitStack, asynccontextmanager
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from openclaw import (
    CONVERSATIONS,
    ClawError,
    Extension,
    Host,
    RpcError,
    Service,
    Tool,
    explain_invalid,
    hookimpl,
)
from openclaw_approvals.api import APPROVALS
from openclaw_gateway.api import (
    DISCONNECTED,
    REFRESHED,
    RETRYING,
    EventFrame,
    GatewayClient,
    token_for,
)
from openclaw_node_host.agent_commands import AgentCommands
from openclaw_node_host.commands import built_in
from openclaw_node_host.options import HOW_TO_JOIN, KEYS_FILE, NodeKeys, name_of, options_for
from openclaw_node_host.peers import NodesViaGateway
from openclaw_node_host.reporter import RunReporter, share_tool
from openclaw_node_host.requests import InvokeHandler, working_commands
from openclaw_node_host.run_buffer import RunBuffers
from openclaw_node_host.settings import NodeHostSettings
from openclaw_node_host.terminal import log_status
from openclaw_nodes.api import AGENT, ASKS, REPLACED, UPLINK, Nodes

MAX_TIMES_REPLACED = 2
"""In a row. Once may be a late attempt of its own."""


class Membership:
    """The plugin that makes a host a node. `choices` override `nodeHost` in the config."""

    def __init__(self, code: str | None = None, **choices: Any) -> None:
        self._code = code
        self._choices = {name: value for name, value in choices.items() if value is not None}
        self._last_status = ""
        self._times_replaced = 0
        self._buffers = RunBuffers()
        self._start_error: Exception | None = ClawError("the node plugin has not started")
        self.joined = asyncio.Event()
        """Set once the gateway has first admitted it."""

    @hookimpl
    async def register_services(self) -> Iterable[Service[Any]]:
        return [Service(UPLINK, self._open, after=(CONVERSATIONS, APPROVALS))]

    @hookimpl
    async def register_tools(self) -> Iterable[Tool]:
        return [share_tool(self._buffers)]

    @hookimpl
    async def register_extensions(self) -> Iterable[Extension]:
        return built_in()

    async def stay(self) -> None:
        """Join, and rejoin after each lost link. It ends only by raising why it gave up."""
        if self._start_error:
            raise self._start_error
        host, client = self._host, self._client
        commands = await working_commands(host)
        has_agent = host.services.optional(CONVERSATIONS, "agent") is not None
        agent = AgentCommands(host, self._peers, self._reporter) if has_agent else None
        requests = InvokeHandler(host, client, commands, agent)
        caps = {name.partition(".")[0] for name in commands} - {AGENT}
        caps |= {AGENT, ASKS} if has_agent else {ASKS}
        client.options = replace(client.options, caps=tuple(sorted(caps)), commands=tuple(commands))
        with ExitStack() as cleanups:
            cleanups.callback(client.subscribe(requests.on_event))
            cleanups.callback(client.subscribe(self._on_connection_event))
            cleanups.callback(requests.cancel_all)
            try:
                await self._join()
                refusal = await client.wait_closed()
            finally:
                self._peers.online.clear()
                await client.aclose()
        if self._times_replaced >= MAX_TIMES_REPLACED:
            raise ClawError(
                "another node with this one's key keeps taking its place. If a state directory was "
                f"copied, delete {host.paths.data / KEYS_FILE} on the copy to make it a new node"
            )
        raise _explained(refusal) if isinstance(refusal, RpcError) else refusal

    @asynccontextmanager
    async def _open(self, host: Host) -> AsyncIterator[Nodes]:
        try:
            self._host, self._keys = host, await asyncio.to_thread(NodeKeys.load, host.paths)
            self._settings = self._chosen_settings()
            options = options_for(host, self._settings, self._keys, self._code)
            self._client = GatewayClient(options, wait=True, clock=host.clock)
        except Exception as error:
            self._start_error = error  # The host only disables the plugin, so `stay` raises it.
            raise
        self._peers = NodesViaGateway(self._client, host.clock)
        self._reporter = RunReporter(host, self._client, name_of(self._settings), self._buffers)
        self._start_error = None
        with ExitStack() as cleanups:
            self._reporter.attach(cleanups)
            yield self._peers

    def _chosen_settings(self) -> NodeHostSettings:
        try:
            return self._host.config.get(NodeHostSettings).replace(**self._choices)
        except ValidationError as error:
            raise ClawError(explain_invalid(error)) from None

    async def _join(self) -> None:
        client = self._client
        kept = token_for(self._keys.tokens, client.options.url)
        try:
            try:
                await client.__aenter__()
            except RpcError as refusal:
                if not kept or client.options.device_token:
                    raise
                # As when the token that it first joined with has expired, but is still given.
                log_status(
                    self._host, f"The gateway refused: {refusal}. Trying the node's own token."
                )
                self._use_only(kept)
                await client.__aenter__()
        except RpcError as refusal:
            raise _explained(refusal) from None
        self._peers.online.set()
        await self._keep_token()
        auth, settings = client.hello.auth, self._settings
        is_shared = settings.scope == "enterprise"
        users = f"everyone in {auth.org_id}" if is_shared and auth.org_id else auth.user_id
        log_status(self._host, f"Joined {client.options.url} as {name_of(settings)}, for {users}.")
        offers = [AGENT] if AGENT in client.options.caps else []
        offers += client.options.commands
        log_status(self._host, f"It offers: {', '.join(offers)}")
        if is_shared and not auth.org_id:
            log_status(self._host, "Its account is in no organisation, so nobody else can use it.")
        self.joined.set()

    async def _keep_token(self) -> None:
        url, token = self._client.options.url, self._client.options.device_token
        if token:
            self._use_only(token)
            self._host.secrets.add(token)
        if token and token != self._keys.tokens.get(url):
            self._keys = self._keys.replace(tokens=self._keys.tokens | {url: token})
            await asyncio.to_thread(self._keys.save, self._host.paths)

    def _use_only(self, token: str) -> None:
        options = self._client.options
        self._client.options = replace(
            options, token=None, password=None, jwt=None, device_token=token
        )

    def _on_connection_event(self, frame: EventFrame) -> None:
        if frame.event == DISCONNECTED:
            self._peers.online.clear()
            is_replaced = frame.payload["reason"].endswith(REPLACED)
            self._times_replaced = self._times_replaced + 1 if is_replaced else 0
            if self._times_replaced >= MAX_TIMES_REPLACED:
                self._host.tasks.spawn("give way", self._client.aclose())
                return
            status = f"Reconnecting, since {frame.payload['reason']}."
        elif frame.event == RETRYING:
            status = f"Still trying: {frame.payload['reason']}"
            if id := (frame.payload.get("details") or {}).get("requestId"):
                status = f"Waiting for approval. On the gateway, run: claw devices approve {id}"
        elif frame.event == REFRESHED and frame.payload["reason"] == "reconnected":
            self._peers.online.set()
            self._host.tasks.spawn("keep node token", self._keep_token())
            status = "Connected again."
        else:
            return
        if status != self._last_status:
            log_status(self._host, status)
        self._last_status = status


def _explained(refusal: ClawError) -> ClawError:
    return ClawError(f"the gateway refused this node: {refusal}. {HOW_TO_JOIN}")
