"""What other plugins may use."""

from collections.abc import Mapping
from typing import Protocol

from openclaw import Run, ServiceKey


class ExecEnv(Protocol):
    """A service that adds variables to the environment of `exec`."""

    async def variables(self, run: Run) -> Mapping[str, str]:
        """Return variables to add to a command. They replace none, and a guest's run gets none."""


EXEC_ENV = ServiceKey[ExecEnv]("exec-env")
