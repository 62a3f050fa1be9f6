"""Shows long work, such as a download, in the daemon's terminal."""

from __future__ import annotations

import asyncio
import sys

import click

from openclaw import ACTIVITIES, Activity, Host
from openclaw_commons.console import inert

BACKLOG = 100
BAR_WIDTH = 30


class ActivityPrinter:
    """It listens from the start, and prints once `run` is awaited, after the banner."""

    def __init__(self, host: Host) -> None:
        self._waiting: asyncio.Queue[Activity] = asyncio.Queue(BACKLOG)
        self._text, self._percent = "", -1
        self._is_mid_line = False
        host.events.subscribe(ACTIVITIES, self._keep)

    async def run(self) -> None:
        while True:
            activity = await self._waiting.get()
            if output := self._output(activity):
                await asyncio.to_thread(click.echo, output, err=True, nl=False)

    def _keep(self, activity: Activity) -> None:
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
