"""Wait for the browser's answer to a sign-in: on a loopback port, or pasted into the terminal."""

import asyncio
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from urllib.parse import urlsplit

from aiohttp import web

from openclaw import ClawError, Host
from openclaw_commons.console import echo
from openclaw_models.oauth import OAuthFlow
from openclaw_models.profiles import AuthProfile
from openclaw_models.servers import ModelServer
from openclaw_models.settings import OAuthClient

WAIT_MINUTES = 10
LONGEST_ADDRESS = 16_000


async def sign_in(host: Host, server: ModelServer, client: OAuthClient) -> AuthProfile:
    listener, redirect_uri = _listen(client.redirect_uri)
    flow = OAuthFlow(server, client, redirect_uri)
    answer: asyncio.Future[str] = asyncio.get_running_loop().create_future()

    def offer(address: str) -> bool:
        is_ours = flow.is_answered_by(address)
        if is_ours and not answer.done():
            answer.set_result(address)
        return is_ours

    async def redirected(request: web.BaseRequest) -> web.Response:
        if offer(request.raw_path):
            return web.Response(text="You can close this page and go back to the terminal.")
        return web.Response(status=400, text="This is not the sign-in that claw is waiting for.")

    def pasted(line: str) -> None:
        if line.strip() and not offer(line):
            echo("That address is not from this sign-in. Paste the whole of it.", err=True)
        elif not line and not listener and not answer.done():
            answer.set_exception(ClawError("no address was pasted, so nothing was stored"))

    async with AsyncExitStack() as stack:
        if listener:
            runner = web.ServerRunner(web.Server(redirected, access_log=None), shutdown_timeout=1)
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            await web.SockSite(runner, listener).start()
        echo(f"Open this address in a browser and sign in to {server.label}:\n\n{flow.url}\n")
        lead = "If the browser is on another machine, paste" if listener else "Then paste"
        echo(f"{lead} here the address that it ends up at.")
        _read_stdin_lines(pasted)
        try:
            async with host.clock.timeout(WAIT_MINUTES * 60):
                redirect = await answer
        except TimeoutError:
            raise ClawError(f"no answer came within {WAIT_MINUTES} minutes") from None
    return await flow.finish(host, redirect)


def _listen(configured: str | None) -> tuple[socket.socket | None, str]:
    """Return the socket that the redirect will reach, if one can be had, and its address."""
    if configured is None:
        listener = socket.create_server(("127.0.0.1", 0))
        return listener, f"http://127.0.0.1:{listener.getsockname()[1]}/callback"
    parts = urlsplit(configured)
    if parts.scheme == "http" and parts.hostname in ("127.0.0.1", "localhost"):
        try:
            return socket.create_server(("127.0.0.1", parts.port or 80)), configured
        except OSError:
            echo(f"Port {parts.port or 80} is in use, so the browser cannot hand over.", err=True)
    return None, configured


def _read_stdin_lines(on_line: Callable[[str], None]) -> None:
    """Call `on_line` in the event loop with each line, and at the end with an empty string."""
    loop = asyncio.get_running_loop()

    def read() -> None:
        # Unbuffered, since a thread that holds the lock of sys.stdin would abort the exit.
        with (
            suppress(OSError, RuntimeError),
            open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as source,
        ):
            while line := source.readline(LONGEST_ADDRESS):
                loop.call_soon_threadsafe(on_line, line.decode(errors="replace"))
            loop.call_soon_threadsafe(on_line, "")

    threading.Thread(target=read, daemon=True).start()
