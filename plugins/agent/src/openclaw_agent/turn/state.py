"""The state of one run."""

from dataclasses import dataclass, field
from pathlib import Path

from openclaw import AssistantMessage, Message, Run, ToolResult, Usage
from openclaw_agent.queueing.backlog import QueuedMessage
from openclaw_agent.replies.shaping import DisplayOptions
from openclaw_router.api import RunEventPublisher


@dataclass
class RunState:
    """All that a run has gathered so far. Collaborators add to it, and it becomes an outcome."""

    inbound: list[QueuedMessage]
    """The first gives the run its id. The others were collected or steered into it."""
    events: RunEventPublisher
    started_at: int
    display: DisplayOptions = field(default_factory=DisplayOptions)
    is_aborted: bool = False
    messages: list[Message] = field(default_factory=list)
    """Its part of the transcript, with what it had stored before a restart."""
    stored_ids: set[str] = field(default_factory=set)
    """The inbound messages that are among `messages`."""
    is_held: bool = False
    """Its reply text is hidden from history until `message_sending` approves it."""
    usage: Usage | None = None
    """None until the run has a model."""
    answered_by: list[str] = field(default_factory=list)
    """The model of each call."""
    picture_notices: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    """What the chat is told after the reply."""
    files: list[Path] = field(default_factory=list)
    """The files that a chat is sent with the reply."""
    file_lines: list[str] = field(default_factory=list)
    """What the reply says of the files that are not sent."""

    @property
    def run(self) -> Run:
        return self.events.run

    @property
    def closing_message(self) -> AssistantMessage | None:
        """The message with which the run ended, if it has."""
        last = self.messages[-1] if self.messages else None
        return last if isinstance(last, AssistantMessage) and not last.tool_calls else None

    @property
    def has_used_tools(self) -> bool:
        return any(isinstance(each, ToolResult) for each in self.messages)
