import asyncio
import os
import sys

import pytest

from openclaw import Clock
from openclaw_commons.processes import run_process, start_process

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these use a POSIX shell")

ENV = {"PATH": os.defpath}


def sh(script):
    return ["/bin/sh", "-c", script]


@pytest.fixture
async def child():
    """A script whose background child connects to us, and a queue of those connections."""
    connections = asyncio.Queue()
    server = await asyncio.start_server(lambda *pair: connections.put_nowait(pair), "127.0.0.1", 0)
    address = server.sockets[0].getsockname()
    code = f"import socket; s = socket.create_connection({address}); print(flush=True); s.recv(1)"
    yield f'"{sys.executable}" -S -c "{code}" &', connections
    server.close()


async def has_ended(connection):
    reader, writer = connection
    rest = await reader.read()
    writer.close()
    return rest == b""


async def test_it_gets_its_input_folder_and_only_the_given_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("OURS", "secret")
    script = 'cat; echo "$OURS$GIVEN" >&2; touch here; exit 3'
    data = os.urandom(2**20)
    result = await run_process(
        Clock(), sh(script), env=ENV | {"GIVEN": "x"}, cwd=tmp_path, stdin=data
    )
    assert result == (3, data, b"x\n") and (tmp_path / "here").exists()


async def test_input_is_closed_if_none_is_given_and_may_go_unread():
    assert await run_process(Clock(), sh("cat"), env=ENV) == (0, b"", b"")
    assert await run_process(Clock(), sh("true"), env=ENV, stdin=bytes(2**20)) == (0, b"", b"")


async def test_only_the_end_of_each_stream_is_kept():
    result = await run_process(Clock(), sh("seq 100000; seq 9 >&2"), env=ENV, max_output=7)
    assert result == (0, b"100000\n", b"\n7\n8\n9\n")


async def test_a_missing_program_raises(tmp_path):
    with pytest.raises(FileNotFoundError):
        await run_process(Clock(), [str(tmp_path / "none")], env=ENV)


async def test_the_deadline_is_on_the_given_clock_and_ends_the_group(child, clock):
    script, connections = child
    running = asyncio.create_task(run_process(clock, sh(f"{script} wait"), env=ENV, seconds=600))
    connection = await connections.get()
    await clock.expire(600)
    assert (await running).code is None and await has_ended(connection)


async def test_cancelling_kills_a_group_that_ignores_the_request_to_end(child):
    script, connections = child
    running = asyncio.create_task(run_process(Clock(), sh(f"trap '' TERM; {script} wait"), env=ENV))
    connection = await connections.get()
    running.cancel()
    await asyncio.wait([running])
    assert running.cancelled() and await has_ended(connection)


async def test_output_streams_and_what_is_left_running_is_ended(child):
    script, connections = child
    output = asyncio.Queue()
    argv = sh(f'{script} read word; echo "$word" >&2')
    async with start_process(
        argv, env=ENV, on_stdout=output.put_nowait, takes_input=True
    ) as process:
        while b"\n" not in await output.get():
            pass
        assert process.code is None
        process.stdin.write(b"hello\n")
        assert await output.get() == b"hello\n"
        await process.exited.wait()
    assert process.code == 0 and process.had_leftovers
    assert await has_ended(await connections.get())
