"""See which hooks fired, without being a plugin that could change what happens."""

import asyncio
from collections.abc import Mapping
from typing import Any

from openclaw import HOOK_CALLS, HookCall, Host


class HookRecorder:
    """Records each lifecycle hook that fires in the hosts it is attached to."""

    def __init__(self) -> None:
        self.calls: list[HookCall] = []
        self._fired = asyncio.Event()

    def attach(self, host: Host) -> None:
        host.events.subscribe(HOOK_CALLS, self._record)

    @property
    def names(self) -> list[str]:
        return [call.name for call in self.calls]

    def of(self, hook: str) -> list[Mapping[str, Any]]:
        """Return the arguments of each time that `hook` fired."""
        return [call.arguments for call in self.calls if call.name == hook]

    async def wait_for(self, hook: str, count: int = 1) -> Mapping[str, Any]:
        """Wait until `hook` has fired this many times, and return that call's arguments."""
        while len(calls := self.of(hook)) < count:
            self._fired.clear()
            await self._fired.wait()
        return calls[count - 1]

    def _record(self, call: HookCall) -> None:
        self.calls.append(call)
        self._fired.set()
