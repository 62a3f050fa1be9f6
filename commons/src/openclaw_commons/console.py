"""What `claw` commands share. Whatever they print may hold a stranger's or a model's text."""

from __future__ import annotations

import json
import re
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager

import click

from openclaw import Host, lazy_imports

with lazy_imports():
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

_UNLIMITED_WIDTH = 10**9

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
agent_option = click.option("--agent", metavar="ID", help="An agent other than the default one.")

# Controls but tab and newline, line separators, bidi controls, and halves of surrogate pairs.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)

# Python counts these fillers and variation selectors as printable, but they leave no mark.
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    r"\U000e0100-\U000e01ef]"
)


def inert(text: str) -> str:
    """Spell out what a terminal would obey, in a way that is also valid in JSON."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def exact(text: str) -> str:
    """Spell out every invisible character, for text that someone is to approve."""
    return "".join(
        each if each == "\n" or (each.isprintable() and not _BLANK.match(each)) else _escaped(each)
        for each in text
    )


def barred(command: str) -> str:
    """Quote a command for approval, with a bar before each line."""
    return "\n".join(f"│ {line}" for line in exact(command).split("\n"))


def echo(text: str, *, err: bool = False) -> None:
    click.echo(inert(text), err=err)


def echo_json(value: object) -> None:
    echo(json.dumps(value, indent=2, ensure_ascii=False))


def echo_table(rows: Iterable[Sequence[str]], *, indent: str = "") -> None:
    """Print aligned columns. No cell is wrapped, cut or read as markup."""
    table = Table.grid(padding=(0, 2, 0, 0))
    for row in rows:
        table.add_row(*(Text(re.sub("[\t\n]", " ", inert(cell)), no_wrap=True) for cell in row))
    if table.rows:
        for line in Console(width=_UNLIMITED_WIDTH, height=1).render_lines(table, pad=False):
            click.echo(indent + "".join(segment.text for segment in line).rstrip())


@asynccontextmanager
async def loaded_host() -> AsyncIterator[Host]:
    """Load a host without starting it, since a gateway may be running."""
    host = Host()
    try:
        await host.load()
        yield host
    finally:
        await host.stop()


def _escaped(character: str) -> str:
    code = ord(character)
    return "\\t" if code == 9 else f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"
