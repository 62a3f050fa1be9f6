"""Long work that the owner should be able to watch, such as a download."""

from typing import Literal

from openclaw.contracts.base import Value
from openclaw.events import Topic


class Activity(Value):
    """The progress of a long piece of work. `claw up`, `claw chat` and the web page show it.

    Publish it on `ACTIVITIES` about once a second while it runs, for those who connect later.
    """

    id: str
    text: str
    state: Literal["running", "done", "failed"] = "running"
    done: int = 0
    total: int | None = None

    @property
    def percent(self) -> int | None:
        return self.done * 100 // self.total if self.total else None

    def __str__(self) -> str:
        return self.text if self.percent is None else f"{self.text} {self.percent}%"


ACTIVITIES = Topic("activity", Activity, "operator.read")
