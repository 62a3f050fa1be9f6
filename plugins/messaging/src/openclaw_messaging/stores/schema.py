"""The tables of `messaging.sqlite`, and the base of the stores that share them."""

from openclaw import Clock
from openclaw_commons.database import Database

MIGRATIONS = (
    """
    CREATE TABLE outbox (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE,
        channel TEXT NOT NULL, account TEXT NOT NULL, chat TEXT NOT NULL, thread TEXT,
        state TEXT NOT NULL DEFAULT 'waiting', at REAL NOT NULL,
        letter TEXT, pieces TEXT, done INTEGER NOT NULL DEFAULT 0, message_id TEXT, error TEXT
    );
    CREATE INDEX outbox_by_chat ON outbox (state, channel, account, chat, seq);
    CREATE TABLE files (seq INTEGER NOT NULL, name TEXT, mime_type TEXT, data BLOB);
    CREATE INDEX files_by_letter ON files (seq);

    -- What a chat has seen of a run that has not ended.
    CREATE TABLE shown (run_id TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL, at REAL);
    CREATE INDEX shown_by_run ON shown (run_id);
    CREATE TABLE drafts (
        run_id TEXT PRIMARY KEY, message_id TEXT NOT NULL, last_seq INTEGER NOT NULL, at REAL
    );

    -- Messages that got no turn, or had files. The agent's inbox remembers all that got one.
    CREATE TABLE seen (id TEXT PRIMARY KEY, at REAL NOT NULL) WITHOUT ROWID;
    CREATE TABLE overheard (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, room TEXT NOT NULL, line TEXT NOT NULL, at REAL
    );
    CREATE INDEX overheard_by_room ON overheard (room, seq);
    CREATE TABLE answering (run_id TEXT PRIMARY KEY, message_id TEXT NOT NULL, at REAL);

    CREATE TABLE pairings (
        channel TEXT NOT NULL, account TEXT NOT NULL, sender TEXT NOT NULL, name TEXT NOT NULL,
        chat TEXT NOT NULL, code TEXT UNIQUE, is_owner INTEGER NOT NULL DEFAULT 0, at REAL NOT NULL,
        PRIMARY KEY (channel, account, sender)
    );
    CREATE TABLE owner_chats (
        channel TEXT NOT NULL, account TEXT NOT NULL, sender TEXT NOT NULL, chat TEXT NOT NULL,
        aliases TEXT NOT NULL, is_self INTEGER NOT NULL, PRIMARY KEY (channel, account, sender)
    );
    """,
    """
    CREATE TABLE senders (
        channel TEXT NOT NULL, account TEXT NOT NULL, chat TEXT NOT NULL, user_id TEXT NOT NULL,
        facts TEXT NOT NULL, PRIMARY KEY (channel, account, chat, user_id)
    ) WITHOUT ROWID;
    """,
    "CREATE TABLE pastes (id TEXT PRIMARY KEY, place TEXT NOT NULL, message TEXT NOT NULL);",
)


class MessagingStore:
    """Queries on some of the tables.

    All stores share one queue, served in order. A method that returns a future has taken its
    place in that queue on return, so every later call sees what it writes.
    """

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock
