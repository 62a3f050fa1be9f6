"""A server's tools in a form that every model API takes, and the last list that it gave."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

from openclaw import Paths, Value, lazy_imports, write_atomically
from openclaw_commons.model_api.schemas import plain_schema
from openclaw_commons.private import make_folder
from openclaw_commons.text import abridge
from openclaw_mcp.settings import ServerSettings

with lazy_imports():
    import jsonschema  # type: ignore[import-untyped]

log = logging.getLogger(__name__)

LONGEST_NAME = 64
LONGEST_DESCRIPTION = 4000
LARGEST_SCHEMA = 50_000


class McpToolInfo(Value):
    """One tool, as its server describes it."""

    name: str
    """As the server knows it."""
    description: str
    parameters: dict[str, Any]
    read_only: bool = False


class McpToolList(Value):
    """A server's usable tools, and the names of the rest."""

    version: Literal[1] = 1
    tools: tuple[McpToolInfo, ...] = ()
    left_out: tuple[str, ...] = ()

    @classmethod
    def of(cls, entries: Iterable[McpToolInfo]) -> McpToolList:
        """Leave out what would have a provider refuse every request. This blocks."""
        tools, left_out = {}, []
        for entry in entries:
            try:
                if len(json.dumps(entry.parameters)) > LARGEST_SCHEMA:
                    raise ValueError
                schema = plain_schema(entry.parameters)
                jsonschema.Draft202012Validator.check_schema(schema, format_checker=None)
            except (jsonschema.SchemaError, AttributeError, RecursionError, TypeError, ValueError):
                left_out.append(entry.name)
            else:
                description = abridge(entry.description, LONGEST_DESCRIPTION)
                tools[entry.name] = entry.replace(description=description, parameters=schema)
        return cls(tools=tuple(tools.values()), left_out=tuple(left_out))


class ToolListCache:
    """A server's last tool list, for sessions that begin while it is down. Its methods block."""

    def __init__(self, paths: Paths, name: str, settings: ServerSettings) -> None:
        address = settings.url and settings.url.get_secret_value()
        identity = json.dumps([name, settings.command, settings.args, address])
        self._file: Path = paths.cache / "mcp" / f"{sha256(identity.encode()).hexdigest()}.json"

    def load(self) -> McpToolList | None:
        try:
            return McpToolList.model_validate_json(self._file.read_bytes())
        except (OSError, ValueError):
            return None

    def save(self, tool_list: McpToolList) -> None:
        try:
            make_folder(self._file.parent)
            write_atomically(self._file, tool_list.model_dump_json().encode())
        except OSError as error:
            log.warning("an MCP server's list of tools cannot be kept: %s", error)


def public_name(server: str, tool: str) -> str:
    """Return `server__tool`. One that had to change ends in a hash, so no two ever meet."""
    plain = f"{server}__{tool}"
    safe = re.sub(r"[^A-Za-z0-9_-]", "-", plain)
    safe = safe if safe[0].isalpha() else f"mcp-{safe}"
    if safe == plain and len(safe) <= LONGEST_NAME and plain.index("__") == len(server):
        return plain
    digest = sha256(json.dumps([server, tool]).encode()).hexdigest()[:8]
    return f"{safe[: LONGEST_NAME - 9]}-{digest}"
