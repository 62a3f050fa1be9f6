"""Reading one account's stories. All of it runs in the database's thread."""

from __future__ import annotations

import json
import sqlite3
from typing import Any

from openclaw import RpcError
from openclaw_ledger import words
from openclaw_ledger.amounts import known_cost
from openclaw_ledger.protocol import Recent, RecentParams, Step, Story, Summary, WhyParams
from openclaw_ledger.store import encodable
from openclaw_ledger.verdict import last, verdict

NOT_FOUND = (
    "Either it never reached this gateway, which `claw channels status` and `claw logs` would "
    "explain, or it is older than the record."
)

_MATCHES = """
    account = :account AND (:search = '' OR :search IN (id, sender, session)
    OR substr(id, -length(:search) - 1) = ':' || :search OR instr(id, :search) = 1
    OR substr(id, -length(:search) - 1) = '-' || :search
    OR substr(sender, -length(:search) - 1) = ':' || :search
    OR instr(folded(text), folded(:search)))
"""


def why(connection: sqlite3.Connection, account: str, params: WhyParams) -> Story:
    search = params.id or params.search or ""
    row = _by_id(connection, account, search)
    if row is None and not params.id:
        # A heartbeat or a report is seldom the message that somebody is wondering about.
        order = "coalesce(from_system, 0), seq DESC"
        row = next(iter(_find(connection, account, search, order, 1)), None)
    if row is None:
        what = f"no message on record matches {search!r}" if search else "no message is on record"
        raise RpcError(f"{what}. {NOT_FOUND}", details={"code": "NOT_FOUND"})
    steps = _steps(connection, row["seq"])
    return Story(**_summary(connection, row, steps), steps=steps)


def recent(connection: sqlite3.Connection, account: str, params: RecentParams) -> Recent:
    rows = _find(connection, account, params.search or "", "seq DESC", params.limit)
    summaries = (_summary(connection, row, _steps(connection, row["seq"])) for row in rows)
    return Recent(messages=[Summary(**each) for each in summaries])


def _by_id(connection: sqlite3.Connection, account: str, id: str) -> sqlite3.Row | None:
    query = "SELECT * FROM stories WHERE account = ? AND id = ?"
    row: sqlite3.Row | None = connection.execute(query, (account, encodable(id))).fetchone()
    return row


def _find(
    connection: sqlite3.Connection, account: str, search: str, order: str, limit: int
) -> list[sqlite3.Row]:
    connection.create_function("folded", 1, lambda text: (text or "").casefold())
    values = {"account": account, "search": encodable(" ".join(search.split())), "limit": limit}
    query = f"SELECT * FROM stories WHERE {_MATCHES} ORDER BY {order} LIMIT :limit"
    return connection.execute(query, values).fetchall()


def _steps(connection: sqlite3.Connection, story: int) -> list[Step]:
    query = "SELECT number, at, stage, text, data FROM steps WHERE story = ? ORDER BY number"
    steps: list[Step] = []
    previous = 0
    for number, at, stage, text, stored in connection.execute(query, (story,)).fetchall():
        data = json.loads(stored)
        if missing := number - previous - 1:
            steps.append(Step(at=at, stage="gap", text=f"{missing:,} steps are left out here."))
        if stage == "started" and (taken := last(steps, "accepted") or last(steps, "routing")):
            data["waitMs"] = at - taken.at
            text = f"Started after a wait of {words.duration(at - taken.at)}."
        steps.append(Step(at=at, stage=stage, text=text, data=data))
        previous = number
    return steps


def _summary(connection: sqlite3.Connection, row: sqlite3.Row, steps: list[Step]) -> dict[str, Any]:
    fate, cause = verdict(steps)
    if (ended := last(steps, "ended")) and (other := ended.data.get("mergedInto")):
        shared = _by_id(connection, row["account"], other)
        fate, cause = verdict(_steps(connection, shared["seq"])) if shared else (fate, "")
        cause = f"{ended.text} {cause}".strip()
    return {
        **{name: row[name] for name in ("id", "at", "channel", "sender", "text", "tokens")},
        "agent_id": row["agent"],
        "session_key": row["session"],
        "fate": fate,
        "cause": cause,
        "cost": known_cost(row["cost"], row["tokens"], row["unpriced"]),
        "unpriced_tokens": row["unpriced"],
    }
