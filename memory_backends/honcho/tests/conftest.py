"""A Honcho server at the wire, with the real one's limits. Shared words stand in for meaning."""

import asyncio
import re
from collections import Counter
from uuid import uuid4

import certifi
import pytest
from aiohttp import web

from openclaw_commons.terms import tokens
from openclaw_testkit.memory import MemoryBench

KEY = "hch-private-test-key"
WHEN = "2026-01-01T00:00:00Z"
W = "/v3/workspaces/{w}"


@pytest.fixture(autouse=True)
def one_trusted_certificate(monkeypatch, tmp_path):
    """Each client would spend 60 ms on loading them all, and the fake speaks plain HTTP."""
    first = re.search(r"(?s)-----BEGIN.*?END CERTIFICATE-----", certifi.contents())[0]
    (file := tmp_path / "trusted.pem").write_text(first)  # httpx refuses an empty file.
    monkeypatch.setenv("SSL_CERT_FILE", str(file))


class FakeHoncho:
    def __init__(self):
        self.key = KEY
        self.workspaces, self.peers, self.sessions, self.messages = set(), {}, {}, []
        self.requests, self.violations = [], []
        self.faults = {}
        """By the end of `METHOD path`: a status, `hang`, `html`, or `lose` to drop the answer."""
        self._changed, self._stopping = asyncio.Event(), asyncio.Event()

    def config(self, **options):
        options = {"baseUrl": self.url, "apiKey": KEY, **options}
        return {"plugins": {"entries": {"memory-honcho": {"config": options}}}}

    def said(self):
        return [(each["peer_id"], each["content"]) for each in self.messages]

    async def until(self, condition):
        while not condition():
            self._changed.clear()
            await self._changed.wait()

    async def __aenter__(self):
        app = web.Application(middlewares=[self._guard], client_max_size=2**24)
        app.add_routes(
            [
                web.post("/v3/workspaces", self._workspace),
                web.post(f"{W}/peers", self._peer),
                web.post(f"{W}/sessions", self._session),
                web.delete(f"{W}/sessions/{{s}}", self._delete),
                web.post(f"{W}/sessions/{{s}}/messages", self._add),
                web.post(f"{W}/sessions/{{s}}/messages/list", self._list),
                web.get(f"{W}/sessions/{{s}}/context", self._session_context),
                web.post(f"{W}/search", self._search),
                web.get(f"{W}/peers/{{p}}/context", self._peer_context),
                web.post(f"{W}/peers/{{p}}/chat", self._chat),
                web.get(f"{W}/queue/status", self._queue),
            ]
        )
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        self._stopping.set()
        await self._runner.cleanup()

    @web.middleware
    async def _guard(self, http, handler):
        line, sent = f"{http.method} {http.path}", http.headers.get("Authorization")
        body = await http.json() if http.can_read_body else {}
        self.requests.append((line, sent, body))
        self._changed.set()
        fault = next((each for end, each in self.faults.items() if line.endswith(end)), None)
        if fault == "hang":
            await self._stopping.wait()
        if fault in ("hang", "html"):
            return web.Response(text="<html>")
        if isinstance(fault, int):
            return web.json_response({"detail": "no"}, status=fault)
        if self.key and sent != f"Bearer {self.key}":
            raise web.HTTPUnauthorized
        self._insist(http.match_info.http_exception is None, f"there is no {line}")
        place = dict(http.match_info)
        if "w" in place and place["w"] not in self.workspaces:
            raise web.HTTPNotFound
        answer = await handler((place, body, http.query))
        self._changed.set()
        if fault == "lose":
            http.transport.abort()
        return web.json_response(answer)

    def _insist(self, condition, rule):
        if not condition:
            self.violations.append(rule)
            raise web.HTTPUnprocessableEntity

    def _id(self, text):
        self._insist(re.fullmatch(r"[a-zA-Z0-9_-]{1,512}", text), f"the id {text!r}")
        return text

    def _live(self, place):
        session = self.sessions.get((place["w"], place["s"]))
        if not session or not session["is_active"]:
            raise web.HTTPNotFound
        return session

    async def _workspace(self, call):
        self.workspaces.add(self._id(call[1]["id"]))
        return {"id": call[1]["id"], "created_at": WHEN}

    async def _peer(self, call):
        place, body, _ = call
        peer = self.peers.setdefault((place["w"], self._id(body["id"])), {"created_at": WHEN})
        peer.update(body, workspace_id=place["w"])
        return peer

    async def _session(self, call):
        place, body, _ = call
        new = {"workspace_id": place["w"], "is_active": True, "created_at": WHEN, "peers": {}}
        self.sessions.setdefault((place["w"], self._id(body["id"])), new)
        session = self._live({**place, "s": body["id"]})
        peers = {self._id(name): each for name, each in body.get("peers", {}).items()}
        session.update(body, peers=session["peers"] | peers)
        return session

    async def _delete(self, call):
        self._live(call[0])["is_active"] = False
        gone = self._messages_in(call[0])
        self.messages = [each for each in self.messages if each not in gone]
        return {"message": "Session deleted successfully"}

    async def _add(self, call):
        place, body, _ = call
        self._live(place)
        self._insist(1 <= len(body["messages"]) <= 100, "the size of a batch")
        common = {"session_id": place["s"], "workspace_id": place["w"], "created_at": WHEN}
        added = []
        for each in body["messages"]:
            self._id(each["peer_id"])
            self._insist(len(each["content"]) <= 25_000, "the size of a message")
            self._insist("\0" not in each["content"], "a NUL")
            self._insist(len(each.get("metadata", {})) <= 100, "the size of metadata")
            added.append({"id": uuid4().hex, "token_count": 1, **common, **each})
        self.messages += added
        return added

    async def _session_context(self, call):
        return {"id": self._live(call[0])["id"], "messages": self._messages_in(call[0])}

    async def _list(self, call):
        place, _, query = call
        page, size, found = int(query["page"]), int(query["size"]), self._messages_in(place)
        self._insist(page >= 1 and 1 <= size <= 100, "the size of a page")
        counts = {"total": len(found), "page": page, "size": size, "pages": -(-len(found) // size)}
        return {"items": found[(page - 1) * size :][:size], **counts}

    def _messages_in(self, place):
        where = (place["w"], place["s"])
        return [m for m in self.messages if (m["workspace_id"], m["session_id"]) == where]

    async def _search(self, call):
        place, body, _ = call
        query, filters = body["query"], body["filters"] or {}
        self._insist(query and "\0" not in query and 1 <= body["limit"] <= 100, "a search")
        self._insist(filters.keys() <= {"peer_id", "metadata"}, "a filter")
        found = [
            each
            for each in self.messages
            if each["workspace_id"] == place["w"]
            and filters.get("peer_id", each["peer_id"]) == each["peer_id"]
            and filters.get("metadata", {}).items() <= each["metadata"].items()
        ]

        def nearness(message):
            shared = Counter(tokens(query)) & Counter(tokens(message["content"]))
            return query.lower() in message["content"].lower(), shared.total()

        # As with vectors, the nearest come back however far they are.
        return sorted(found, key=nearness, reverse=True)[: body["limit"]]

    def _concluded(self, place):
        """Honcho reasons about a peer's own messages unless it has been told not to."""
        name, facts = place["p"], []
        if not (peer := self.peers.get((place["w"], name))):
            raise web.HTTPNotFound
        for each in (m for m in self.messages if m["workspace_id"] == place["w"]):
            session = self.sessions[each["workspace_id"], each["session_id"]]
            settings = peer.get("configuration", {}) | session["peers"].get(name, {})
            if each["peer_id"] == name and settings.get("observe_me") is not False:
                facts.append(f"concluded: {each['content']}")
        return "\n".join(facts)

    async def _peer_context(self, call):
        name = call[0]["p"]
        return {"peer_id": name, "target_id": name, "representation": self._concluded(call[0])}

    async def _chat(self, call):
        place, body, _ = call
        self._insist(1 <= len(body["query"]) <= 10_000, "the size of a question")
        levels = ("minimal", "low", "medium", "high", "max")
        self._insist(body.get("reasoning_level", "low") in levels, "a reasoning level")
        return {"content": self._concluded(place) or None}

    async def _queue(self, call):
        kinds = ("total", "completed", "in_progress", "pending")
        return {f"{kind}_work_units": 0 for kind in kinds}


@pytest.fixture
async def honcho():
    async with FakeHoncho() as server:
        yield server
    assert not server.violations


@pytest.fixture
def bench(claw):
    claw.configure({"agents": {"defaults": {"memorySearch": {"provider": "none"}}}})
    for name in ("workspace", "workspace-b"):  # Or a template would be among the notes.
        (claw.paths.state / name).mkdir()
        (claw.paths.state / name / "USER.md").touch()
    return MemoryBench(claw, "honcho")
