"""One command, from its start until nothing of its process group is left."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from openclaw import Host, Run, ToolError
from openclaw_commons.processes import ChildProcess, start_process
from openclaw_commons.tasks import first_to_finish
from openclaw_tools.output import JobOutput

MAX_UNREAD_INPUT = 1024 * 1024


@dataclass(frozen=True)
class ExecPlan:
    """A command, resolved to what would really run."""

    command: str
    """As the model wrote it."""
    argv: Sequence[str]
    workdir: Path
    env: Mapping[str, str]
    miss: str | None
    """Why the allow-list does not cover it, if it does not."""


class ExecJob:
    """A command that `exec` started, with its output and its status in words for the model."""

    def __init__(self, host: Host, run: Run, plan: ExecPlan, *, takes_input: bool) -> None:
        self.id = os.urandom(5).hex()
        self.run = run
        self.plan = plan
        self.output = JobOutput(host.secrets.redact)
        self.status = "is running"
        self.succeeded = False
        self.started = asyncio.Event()
        self.ended = asyncio.Event()
        self.in_background = False
        self.owes_report = False
        """It is in the background, and the model has not been told how it ended."""
        self._host = host
        self._takes_input = takes_input
        self._process: ChildProcess | None = None
        self._stopped_as: str | None = None
        self._must_stop = asyncio.Event()

    @property
    def title(self) -> str:
        command = " ".join(self._host.secrets.redact(self.plan.command).split())
        return f"job {self.id} ({command[:120]}{'...' if len(command) > 120 else ''})"

    async def run_to_end(self, timeout: float) -> None:
        """Run the command, and kill it after `timeout` seconds unless that is 0."""
        reason = f"timed out after {timeout:g} s and was killed"
        timer = timeout and self._host.clock.call_later(timeout, lambda: self.stop(reason))
        try:
            await self._run()
        except (OSError, ValueError) as error:
            self.status = f"could not start: {error}"
        finally:
            if timer:
                timer()
            self.output.add(b"", final=True)
            self.started.set()
            self.ended.set()

    def stop(self, status: str) -> None:
        """End it with this status, unless it is ending already."""
        if not (self._stopped_as or (self._process and self._process.exited.is_set())):
            self._stopped_as = status
            self._must_stop.set()

    async def wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with self._host.clock.timeout(seconds):
                await self.ended.wait()

    def write(self, data: bytes, *, eof: bool) -> None:
        if not self._takes_input:
            raise ToolError("Only a command started with background: true takes input.")
        stdin = self._process.stdin if self._process else None
        if not stdin or stdin.is_closing():
            raise ToolError(f"The input of job {self.id} is closed.")
        if stdin.get_write_buffer_size() + len(data) > MAX_UNREAD_INPUT:
            raise ToolError("That would leave over 1 MiB of input unread. Pass it in a file.")
        stdin.write(data)
        if eof:
            stdin.close()

    async def _run(self) -> None:
        async with start_process(
            self.plan.argv,
            env=self.plan.env,
            cwd=self.plan.workdir,
            on_stdout=self.output.add,
            takes_input=self._takes_input,
        ) as process:
            self._process = process
            self.started.set()
            await first_to_finish(process.exited.wait(), self._must_stop.wait())
        self.succeeded = process.code == 0 and not self._stopped_as
        self.status = self._stopped_as or _exit_status(process.code or 0, process.had_leftovers)


def _exit_status(code: int, had_leftovers: bool) -> str:
    status = f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
    if had_leftovers:
        status += "; what it left running was ended (use background: true instead of &)"
    return status
