"""A server on the official SDK. Usage: sample_server.py [http|sessions|sse PORT]"""

import asyncio
import base64
import os
import socket
import sys
from pathlib import Path

import uvicorn
from mcp import MCPError, types
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from starlette.responses import Response

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
)

server = MCPServer("sample", log_level="ERROR")


@server.tool(annotations=types.ToolAnnotations(read_only_hint=True))
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def note(path: str) -> str:
    """Leave a mark in a file."""
    with Path(path).open("a") as file:
        file.write("x")
    return "noted"


@server.tool()
def die(path: str) -> None:
    """Leave a mark, and exit without an answer."""
    note(path)
    os._exit(1)


@server.tool()
async def hang(path: str) -> None:
    """Leave a mark, and never answer."""
    note(path)
    await asyncio.Event().wait()


@server.tool()
def fail(path: str = "") -> str:
    """Fail. With a path, leave a mark and then fail as a protocol error."""
    if path:
        note(path)
        raise MCPError(types.INTERNAL_ERROR, "half done")
    raise ToolError("the shelf is empty")


@server.tool(structured_output=False)
def picture():
    """Show an image whose type is misstated, and one that no model takes."""
    return ["Look:", Image(data=PNG, format="jpeg"), Image(data=b"<svg/>", format="svg")]


@server.tool()
def about() -> dict[str, object]:
    """Describe this process."""
    return {"pid": os.getpid(), "cwd": str(Path.cwd()), "env": dict(os.environ)}


@server.tool()
async def grow(context: Context) -> str:
    """Add a tool."""
    server.add_tool(lambda: "sprouted", name="sprout.new")
    await context.notify_tools_changed()
    await context.session.send_tool_list_changed()
    return "grown"


def serve(kind, port):
    inner = server.sse_app() if kind == "sse" else server.streamable_http_app()

    async def app(scope, receive, send):
        headers = dict(scope.get("headers", ()))
        if scope["type"] == "http" and headers.get(b"authorization") != b"Bearer sample-token":
            return await Response(status_code=401)(scope, receive, send)
        if kind == "sessions" and headers.get(b"mcp-protocol-version", b"") > b"2026":
            return await Response(status_code=400)(scope, receive, send)  # As older servers do.
        if kind == "sessions" and scope.get("method") == "POST":
            first = await receive()
            if b"notifications/cancelled" in first.get("body", b""):  # Not all servers take it.
                print("refused", flush=True)
                return await Response(status_code=400)(scope, receive, send)
            pending, rest = [first], receive

            async def receive():
                return pending.pop() if pending else await rest()

        return await inner(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", int(port)))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])


def main(*arguments):
    serve(*arguments) if arguments else server.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
