BEGIN TRANSACTION;
CREATE TABLE chats (session TEXT PRIMARY KEY, key TEXT NOT NULL);
INSERT INTO "chats" VALUES('chat-424c95cd-f8a4-4fb8-bbd8-67cf7ecd334c','agent:main:main');
INSERT INTO "chats" VALUES('chat-d5974b53-bd60-40ad-8005-23f8ec2e965d','agent:main:trip');
CREATE TABLE notes (
        session TEXT PRIMARY KEY, stamp TEXT NOT NULL, path TEXT NOT NULL, fingerprint TEXT
    );
INSERT INTO "notes" VALUES('note-5b65a800ba3842788ebf4d4c8a24928d','/cache/memory/main-account-02d74dbd90c9b0c5b0e85f35/honcho/openclaw-http-127-0-0-1-38565-6b248d43472a6b39/633178a61cc648428d91d39198ff883c.stamp','MEMORY.md','1:200:None:18:1798679349324774963:1798679349324774963:4d3f4e1c');
INSERT INTO "notes" VALUES('note-1803f710bf5e4fc7b12a24143c6cfe35','/cache/memory/main-account-02d74dbd90c9b0c5b0e85f35/honcho/openclaw-http-127-0-0-1-38565-6b248d43472a6b39/633178a61cc648428d91d39198ff883c.stamp','USER.md','1:200:None:0:1798679349324774963:1798679349324774963:00000000');
CREATE TABLE outbox (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        session TEXT NOT NULL,
        user TEXT NOT NULL,
        agent TEXT NOT NULL,
        speaker TEXT NOT NULL,
        text TEXT NOT NULL,
        said_at INTEGER NOT NULL,
        was_tried INTEGER NOT NULL DEFAULT 0
    );
CREATE TABLE unwanted (session TEXT PRIMARY KEY);
CREATE INDEX notes_by_file ON notes (stamp, path);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('outbox',4);
COMMIT;
PRAGMA user_version = 1;
