"""`claw chat` on a real pseudo-terminal, read through a terminal emulator."""

import asyncio
import os
import sys
from unittest.mock import patch

import pyte
import pytest

PATIENCE_SECONDS = 20
# `claw.spawn` gives a command pipes. This plugin swaps them for the terminal.
ATTACH = """
import os, sys

if name := os.environ.pop("TEST_TERMINAL", None):
    os.setsid()
    terminal = os.open(name, os.O_RDWR | os.O_NOCTTY)
    for number, stream in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(terminal, number)
        mode = "w" if number else "r"
        setattr(sys, stream, open(number, mode, buffering=1, encoding="utf-8", closefd=False))
    os.close(terminal)
"""


class Terminal:
    def __init__(self, process, master, screen):
        self.process, self.raw = process, b""
        self._master, self._screen = master, screen
        self._stream = pyte.ByteStream(screen)
        self._changed = asyncio.Event()
        asyncio.get_running_loop().add_reader(master, self._read)

    @property
    def text(self):
        """All that a person could see by scrolling back."""
        columns = range(self._screen.columns)
        scrolled = ["".join(row[x].data for x in columns) for row in self._screen.history.top]
        return "\n".join(line.rstrip() for line in [*scrolled, *self._screen.display]).rstrip()

    def type(self, keys):
        os.write(self._master, keys.encode())

    async def until(self, condition):
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                while not condition(self.text):
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            pytest.fail(f"The terminal shows:\n{self.text}")

    async def shows(self, text):
        await self.until(lambda shown: text in shown)

    async def settles_on(self, text):
        """Wait until the text is there and nothing runs any more."""
        await self.until(lambda shown: text in shown and shown.endswith("\n\n>"))

    def close(self):
        asyncio.get_running_loop().remove_reader(self._master)
        os.close(self._master)

    def _read(self):
        try:
            data = os.read(self._master, 65536)
        except OSError:
            data = b""
        if not data:
            asyncio.get_running_loop().remove_reader(self._master)
        self.raw += data
        self._stream.feed(data)
        self._changed.set()


@pytest.fixture
async def chat(claw, request):
    """`terminal = await chat("--session", "notes")` returns once the prompt is there."""
    termios = pytest.importorskip("termios", reason="there are no pseudo-terminals here")
    terminals = []

    async def start_interpreter(slave, arguments):
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "openclaw", "chat", *arguments),
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=claw.env | {"TERM": "xterm-256color", "PYTHONUTF8": "1"},
            start_new_session=True,
        )

    async def spawn(slave, arguments):
        claw.add_plugin("attach", ATTACH)
        with patch.dict(claw.env, TERM="xterm-256color", TEST_TERMINAL=os.ttyname(slave)):
            return await claw.spawn("chat", *arguments)

    start = start_interpreter if request.node.get_closest_marker("no_fork") else spawn

    async def open_chat(*arguments, typed_ahead=""):
        master, slave = os.openpty()
        termios.tcsetwinsize(slave, (24, 80))
        os.write(master, typed_ahead.encode())
        process = await start(slave, arguments)
        terminal = Terminal(process, master, pyte.HistoryScreen(80, 24, history=10_000))
        terminals.append(terminal)
        try:
            await terminal.shows("Ctrl-D")
        finally:
            os.close(slave)  # Not before the command has it open, or the terminal would hang up.
        return terminal

    yield open_chat
    for terminal in terminals:
        if terminal.process.returncode is None:
            terminal.process.kill()
        terminal.close()
        await terminal.process.wait()
