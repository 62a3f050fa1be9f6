"""Moves files between a run's workspace and the gateway's store."""

from __future__ import annotations

import asyncio
import mimetypes
from uuid import uuid4

from openclaw import ToolContext, ToolError
from openclaw_commons.attachments import save_attachment
from openclaw_commons.confinement import confine
from openclaw_nodes.interface import NODES
from openclaw_nodes.paths import file_name
from openclaw_nodes.wire import MAX_FILE_BYTES, Parcel


async def hoist_file(context: ToolContext, path: str) -> Parcel:
    """Upload a file that the run's file tools could read to the gateway's store."""

    def read() -> tuple[str, str, bytes]:
        file = confine(path, context, writing=False)
        if not file.is_file():
            raise ToolError(f"{path} is not a file.")
        if file.stat().st_size > MAX_FILE_BYTES:
            raise ToolError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB.")
        kind = mimetypes.guess_type(file.name)[0] or "application/octet-stream"
        return file.name, kind, file.read_bytes()

    nodes = context.host.services[NODES]
    return await nodes.hoist(context.run.caller, *await asyncio.to_thread(read))


async def save_file(context: ToolContext, name: str, data: bytes) -> str:
    """Save what a node sent, and return its path within the workspace."""
    return await asyncio.to_thread(save_attachment, context.run, uuid4().hex, file_name(name), data)
