"""Nodes, each with an install of its own, and links to them that can be cut."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from openclaw import Clock, Host, lazy_imports
from openclaw_testkit.extras import missing_extra
from openclaw_testkit.scratch import Scratch

with lazy_imports():
    from openclaw_gateway.api import connect
    from openclaw_testkit.gateway import Daemon


@dataclass(frozen=True)
class Node:
    """A node that runs in the test's process."""

    claw: Scratch
    """Its machine: `await node.claw.run("approvals")`. Closing it stops the node."""
    host: Host


class Cable:
    """A TCP proxy to the gateway, at `url`. It can be cut, and follows it to a new port."""

    def __init__(self, fleet: Fleet) -> None:
        self.url = ""
        self._fleet = fleet
        self._is_connected = True
        self._connections: set[asyncio.Task[Any]] = set()

    def cut(self) -> None:
        self._is_connected = False
        for task in self._connections:
            task.cancel()

    def mend(self) -> None:
        self._is_connected = True

    async def carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def forward(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
            while data := await source.read(1 << 18):
                sink.write(data)
                await sink.drain()
            raise ConnectionResetError

        self._connections.add(task := asyncio.current_task())  # type: ignore[arg-type]
        writers = [writer]
        with suppress(Exception, asyncio.CancelledError):
            if self._is_connected:
                gateway = urlsplit(await self._fleet.gateway_url())
                from_gateway, to_gateway = await asyncio.open_connection(
                    gateway.hostname, gateway.port
                )
                writers.append(to_gateway)
                async with asyncio.TaskGroup() as both:
                    both.create_task(forward(reader, to_gateway))
                    both.create_task(forward(from_gateway, writer))
        self._connections.discard(task)
        for each in writers:
            each.close()


class Fleet:
    """Starts nodes for a test's gateway.

    It needs `openclaw-node-host`. Without `jwt` a node joins with the gateway's secret.
    """

    def __init__(self, gateway: Scratch, folder: Path) -> None:
        self._gateway, self._folder = gateway, folder
        self._machines: dict[str, Scratch] = {}
        self._cleanups = AsyncExitStack()

    def machine(self, name: str) -> Scratch:
        """Return the named node's install, which is the same each time that it starts."""
        if name not in self._machines:
            machine = self._machines[name] = Scratch(self._folder / str(len(self._machines)))
            machine.configure({"gateway": {"bind": "socket"}})
            self._cleanups.push_async_callback(machine.aclose)
        return self._machines[name]

    async def join(
        self,
        name: str,
        /,
        *config: Mapping[str, Any],
        jwt: str | None = None,
        plugins: Mapping[str, object] | None = None,
        clock: Clock | None = None,
        **choices: str,
    ) -> Node:
        """Start a node in this process. `choices` are `description`, `scope` and `gateway`."""
        try:
            from openclaw_node_host.api import membership
        except ModuleNotFoundError as error:
            raise missing_extra("nodes") from error

        machine = self._signed_in(name, jwt)
        member = membership(**{"gateway": await self.gateway_url(), "name": name, **choices})
        host = await machine.start(
            *config, plugins={"node": member, **(plugins or {})}, clock=clock
        )
        staying = asyncio.create_task(member.stay())
        joining = asyncio.create_task(member.joined.wait())

        async def leave() -> None:
            for task in (staying, joining):
                task.cancel()
            await asyncio.gather(staying, joining, return_exceptions=True)

        machine.cleanups.push_async_callback(leave)
        await asyncio.wait([staying, joining], return_when="FIRST_COMPLETED")
        if staying.done():
            staying.result()
        return Node(machine, host)

    async def spawn(
        self, name: str, *config: Mapping[str, Any], jwt: str | None = None, **choices: str
    ) -> Daemon:
        """Start a real `claw node`, and wait until it has joined."""
        machine = self._signed_in(name, jwt)
        machine.configure(*config)
        choices = {"gateway": await self.gateway_url(), "name": name, **choices}
        daemon = Daemon(await machine.spawn("node", *(f"--{k}={v}" for k, v in choices.items())))
        machine.cleanups.push_async_callback(daemon.kill)
        await daemon.wait_for("It offers")
        return daemon

    async def cable(self) -> Cable:
        """Start a proxy that can be cut. Give its `url` as a node's `gateway`."""
        cable = Cable(self)
        server = await asyncio.start_server(cable.carry, "127.0.0.1", 0)
        self._cleanups.callback(server.close)
        self._cleanups.callback(cable.cut)
        cable.url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        return cable

    async def gateway_url(self) -> str:
        async with connect(env=self._gateway.env) as client:
            return client.options.url

    async def aclose(self) -> None:
        await self._cleanups.aclose()

    def _signed_in(self, name: str, jwt: str | None) -> Scratch:
        machine = self.machine(name)
        if jwt:
            machine.env.pop("OPENCLAW_GATEWAY_TOKEN", None)
            machine.env["OPENCLAW_ACCOUNT_TOKEN"] = jwt
        return machine
