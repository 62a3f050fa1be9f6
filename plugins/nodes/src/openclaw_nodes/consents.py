"""The other accounts' nodes to which a caller lets new conversations be routed unasked."""

from __future__ import annotations

from openclaw import Caller, ClawError, Clock, RoutingCandidate, Value
from openclaw_nodes.hub.directory import SHORTEST_PREFIX
from openclaw_nodes.records import Records
from openclaw_nodes.wire import NodeInfo


class Consent(Value):
    """An "always when it matches", with the node as it was then."""

    node_id: str
    display_name: str
    description: str
    user_id: str
    granted_at_ms: int


class Consents:
    def __init__(self, records: Records, clock: Clock) -> None:
        self._records, self._clock = records, clock

    async def of(self, caller: Caller) -> list[Consent]:
        find = "SELECT * FROM consents WHERE account = ? ORDER BY granted_at_ms"
        return [Consent(**row) for row in await self._records.query(find, caller.account)]

    async def covers(self, caller: Caller, node: RoutingCandidate) -> bool:
        """A new name or description ends a consent, or the node's owner could widen the match."""
        given = next((each for each in await self.of(caller) if each.node_id == node.node_id), None)
        if given and _terms(given) != _terms(node):
            await self._delete(caller, given)
            return False
        return given is not None

    async def grant(self, caller: Caller, node: NodeInfo) -> Consent:
        consent = Consent(**vars(node), granted_at_ms=self._clock.now_ms())
        row = (caller.account, node.node_id, *_terms(consent), consent.granted_at_ms)
        await self._records.execute("INSERT OR REPLACE INTO consents VALUES (?,?,?,?,?,?)", *row)
        return consent

    async def revoke(self, caller: Caller, name: str) -> list[Consent]:
        """End those for every node with this name or start of an id, online or not."""
        wanted = name.strip().casefold()
        found = [
            each
            for each in await self.of(caller)
            if each.display_name.casefold() == wanted
            or (len(wanted) >= SHORTEST_PREFIX and each.node_id.startswith(wanted))
        ]
        if not found:
            raise ClawError("you have not allowed that node; see `claw nodes allowed`")
        for each in found:
            await self._delete(caller, each)
        return found

    async def _delete(self, caller: Caller, consent: Consent) -> None:
        delete = "DELETE FROM consents WHERE account = ? AND node_id = ?"
        await self._records.execute(delete, caller.account, consent.node_id)


def _terms(node: Consent | RoutingCandidate) -> tuple[str, str, str]:
    return node.display_name, node.description, node.user_id
