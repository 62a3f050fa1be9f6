"""A scratch install: its own home and state folders, and the hosts and commands in them."""

from __future__ import annotations

import asyncio
import hashlib
import json
import os
import signal
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from openclaw import Clock, Host, Paths, hookimpl, lazy_imports, write_atomically
from openclaw_testkit.recorder import HookRecorder

with lazy_imports():  # pytest loads the kit on every run, also for tests that do not use it.
    from openclaw_accounts.api import open_book
    from openclaw_gateway.api import DeviceIdentity, connect
    from openclaw_testkit.gateway import Client, Daemon

_INHERITED = ("PATH", "LANG", "TMPDIR", "SYSTEMROOT", "PYTHONPATH")


def plugin(**hooks: Callable[..., Any]) -> object:
    """Make a plugin of functions: `plugin(before_tool_call=lambda call: Block("no"))`."""
    return SimpleNamespace(
        **{
            name: hook if hasattr(hook, "openclaw_priority") else hookimpl(hook)
            for name, hook in hooks.items()
        }
    )


@dataclass(frozen=True)
class Completed:
    """The exit code and output of a `claw` command."""

    code: int
    stdout: str
    stderr: str

    def json(self) -> Any:
        assert self.code == 0, self.stderr
        return json.loads(self.stdout)


class Scratch:
    """A test's own install, which starts hosts and runs commands.

    Its environment holds none of the user's keys, and finds or downloads no model.
    """

    def __init__(self, folder: Path) -> None:
        home = folder / "home"
        home.mkdir(parents=True, exist_ok=True)
        self.env = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
            "HOME": str(home),
            "USERPROFILE": str(home),
            "OPENCLAW_GATEWAY_PORT": "0",
            # Without one, the gateway would write a token into the config behind the test's back.
            "OPENCLAW_GATEWAY_TOKEN": "scratch-gateway-token",
            "OLLAMA_HOST": "off",
            "OPENCLAW_BUILTIN_MODEL": "off",
        }
        self.paths = Paths(self.env)
        self.workspace = self.paths.state / "workspace"
        self.python = Path(sys.executable)
        """The interpreter whose `claw` is run as a command."""
        self.hooks = HookRecorder()
        self.config: dict[str, Any] = {}
        self.plugins: dict[str, object] = {}
        """Plugins by id, for every host that `start` runs."""
        self.cleanups = AsyncExitStack()
        self._token_users: dict[str, str] = {}

    def configure(self, *changes: Mapping[str, Any]) -> None:
        """Merge these into the config so far, and write the file anew."""
        for change in changes:
            self.config = _merged(self.config, change)
            gateway = change.get("gateway")
            auth = gateway.get("auth") if isinstance(gateway, Mapping) else None
            if isinstance(auth, Mapping) and "token" in auth:
                self.env.pop("OPENCLAW_GATEWAY_TOKEN", None)  # It would override this one.
        self.paths.create()
        text = json.dumps(self.config, indent=2, ensure_ascii=False)
        write_atomically(self.paths.config, text.encode())

    def add_plugin(self, name: str, source: str) -> None:
        """Install a single-file plugin, which `claw` processes load too."""
        self.paths.plugins.mkdir(parents=True, exist_ok=True)
        (self.paths.plugins / f"{name}.py").write_text(source, encoding="utf-8")

    async def start(
        self,
        *config: Mapping[str, Any],
        plugins: Mapping[str, object] | None = None,
        clock: Clock | None = None,
    ) -> Host:
        """Start a host in this process, with every installed plugin. It stops with the test."""
        if config:
            self.configure(*config)
        host = Host(env=self.env, plugins={**self.plugins, **(plugins or {})}, clock=clock)
        self.hooks.attach(host)
        return await self.cleanups.enter_async_context(host)

    async def spawn(self, *arguments: str) -> asyncio.subprocess.Process:
        """Start the real `claw` command, with pipes. It is killed if it outlives the test."""
        if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:  # As in a script's background job.
            signal.signal(signal.SIGINT, lambda *_: None)  # A child would inherit the ignoring.
        process = await self._start_process(arguments)
        self.cleanups.push_async_callback(_kill_if_running, process)
        return process

    async def run(self, *arguments: str, stdin: str = "") -> Completed:
        """Run the real `claw` command to its end."""
        process = await self.spawn(*arguments)
        stdout, stderr = await process.communicate(stdin.encode())
        return Completed(await process.wait(), stdout.decode(), stderr.decode())

    async def up(self, *arguments: str) -> Daemon:
        """Start a real `claw up`, and wait for its banner. It is killed with the test."""
        daemon = Daemon(await self.spawn("up", *arguments))
        self.cleanups.push_async_callback(daemon.kill)
        daemon.url = (await daemon.wait_for(r"is listening on (\S+) [\s\S]*\n  Log "))[1]
        return daemon

    async def account(self, user: str, *, org: str | None = None) -> str:
        """Return a new token for an account, which is added if need be."""
        self.paths.create()
        async with open_book(self.paths) as book:
            if all(each.user_id != user for each in await book.accounts()):
                await book.add(user, org)
            token = await book.issue(user)
        self._token_users[token] = user
        return token

    async def connect(
        self,
        *,
        jwt: str | None = None,
        scopes: Iterable[str] = ("operator.admin",),
        protocol: int = 4,
        caps: Iterable[str] = ("tool-events",),
    ) -> Client:
        """Connect to this install's gateway, in this process or not. It closes with the test.

        With `jwt` it signs in to that account, from a device of the account's own.
        """
        env, identity = self.env, None
        if jwt:
            env = env | {"OPENCLAW_ACCOUNT_TOKEN": jwt}
            identity = DeviceIdentity(
                hashlib.sha256(self._token_users.get(jwt, jwt).encode()).digest()
            )
        gateway = connect(scopes=scopes, caps=caps, env=env)
        gateway.options = replace(gateway.options, protocols=(protocol,), identity=identity)
        client = Client(gateway)
        await self.cleanups.enter_async_context(gateway)
        return client

    async def aclose(self) -> None:
        await self.cleanups.aclose()

    async def _start_process(self, arguments: Iterable[str]) -> asyncio.subprocess.Process:
        pipe = asyncio.subprocess.PIPE
        return await asyncio.create_subprocess_exec(
            *(str(self.python), "-m", "openclaw", *arguments),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=self.env,
            cwd=self.paths.home,
        )


async def _kill_if_running(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        process.kill()
        await process.wait()


def _merged(base: Mapping[str, Any], change: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in change.items():
        both = isinstance(value, Mapping) and isinstance(base.get(name), Mapping)
        merged[name] = _merged(base[name], value) if both else value
    return merged
