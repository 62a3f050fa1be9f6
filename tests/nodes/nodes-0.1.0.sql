-- A dump of nodes.sqlite as release 0.1.0 wrote it, after one turn on a node.
BEGIN TRANSACTION;
CREATE TABLE blobs (
        id TEXT PRIMARY KEY,
        account TEXT NOT NULL,
        name TEXT NOT NULL,
        mime_type TEXT NOT NULL,
        size INTEGER NOT NULL,
        store TEXT NOT NULL,
        is_stored INTEGER NOT NULL,
        expires_at INTEGER NOT NULL
    );
CREATE TABLE placements (
        account TEXT NOT NULL,
        key TEXT NOT NULL,
        conversation TEXT NOT NULL,
        updated_at INTEGER NOT NULL,
        record TEXT NOT NULL,
        PRIMARY KEY (account, key)
    );
INSERT INTO "placements" VALUES('ann','agent:main:main','27dc30e82f0a8219c87e99b01ce1e10c',1798679716902,'{"caller":{"userId":"ann","sourceChannel":"cli","orgId":"acme","isOwner":false,"hasAccount":true,"mayApprove":true,"mayManage":true,"isRemoteSession":false,"inGroup":false,"isTrustedGroup":false,"hops":0},"session":{"key":"agent:main:main","sessionId":"568d48b4-9273-4763-bff9-4b04896bb09b","agentId":"main","userId":"ann","sourceChannel":"cli","isGuest":false,"isLocalInitiated":true,"targetNodeId":"b8efe76049e424eeafeb2117ddcd071389de4f2d91758d42062c43be81ba98ca","isClaimed":true,"kind":"direct","title":"from the first release","options":{},"startedAt":1798679715926,"updatedAt":1798679716902,"provider":"scripted","model":"laptop","usage":{"input":2791,"output":15,"cacheRead":0,"cacheWrite":0},"contextTokens":2806},"node":{"nodeId":"b8efe76049e424eeafeb2117ddcd071389de4f2d91758d42062c43be81ba98ca","displayName":"laptop","description":"","platform":"linux","version":"0.1.0","clientId":"node-host","clientMode":"node","caps":["agent","system"],"commands":["system.run","system.run.prepare","system.which"],"scope":"account","userId":"ann","orgId":"acme","connectedAtMs":1798679714348,"connected":true,"paired":true},"formerNodes":[],"seed":"0dd07c34565784c34ac861d28e59b68b"}');
CREATE TABLE runs (
        position INTEGER PRIMARY KEY,
        account TEXT NOT NULL,
        id TEXT NOT NULL,
        session_key TEXT NOT NULL,
        receipt TEXT NOT NULL,
        ticket TEXT,
        outcome TEXT,
        ended_at INTEGER,
        UNIQUE (account, id)
    );
INSERT INTO "runs" VALUES(1,'ann','263935cb-55cd-49e4-bc94-967ca4cc606d','agent:main:main','{"runId":"263935cb-55cd-49e4-bc94-967ca4cc606d","agentId":"main","sessionKey":"agent:main:main","acceptedAt":1798679715731,"isDuplicate":false,"idFamily":"agent","outcome":null,"routing":{"nodeId":"b8efe76049e424eeafeb2117ddcd071389de4f2d91758d42062c43be81ba98ca","confidence":0.0,"reason":"it connected last of your own nodes","tier":"recent"}}',NULL,'{"runId":"263935cb-55cd-49e4-bc94-967ca4cc606d","sessionKey":"agent:main:main","status":"ok","texts":["heard: [Thu 2026-12-31 01:15 UTC]\nfrom the first release"],"isRefused":false,"sessionId":"568d48b4-9273-4763-bff9-4b04896bb09b","provider":"scripted","model":"laptop","usage":{"input":2791,"output":15,"cacheRead":0,"cacheWrite":0},"startedAt":1798679715953,"endedAt":1798679716902}',1798679716902);
CREATE TABLE signing_key (key BLOB NOT NULL);
INSERT INTO "signing_key" VALUES(X'22943733DF521DFEE78AAB6E4C405B81BE2C47FADE36447E61E114D5E3687ECD');
CREATE INDEX placements_by_use ON placements (account, updated_at);
CREATE INDEX placements_by_conversation ON placements (conversation);
CREATE INDEX runs_by_end ON runs (ended_at);
CREATE INDEX blobs_by_account ON blobs (account);
COMMIT;
PRAGMA user_version = 1;
