"""What a hook answers to stop, hold or pre-empt something."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Block:
    """Deny a tool call, or cancel a message. The model is told why its call was denied."""

    reason: str = "blocked by a plugin"


@dataclass(frozen=True)
class Ask:
    """Hold a tool call until the owner approves it.

    "Allow always" covers later calls of the tool that ask with the same `remember`. Without
    one it covers only calls with the very same arguments, and with `every_time` none.
    """

    reason: str
    remember: str | None = None
    every_time: bool = False


@dataclass(frozen=True)
class Reply:
    """An answer given in the model's place. With no text, the run stays silent."""

    text: str = ""
