BEGIN TRANSACTION;
CREATE TABLE answering (run_id TEXT PRIMARY KEY, message_id TEXT NOT NULL, at REAL);
CREATE TABLE drafts (
        run_id TEXT PRIMARY KEY, message_id TEXT NOT NULL, last_seq INTEGER NOT NULL, at REAL
    );
CREATE TABLE files (seq INTEGER NOT NULL, name TEXT, mime_type TEXT, data BLOB);
CREATE TABLE outbox (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE,
        channel TEXT NOT NULL, account TEXT NOT NULL, chat TEXT NOT NULL, thread TEXT,
        state TEXT NOT NULL DEFAULT 'waiting', at REAL NOT NULL,
        letter TEXT, pieces TEXT, done INTEGER NOT NULL DEFAULT 0, message_id TEXT, error TEXT
    );
CREATE TABLE overheard (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, room TEXT NOT NULL, line TEXT NOT NULL, at REAL
    );
INSERT INTO "overheard" VALUES(1,'chat:team:','{"from": "bob", "text": "lunch is at noon"}',1.79867936877260041232e+09);
CREATE TABLE owner_chats (
        channel TEXT NOT NULL, account TEXT NOT NULL, sender TEXT NOT NULL, chat TEXT NOT NULL,
        aliases TEXT NOT NULL, is_self INTEGER NOT NULL, PRIMARY KEY (channel, account, sender)
    );
CREATE TABLE pairings (
        channel TEXT NOT NULL, account TEXT NOT NULL, sender TEXT NOT NULL, name TEXT NOT NULL,
        chat TEXT NOT NULL, code TEXT UNIQUE, is_owner INTEGER NOT NULL DEFAULT 0, at REAL NOT NULL,
        PRIMARY KEY (channel, account, sender)
    );
CREATE TABLE seen (id TEXT PRIMARY KEY, at REAL NOT NULL) WITHOUT ROWID;
INSERT INTO "seen" VALUES('chat:default:team:old',1.79867936877260041232e+09);
CREATE TABLE senders (
        channel TEXT NOT NULL, account TEXT NOT NULL, chat TEXT NOT NULL, user_id TEXT NOT NULL,
        facts TEXT NOT NULL, PRIMARY KEY (channel, account, chat, user_id)
    ) WITHOUT ROWID;
CREATE TABLE shown (run_id TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL, at REAL);
CREATE INDEX outbox_by_chat ON outbox (state, channel, account, chat, seq);
CREATE INDEX files_by_letter ON files (seq);
CREATE INDEX shown_by_run ON shown (run_id);
CREATE INDEX overheard_by_room ON overheard (room, seq);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('overheard',1);
COMMIT;
PRAGMA user_version = 2;
