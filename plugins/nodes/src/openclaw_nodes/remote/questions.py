"""A node's approval prompts, put to the caller as well."""

from __future__ import annotations

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable

from openclaw import Caller, Host, RpcError, Run
from openclaw_approvals.api import APPROVALS, Approval, Decision
from openclaw_nodes.wire import APPROVAL_SECONDS, NodeInfo, RunNews

log = logging.getLogger(__name__)


class Questions:
    """The node's own desk decides. An answer from here counts if it gets there first."""

    def __init__(
        self,
        host: Host,
        caller: Caller,
        node: NodeInfo,
        answer: Callable[[str, Decision], Awaitable[object]],
        origin: Run | str,
    ) -> None:
        """`origin` is the run that the questions belong to, or the key of a `node.invoke`."""
        self._caller = caller
        self._host, self._origin, self._node, self._answer = host, origin, node, answer
        self._open: dict[str, tuple[str, asyncio.Task[None]]] = {}
        """By the node's id for each: ours, and the task that takes the answer back."""

    @property
    def are_open(self) -> bool:
        return bool(self._open)

    def hear(self, news: RunNews) -> None:
        asked = {approval.id: approval for approval in news.asked}
        for id in self._open.keys() - asked.keys():
            self._close(id, news.answers.get(id))
        for id, approval in asked.items():
            if id not in self._open:
                self._put(approval)

    def withdraw_all(self) -> None:
        for id in list(self._open):
            self._close(id, None)

    def _put(self, theirs: Approval) -> None:
        origin, desk = self._origin, self._host.services[APPROVALS]
        run = origin if isinstance(origin, Run) else None
        request = theirs.request.replace(
            # It may have come a longer way, from a node that this one handed the task to.
            host=theirs.request.host if theirs.request.node_id else self._node.name,
            node_id=theirs.request.node_id or self._node.node_id,
            agent_id=run and run.agent_id,
            session_key=run and run.session_key,
            run_id=origin.id if isinstance(origin, Run) else origin,
            requested_by=self._caller.user_id,
            account=self._answerer.account,
            reply_to=run and run.reply_to,
        )
        # The same id on both machines, where that can be had.
        for id in (theirs.id if re.fullmatch(r"[0-9a-f]{8}", theirs.id) else None, None):
            try:
                ours = desk.open(request, seconds=APPROVAL_SECONDS, id=id).id
            except RpcError:
                continue
            task = self._host.tasks.spawn("remote approval", self._take_back(theirs.id, ours))
            self._open[theirs.id] = ours, task
            return
        log.warning("too many approvals wait, so one shows only on %s", self._node.name)

    async def _take_back(self, theirs: str, ours: str) -> None:
        if decision := await self._host.services[APPROVALS].decision(ours):
            try:
                await self._answer(theirs, decision)
            except RpcError as error:
                log.info("the answer to approval %s did not count: %s", ours, error)

    def _close(self, theirs: str, decision: Decision | None) -> None:
        ours, task = self._open.pop(theirs)
        task.cancel()
        if (desk := self._host.services.get(APPROVALS)) is None:
            return
        waiting = next((each for each in desk.pending() if each.id == ours), None)
        if waiting and decision and decision in waiting.request.allowed_decisions:
            desk.resolve(self._answerer, ours, decision)
        desk.withdraw(ours)

    @property
    def _answerer(self) -> Caller:
        if self._caller.has_account:
            return self._caller.replace(may_approve=True)
        return Caller(user_id="owner", is_owner=True, source_channel="node")
