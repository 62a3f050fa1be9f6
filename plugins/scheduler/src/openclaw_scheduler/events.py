"""The `cron` event, which tells clients that a job has changed."""

from typing import Literal

from openclaw import Topic, Value


class CronEvent(Value):
    """A change to a job, or the start or end of its run."""

    job_id: str
    action: Literal["added", "updated", "removed", "started", "finished"]
    status: str | None = None
    next_run_at_ms: int | None = None


CRON_EVENTS = Topic("cron", CronEvent, scope="operator.read")
