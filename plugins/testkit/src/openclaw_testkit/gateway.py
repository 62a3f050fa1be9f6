"""A gateway client for tests, and a handle on a running `claw up`."""

import asyncio
import re
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from openclaw_gateway.api import CLOSED, REFRESHED, AgentFinal, EventFrame, GatewayClient

Predicate = Callable[[Any], object]


class Client:
    """A gateway client that records every event.

    Params and payloads are JSON, as on the wire. `gateway` is the real client underneath.
    """

    def __init__(self, gateway: GatewayClient) -> None:
        self.gateway = gateway
        self.events: list[dict[str, Any]] = []
        """Every event frame since the hello."""
        self._returned: set[int] = set()
        self._event_arrived = asyncio.Event()
        self._is_closed = False
        gateway.subscribe(self._record)

    async def call(self, method: str, /, **params: Any) -> Any:
        """Return the payload of the last response, or raise `RpcError`."""
        return await self.gateway.call(method, params)

    async def ask(self, text: str, /, **params: Any) -> str:
        """Run `agent` to its end, and return the reply."""
        params = {"message": text, "idempotencyKey": str(uuid4()), **params}
        payload = await self.call("agent", **params)
        while payload.get("duplicate"):
            await self.call("agent.wait", runId=payload["runId"])
            payload = await self.call("agent", **params)
        return AgentFinal.model_validate(payload).text

    async def send(self, text: str, /, sessionKey: str = "main", **params: Any) -> str:
        """Do `chat.send`, and return the run's id."""
        params = {"message": text, "idempotencyKey": str(uuid4()), **params}
        return str((await self.call("chat.send", sessionKey=sessionKey, **params))["runId"])

    async def final(self, run_id: str) -> Any:
        """Return the run's last `chat` payload, whose state is final, aborted or error."""
        return await self._find(
            "chat", lambda chat: chat["runId"] == run_id and chat["state"] != "delta", set()
        )

    async def next_event(self, name: str, where: Predicate | None = None) -> Any:
        """Return the payload of the first match, past or future, that this has not yet returned."""
        return await self._find(name, where, self._returned)

    async def closed(self) -> int | None:
        """Wait for the gateway to close the socket, and return the close code."""
        return getattr(await self.gateway.wait_closed(), "close_code", None)

    async def aclose(self) -> None:
        await self.gateway.aclose()

    async def _find(self, name: str, where: Predicate | None, taken: set[int]) -> Any:
        position = 0
        while True:
            while position == len(self.events):
                if self._is_closed:
                    raise await self.gateway.wait_closed()
                self._event_arrived.clear()
                await self._event_arrived.wait()
            frame = self.events[position]
            is_candidate = frame["event"] == name and position not in taken
            if is_candidate and (where is None or where(frame.get("payload"))):
                taken.add(position)
                return frame.get("payload")
            position += 1

    def _record(self, frame: EventFrame) -> None:
        if frame.event == CLOSED:
            self._is_closed = True
        elif frame.event != REFRESHED:
            self.events.append(frame.model_dump(exclude_unset=True))
        self._event_arrived.set()


class Daemon:
    """A running `claw up` or `claw node`, whose output is collected."""

    url: str

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self.process = process
        self.pid = process.pid
        self._output = bytearray()
        self._output_arrived = asyncio.Event()
        assert process.stdout and process.stderr
        self._reading = asyncio.gather(self._read(process.stdout), self._read(process.stderr))
        self._reading.add_done_callback(lambda _: self._output_arrived.set())

    @property
    def output(self) -> str:
        """All of its stdout and stderr so far."""
        return self._output.decode(errors="replace")

    async def wait_for(self, pattern: str) -> re.Match[str]:
        """Wait until its output matches a regular expression."""
        while not (found := re.search(pattern, self.output)):
            assert not self._reading.done(), f"claw up ended:\n{self.output}"
            self._output_arrived.clear()
            await self._output_arrived.wait()
        return found

    async def wait(self) -> int:
        """Wait for it to end, and return its exit code."""
        await self._reading
        return await self.process.wait()

    async def stop(self) -> int:
        """Send SIGTERM."""
        if self.process.returncode is None:
            self.process.terminate()
        return await self.wait()

    async def kill(self) -> int:
        """Send SIGKILL."""
        if self.process.returncode is None:
            self.process.kill()
        return await self.wait()

    async def _read(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(1 << 16):
            self._output += chunk
            self._output_arrived.set()
