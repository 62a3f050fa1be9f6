"""Run `claw` commands as forks of a process that has already imported everything.

A new interpreter spends most of a command's time on imports. A fork is still a real process, with
its own environment, folder, pipes and signals. This file is both the server and its client.
"""

import asyncio
import atexit
import gc
import importlib
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from openclaw import Host
from openclaw_skill_loader.library import SkillLibrary

# The interpreter or a library reads these as it starts, which in a fork is too late.
READ_AT_START = ("PYTHON", "LANG", "LC_", "SSL_")
USED_LATE = ("click._textwrap", "difflib", "encodings.utf_8_sig", "platformdirs", "psutil")


def is_supported():
    try:
        os.close(os.pidfd_open(os.getpid()))
    except (AttributeError, OSError):
        return False
    return True


def read_at_start(env):
    return {name: value for name, value in env.items() if name.startswith(READ_AT_START)}


class ForkServer:
    """The client. The server starts at the first command, and ends when `close` hangs up."""

    def __init__(self, packages, env):
        self._packages, self._env = packages, env
        self._server = self._requests = None

    def can_run(self, env):
        return is_supported() and read_at_start(env) == read_at_start(self._env)

    async def spawn(self, arguments, env, cwd):
        if self._server is None:
            self._start()
        stdin, stdout, stderr, status = (os.pipe() for _ in range(4))
        theirs = [stdin[0], stdout[1], stderr[1], status[1]]
        os.umask(umask := os.umask(0o022))
        request = json.dumps([arguments, env, cwd, umask], default=os.fspath).encode()
        socket.send_fds(self._requests, [request], theirs)
        for each in theirs:
            os.close(each)
        readers = [await _reader(each[0]) for each in (stdout, stderr, status)]
        pid = await readers[-1].readline()
        assert pid, f"the fork server ended:\n{self._server.communicate()[1].decode()}"
        return ForkedProcess(int(pid), await _writer(stdin[1]), *readers)

    def close(self):
        if self._server:
            self._requests.close()
            self._server.communicate()

    def _start(self):
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._server = subprocess.Popen(
                [sys.executable, "-P", __file__, str(theirs.fileno()), *self._packages],
                pass_fds=[theirs.fileno()],
                env=self._env,
                # So that its `sys.stdout` and the others are set up for pipes.
                **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
            )


class ForkedProcess:
    """What tests use of `asyncio.subprocess.Process`."""

    def __init__(self, pid, stdin, stdout, stderr, status):
        self.pid, self.stdin, self.stdout, self.stderr = pid, stdin, stdout, stderr
        self.returncode = None
        self._ended = asyncio.create_task(self._read_status(status))

    async def wait(self):
        await asyncio.shield(self._ended)
        return self.returncode

    async def communicate(self, input=None):
        if input is not None:
            self.stdin.write(input)
            self.stdin.close()
        stdout, stderr = await asyncio.gather(self.stdout.read(), self.stderr.read())
        await self.wait()
        return stdout, stderr

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    async def _read_status(self, status):
        self.returncode = int(await status.read())
        self.stdin.close()


async def _reader(descriptor):
    reader = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(descriptor, "rb", 0)
    )
    return reader


async def _writer(descriptor):
    loop = asyncio.get_running_loop()
    transport, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(None), os.fdopen(descriptor, "wb", 0)
    )
    return asyncio.StreamWriter(transport, protocol, None, loop)


def preload(packages):
    """Import every module and build every model. What fails here fails again where it is used."""
    gc.disable()
    for package in packages:
        with suppress(Exception):
            folders = importlib.import_module(package).__path__
            for module in pkgutil.walk_packages(folders, f"{package}.", lambda name: None):
                if not module.name.endswith("__main__"):
                    with suppress(Exception):
                        importlib.import_module(module.name)
    runpy.run_path(str(Path(__file__).with_name("caches.py")))["install"]()
    with suppress(Exception):
        asyncio.run(fill_caches())
    models = BaseModel.__subclasses__()
    for model in models:
        models += model.__subclasses__()
        with suppress(Exception):
            model.model_rebuild()
    for module in USED_LATE:
        importlib.import_module(module)
    gc.collect()
    gc.freeze()
    gc.enable()


async def fill_caches():
    """Load a host without starting it. That also imports the optional plugins' light modules."""
    host = Host()
    await host.load()
    host.config.parse_value("{}")
    for tool in host.registry.tools.values():
        assert tool.parameters
    await SkillLibrary(host).catalog("main", host.paths.state)


def serve(requests):
    """Fork for each request, and report its pid and then its exit code. Only a fork returns."""
    running = {}
    while True:
        for ready in select.select([requests, *running], [], [])[0]:
            if ready is not requests:
                pid, status = running.pop(ready)
                with suppress(BrokenPipeError):
                    os.write(status, b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
                os.close(status)
                os.close(ready)
                continue
            request, descriptors, _, _ = socket.recv_fds(requests, 1 << 18, 4)
            if not request:
                os._exit(0)
            *pipes, status = descriptors
            if not (pid := os.fork()):
                for number, pipe in enumerate(pipes):
                    os.dup2(pipe, number)
                for each in (*descriptors, *running, *(other for _, other in running.values())):
                    os.close(each)
                requests.close()
                return json.loads(request)
            running[os.pidfd_open(pid)] = pid, status
            with suppress(BrokenPipeError):
                os.write(status, b"%d\n" % pid)
            for pipe in pipes:
                os.close(pipe)


def main(descriptor, *packages):
    code = None

    @atexit.register  # The first registered runs last. It skips tearing down every module.
    def exit_quickly():
        if isinstance(code, int):
            with suppress(OSError, ValueError):
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(code)

    preload(packages)
    arguments, env, cwd, umask = serve(socket.socket(fileno=int(descriptor)))
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    os.chdir(cwd)
    os.umask(umask)
    sys.path.insert(0, cwd)
    sys.argv[1:] = arguments
    try:
        runpy.run_module("openclaw", run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        code = ending.code
        raise


if __name__ == "__main__":
    main(*sys.argv[1:])
