"""Checks work for a node against the guards of model calls, and publishes what it cost.

A node pays with its own keys and reports its own figures, so its spending is its owner's.
"""

from openclaw import (
    NODE_SPEND,
    Caller,
    Host,
    ModelRefused,
    ModelUse,
    NodeSpend,
    Outcome,
    ServiceKey,
)
from openclaw_nodes.hub.rights import GATEWAY_OWNER, OWNER
from openclaw_nodes.interface import NODES, UPLINK
from openclaw_nodes.wire import NodeInfo

MAX_REMEMBERED_RUNS = 10_000


class NodeSpending:
    """Applies budgets to the caller and to the node's owner, who pays."""

    def __init__(self, host: Host) -> None:
        self._host, self._nodes = host, host.services[NODES]
        self._reported: dict[tuple[str, ...], None] = {}

    async def permit(self, caller: Caller, node: NodeInfo, message_id: str | None = None) -> None:
        hooks = self._host.hooks
        use = ModelUse("node", caller, message_id)
        if block := await hooks.veto("before_model_call", use=use):
            raise ModelRefused(block.reason)
        payer = self._payer(caller, node)
        if payer != caller and await hooks.veto("before_model_call", use=ModelUse("node", payer)):
            # The guard's own reason may give the other account's figures.
            raise ModelRefused(
                f"{node.name} takes no work just now: its owner, {node.user_id}, has reached a "
                "limit, such as today's budget"
            )

    def report(
        self, caller: Caller, node: NodeInfo, outcome: Outcome, message_id: str | None = None
    ) -> None:
        spend = NodeSpend(
            caller=caller,
            node_id=node.node_id,
            outcome=outcome,
            message_id=message_id,
            payer=self._payer(caller, node),
        )
        self._host.events.publish(NODE_SPEND, spend)

    def report_once(self, caller: Caller, node: NodeInfo, outcome: Outcome) -> None:
        """For a run that another node follows, and may ask after again and again."""
        if (run := (node.node_id, outcome.run_id[:512])) not in self._reported:
            self._reported[run] = None
            if len(self._reported) > MAX_REMEMBERED_RUNS:
                del self._reported[next(iter(self._reported))]
            self.report(caller, node, outcome)

    def _payer(self, caller: Caller, node: NodeInfo) -> Caller:
        if self._nodes.is_own(caller, node):
            return caller
        account = node.user_id
        if account == OWNER and self._host.services.get(UPLINK) is not None:
            account = GATEWAY_OWNER
        return Caller(
            user_id=account,
            org_id=node.org_id,
            source_channel="node",
            is_owner=account == OWNER,
            has_account=account != OWNER,
        )


SPENDING = ServiceKey[NodeSpending]("node-spending")
