"""What the daemon prints in its terminal: the banner, and progress of long work."""

import asyncio
import os
import platform
import sys
from pathlib import Path

import click

from openclaw import ACTIVITIES, Activity, Host
from openclaw_commons.console import inert
from openclaw_gateway.cli.display import external_url, join_command, sign_in_link, summary
from openclaw_gateway.methods.system import status_of
from openclaw_gateway.service import GATEWAY

BACKLOG = 100
BAR_WIDTH = 30


async def print_banner(host: Host, log_file: Path | None) -> None:
    status = await status_of(host)
    gateway = host.services[GATEWAY]
    listener, codes, rows = gateway.listener, gateway.auth.codes, []
    if not listener.is_local_socket and (code := codes.issue()).has_page:
        note = "It works once, for ten minutes. `claw dashboard` prints another."
        text = f"{sign_in_link(listener.local_url, code.code)}\n{note}"
        rows.append(("Open", "`claw dashboard` prints a link" if _is_output_logged() else text))
    if url := external_url(status.gateway.urls):
        text = join_command(url, listener.tls_fingerprint, codes.issue("node").code)
        text += "\nIt joins one node, within ten minutes. `claw devices invite` prints another."
        hidden = "`claw devices invite` prints a command for a node"
        rows.append(("Join", hidden if _is_output_logged() else text))
    click.echo(summary(status, *rows, ("Log", str(log_file or "none could be opened"))))


def _is_output_logged() -> bool:
    """Whether systemd or launchd keeps what is printed, where others may read it."""
    if stream := os.environ.get("JOURNAL_STREAM"):
        output = os.fstat(sys.stdout.fileno())  # A desktop's terminals inherit the variable too.
        return stream == f"{output.st_dev}:{output.st_ino}"
    return platform.system() == "Darwin" and os.getppid() == 1


class ActivityPrinter:
    """Shows long work, such as a download. It queues until `run` starts, after the banner."""

    def __init__(self, host: Host) -> None:
        self._waiting: asyncio.Queue[Activity] = asyncio.Queue(BACKLOG)
        self._text, self._percent = "", -1
        self._is_mid_line = False
        host.events.subscribe(ACTIVITIES, self._enqueue)

    async def run(self) -> None:
        while True:
            activity = await self._waiting.get()
            if output := self._output(activity):
                await asyncio.to_thread(click.echo, output, err=True, nl=False)

    def _enqueue(self, activity: Activity) -> None:
        if not self._waiting.full():
            self._waiting.put_nowait(activity)

    def _output(self, activity: Activity) -> str:
        output = ""
        if activity.text != self._text:
            output = ("\n" if self._is_mid_line else "") + inert(activity.text) + "\n"
            self._text, self._percent, self._is_mid_line = activity.text, -1, False
        if (percent := activity.percent) is None:
            return output
        if sys.stderr.isatty():
            self._is_mid_line = True
            output += f"\r  [{'#' * (percent * BAR_WIDTH // 100):<{BAR_WIDTH}}] {percent}%"
        elif percent // 10 != self._percent // 10:  # A log wants few lines.
            output += f"  {percent}%\n"
        self._percent = percent
        return output
