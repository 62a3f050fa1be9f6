"""What other plugins may use of this one. A running agent is reached through `CONVERSATIONS`."""

from openclaw_agent.context.workspace import is_untouched_template
from openclaw_agent.sessions.exporting import (
    TranscriptFile,
    guest_folders,
    is_transcript,
    list_transcripts,
    read_transcript,
    transcript_sizes,
)
from openclaw_agent.sessions.importing import PastConversation, PastSummary, add_conversation

__all__ = [
    "PastConversation",
    "PastSummary",
    "TranscriptFile",
    "add_conversation",
    "guest_folders",
    "is_transcript",
    "is_untouched_template",
    "list_transcripts",
    "read_transcript",
    "transcript_sizes",
]
