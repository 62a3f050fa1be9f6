import asyncio
import itertools
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from openclaw import CONVERSATIONS, Caller, Inbound
from openclaw_testkit import Answer
from openclaw_testkit.ports import free_port

OWNER = Caller(user_id="owner", source_channel="test", is_owner=True)
SAMPLE = str(Path(__file__).with_name("sample_server.py"))
FORKED = str(Path(__file__).with_name("forked_sample.py"))


class Sample:
    """The sample server, and the settings that reach it."""

    def __init__(self, arguments):
        self.stdio = {"command": sys.executable, "args": arguments}
        # For a test of the process itself: its id, environment or folder.
        self.unforked = {"command": sys.executable, "args": [SAMPLE]}
        self._process, self._port = None, free_port()

    async def start(self, kind):
        if kind == "stdio":
            return self.stdio
        self._process = await asyncio.create_subprocess_exec(
            sys.executable,
            *self.stdio["args"],
            kind,
            str(self._port),
            stdout=asyncio.subprocess.PIPE,
        )
        self._port = int(await self._process.stdout.readline())
        url = f"http://127.0.0.1:{self._port}/{'sse' if kind == 'sse' else 'mcp'}"
        return {"url": url, "headers": {"Authorization": "Bearer sample-token"}}

    async def next_line(self):
        return await self._process.stdout.readline()

    async def stop(self):
        if self._process and self._process.returncode is None:
            self._process.kill()
            await self._process.communicate()  # A fork holds the pipe until it has ended too.


@pytest.fixture(scope="session")
def sample_arguments():
    if sys.platform != "linux":
        yield [SAMPLE]
        return
    with TemporaryDirectory() as folder:  # pytest's own can be too long for a socket's path.
        arguments, pipe = [FORKED, f"{folder}/socket"], subprocess.PIPE
        with subprocess.Popen([sys.executable, *arguments], stdin=pipe, stdout=pipe) as parent:
            assert parent.stdout.readline() == b"ready\n"
            yield ["-S", *arguments, "run"]


@pytest.fixture
async def sample(sample_arguments):
    yield (server := Sample(sample_arguments))
    await server.stop()


class Agent:
    def __init__(self, claw, model, clock):
        self._clock = clock
        self._claw, self._model, self._ids = claw, model, itertools.count()

    async def start(self, *config, plugins=None, **servers):
        config = (self._model.config, {"mcp": {"servers": servers}}, *config)
        # On a clock that stands still, a busy machine cannot make a server miss a deadline.
        self.host = await self._claw.start(*config, clock=self._clock, plugins=plugins)
        assert not self.host.config.warnings

    async def say(self, *steps, caller=OWNER, key=None):
        self._model.add(*steps, "done")
        conversations, id = self.host.services[CONVERSATIONS], str(next(self._ids))
        await conversations.submit(Inbound(id=id, caller=caller, text="go", session_key=key))
        assert (await conversations.wait(caller, id)).text == "done"
        return self._model.requests[-1]

    async def call(self, name, **arguments):
        return (await self.say(Answer(calls=[(name, arguments)]))).last


@pytest.fixture
def agent(claw, model, clock):
    return Agent(claw, model, clock)
