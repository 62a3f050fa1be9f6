"""Messages that were accepted here to run elsewhere. Each is on disk until it has an outcome."""

from __future__ import annotations

import asyncio
import sqlite3
from pathlib import Path

from openclaw import Caller, Clock, Outcome, Receipt, Run, SessionInfo, Value
from openclaw_nodes.records import Records
from openclaw_nodes.remote import placements
from openclaw_nodes.remote.placements import Placement
from openclaw_nodes.wire import Errand, NodeInfo

DAY_MS = 86_400_000
REMEMBER_IDS_MS = 7 * DAY_MS


class Ticket(Value):
    """All that it takes to go on with a run after a restart."""

    run: Run
    node: NodeInfo
    errand: Errand
    accepted_at: int
    is_quiet: bool = False
    """Only its approvals are shown."""

    @classmethod
    def of(cls, placement: Placement, errand: Errand, now: int) -> Ticket:
        assert placement.node and errand.run_id
        session = placement.session
        run = Run(
            id=errand.name_for_unasked(errand.run_id) if errand.is_unasked else errand.run_id,
            caller=placement.caller,
            text=errand.message.text if errand.message else "",
            agent_id=session.agent_id,
            session_key=session.key,
            session_id=session.session_id,
            workspace=Path(),
            from_system=errand.is_unasked,
        )
        return cls(run=run, node=placement.node, errand=errand, accepted_at=now)


class Tickets:
    def __init__(self, records: Records, clock: Clock, owner_run_ids: set[str]) -> None:
        self._records, self._clock, self._owner_run_ids = records, clock, owner_run_ids
        records.sweeps.append(self._sweep)

    async def load_index(self) -> None:
        rows = await self._records.query("SELECT id FROM runs WHERE account = 'owner'")
        self._owner_run_ids.update(id for (id,) in rows)

    def add_to_index(self, run: Run) -> None:
        if run.caller.account == "owner":
            self._owner_run_ids.add(run.id)

    async def receipt(self, caller: Caller, run_id: str) -> Receipt | None:
        find = "SELECT receipt, outcome FROM runs WHERE account = ? AND id = ?"
        if not (rows := await self._records.query(find, caller.account, run_id)):
            return None
        [(receipt, outcome)] = rows
        ended = outcome and Outcome.model_validate_json(outcome)
        return Receipt.model_validate_json(receipt).replace(is_duplicate=True, outcome=ended)

    async def hand_in(
        self, placement: Placement, ticket: Ticket, receipt: Receipt
    ) -> asyncio.Future[bool]:
        """Return the write, which cannot be called back. It gives False if the id is taken."""
        run = ticket.run
        self.add_to_index(run)

        def work(connection: sqlite3.Connection) -> bool:
            records = receipt.model_dump_json(), ticket.model_dump_json(exclude_unset=True)
            is_new = connection.execute(
                "INSERT OR IGNORE INTO runs (account, id, session_key, receipt, ticket)"
                " VALUES (?,?,?,?,?)",
                (run.caller.account, run.id, run.session_key, *records),
            ).rowcount
            if is_new:
                placements.write(connection, placement)
            return bool(is_new)

        return (await self._records.database()).write(work)

    async def unfinished(self) -> list[Ticket]:
        find, tickets = "SELECT ticket FROM runs WHERE ended_at IS NULL ORDER BY position", []
        for (record,) in await self._records.query(find):
            ticket = Ticket.model_validate_json(record)
            # Its node may have forgotten the id by now, and would then run it again.
            if self._clock.now_ms() - ticket.accepted_at > DAY_MS:
                ticket = ticket.replace(errand=ticket.errand.replace(message=None))
            tickets.append(ticket)
        return tickets

    async def finish(self, ticket: Ticket, outcome: Outcome, session: SessionInfo | None) -> None:
        run, now = ticket.run, outcome.ended_at

        def work(connection: sqlite3.Connection) -> None:
            connection.execute(
                "UPDATE runs SET ticket = NULL, outcome = ?, ended_at = ?"
                " WHERE account = ? AND id = ? AND ended_at IS NULL",
                (outcome.model_dump_json(exclude_none=True), now, run.caller.account, run.id),
            )
            if session:
                placements.note_report(connection, ticket.errand.conversation, session, now)

        await (await self._records.database()).write(work)
        if ticket.errand.is_unasked and run.caller.account == "owner":  # It leaves no row to sweep.
            self._owner_run_ids.discard(run.id)

    async def _sweep(self) -> None:
        old = self._clock.now_ms() - REMEMBER_IDS_MS
        find = "SELECT id FROM runs WHERE account = 'owner' AND ended_at < ?"
        self._owner_run_ids.difference_update(id for (id,) in await self._records.query(find, old))
        await self._records.execute("DELETE FROM runs WHERE ended_at < ?", old)
