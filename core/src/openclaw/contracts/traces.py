"""Records of what was decided about a message, and why."""

from typing import Any

from pydantic import Field

from openclaw.contracts.base import Value
from openclaw.events import Topic


class Trace(Value):
    """One decision about a message. Publish it on `TRACES`, and `claw why` shows it."""

    message_id: str
    """The id that the message has, or would have had, as an `Inbound`."""
    stage: str
    """Such as `admission`, `routing` or `delivery`."""
    text: str
    """One sentence for a person."""
    account: str = "owner"
    """An account holder's name, or `owner` for all that this host's own agents and channels take,
    a guest's message too. Ids are unique only within an account."""
    data: dict[str, Any] = Field(default_factory=dict)


TRACES = Topic("trace", Trace)
