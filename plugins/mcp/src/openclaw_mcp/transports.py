"""The SDK's transports, opened as the config says and watched for what the SDK does not tell."""

import asyncio
import json
import logging
import os
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, Self, TextIO

import httpx2
from mcp.client.sse import sse_client
from mcp.client.stdio import DEFAULT_INHERITED_ENV_VARS, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import SecretStr

from openclaw import ClawError, Host
from openclaw_commons.model_api.proxies import proxy_for
from openclaw_mcp.settings import ServerSettings

log = logging.getLogger(__name__)
# One logs each request's URL, which may hold a key. The other, a traceback for each failure.
logging.getLogger("httpx2").setLevel(logging.WARNING)
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)

LONGEST_LINE = 2**16
LAST_ERRORS_SECONDS = 2

_INHERITED = (*DEFAULT_INHERITED_ENV_VARS, "LANG", "LC_ALL", "TMPDIR", "TZ")


class McpTransport:
    """One connection's transport."""

    def __init__(self, host: Host, name: str, settings: ServerSettings) -> None:
        self._host, self._name, self._settings = host, name, settings
        self.on_end: Callable[[], None] = lambda: None
        self.rejected_calls: list[tuple[str, Any]] = []
        """The tools and arguments of calls that were refused unread, as of an unknown session."""
        self.error_detail = ""
        """The last line of a program's errors, or the last HTTP refusal."""
        self._draining: threading.Thread | None = None

    async def read_last_errors(self) -> None:
        """Update `error_detail` after the program has ended. A child may keep the pipe open."""
        if self._draining:
            await asyncio.to_thread(self._draining.join, LAST_ERRORS_SECONDS)

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        async with self._http() if self._settings.url else self._stdio() as (read, write):
            yield _WatchedStream(read, self.on_end), write

    @asynccontextmanager
    async def _stdio(self) -> AsyncIterator[Any]:
        settings, paths, env = self._settings, self._host.paths, self._host.env
        command, folder = settings.command or "", settings.cwd or settings.working_directory
        cwd = paths.resolve(folder) if folder else paths.home
        if not await asyncio.to_thread(cwd.is_dir):
            raise ClawError(f"its cwd, {cwd}, is not a folder")
        parameters = StdioServerParameters(
            command=str(paths.resolve(command)) if command.startswith("~") else command,
            args=list(settings.args),
            env={name: env[name] for name in _INHERITED if name in env}
            | {name: _as_text(value) for name, value in settings.env.items()},
            cwd=cwd,
        )
        try:
            with self._errors() as errors:
                async with stdio_client(parameters, errors) as streams:
                    yield streams
        except FileNotFoundError:
            hint = "; its arguments go in args" if " " in command else ""
            raise ClawError(f"the program {command!r} was not found{hint}") from None

    @contextmanager
    def _errors(self) -> Iterator[TextIO]:
        """Yield a pipe for the program's stderr, which redacts secrets on the way to the log."""

        def drain() -> None:
            with os.fdopen(reading, encoding="utf-8", errors="replace") as pipe:
                while line := pipe.readline(LONGEST_LINE):
                    if line := self._host.secrets.redact(line).strip():
                        self.error_detail = line
                        log.debug("%s: %s", self._name, line)

        reading, writing = os.pipe()
        self._draining = threading.Thread(target=drain, daemon=True)
        self._draining.start()
        with os.fdopen(writing, "w") as file:
            yield file

    @asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        url = _as_text(self._settings.url or "")
        headers = {name: _as_text(value).strip() for name, value in self._settings.headers.items()}
        for value in headers.values():
            self._host.secrets.add(value.removeprefix("Bearer "))
        client = await asyncio.to_thread(  # It reads the system's certificates.
            lambda: httpx2.AsyncClient(
                headers=headers,
                proxy=proxy_for(url, self._host.env),
                trust_env=False,
                timeout=None,  # Each request has a deadline of ours, and an event stream has none.
                event_hooks={"response": [self._on_response]},
            )
        )
        if self._settings.kind == "sse":
            async with sse_client(url, httpx_client_factory=lambda *_, **__: client) as streams:
                yield streams
        else:
            async with client, streamable_http_client(url, http_client=client) as streams:
                yield streams

    async def _on_response(self, response: httpx2.Response) -> None:
        request, status = response.request, response.status_code
        if request.method != "POST":
            return
        hint = "; check its headers (OAuth is not supported)" if status in (401, 403) else ""
        self.error_detail = f"HTTP {status}{hint}" if status >= 400 else ""
        # The protocol says 404. Many servers say 400.
        if status in (400, 404) and "mcp-session-id" in request.headers:
            sent = json.loads(request.content)
            if sent.get("method") == "tools/call":
                params = sent["params"]
                self.rejected_calls.append((params["name"], params.get("arguments")))


class _WatchedStream:
    """A read stream that reports its end. The SDK would say so only at the next request."""

    def __init__(self, stream: Any, on_end: Callable[[], None]) -> None:
        self._stream, self._on_end = stream, on_end

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        return await anext(self._stream)

    async def __aenter__(self) -> Self:
        await self._stream.__aenter__()
        return self

    async def __aexit__(self, *details: object) -> None:
        self._on_end()
        await self._stream.__aexit__(*details)


def _as_text(value: bool | str | SecretStr) -> str:
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    return str(value).lower() if isinstance(value, bool) else value
