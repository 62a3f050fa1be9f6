"""Which message a reply quotes, which on some platforms puts it in a thread."""

from __future__ import annotations

import sqlite3
from dataclasses import dataclass

from openclaw_messaging.accounts import Account


@dataclass
class Quote:
    run_id: str
    account: Account | None
    asked: str | None = None
    """What the model asked for, as in `Outcome.reply_to_id`."""

    def message_id(self, connection: sqlite3.Connection) -> str | None:
        if self.asked is None and self._mode == "off":
            return None
        query = "SELECT message_id FROM answering WHERE run_id = ?"
        question = connection.execute(query, (self.run_id,)).fetchone()
        return (self.asked or question[0]) if question else None

    def use(self, connection: sqlite3.Connection) -> str | None:
        """Return the id for one block. Later ones quote only if all messages do."""
        if (id := self.message_id(connection)) and self._mode != "all":
            connection.execute("DELETE FROM answering WHERE run_id = ?", (self.run_id,))
        return id

    @property
    def _mode(self) -> str:
        return self.account.settings.reply_to_mode if self.account else "off"
