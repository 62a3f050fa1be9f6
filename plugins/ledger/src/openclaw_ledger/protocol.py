"""The params and results of the `ledger.*` methods. Their names are part of the protocol."""

from typing import Any, Literal

from pydantic import Field

from openclaw import Value
from openclaw_ledger.budgets import Standing

Fate = Literal[
    "answered",
    "refused",
    "overheard",
    "waiting",
    "running",
    "silent",
    "blocked",
    "over-budget",
    "failed",
    "stopped",
    "sending",
    "undelivered",
]


class WhyParams(Value):
    id: str | None = Field(default=None, max_length=256)
    """Of a message or a run."""
    search: str | None = Field(default=None, max_length=256)
    """An id, the end of one, a sender, a session or some words. With neither, the last message."""


class RecentParams(Value):
    search: str | None = Field(default=None, max_length=256)
    limit: int = Field(default=20, ge=1, le=200)


class UsageParams(Value):
    days: int = Field(default=7, ge=1, le=400)


class Step(Value):
    """One thing that happened to a message."""

    at: int
    stage: str
    text: str
    data: dict[str, Any] = Field(default_factory=dict)


class Summary(Value):
    """A message, with its fate and its cost."""

    id: str
    at: int
    channel: str | None = None
    sender: str | None = None
    agent_id: str | None = None
    session_key: str | None = None
    text: str | None = None
    """Its beginning."""
    fate: Fate
    cause: str
    tokens: int
    cost: float | None = None
    """US dollars, for the tokens whose price is known."""
    unpriced_tokens: int


class Story(Summary):
    """A message with all of its steps."""

    steps: list[Step]


class Recent(Value):
    """The latest messages that match, newest first."""

    messages: list[Summary]


class Line(Value):
    """The spend of one day, agent, channel, model, account or node."""

    name: str
    calls: int
    tokens: int
    input: int
    output: int
    cache_read: int
    cache_write: int
    cost: float | None = None
    """US dollars, for the tokens whose price is known."""
    unpriced_tokens: int


class Day(Line):
    """One day's spend, also by model."""

    models: dict[str, Line]


class Report(Value):
    """The spend of some days, and today's budgets."""

    time_zone: str
    total: Line
    unattended: Line
    days: list[Day]
    """Oldest first, with those on which nothing was spent."""
    agents: list[Line]
    channels: list[Line]
    models: list[Line]
    accounts: list[Line]
    nodes: list[Line]
    """What was spent on nodes, by their own report. The rest was spent here."""
    budgets: list[Standing]
    resets_at: int
