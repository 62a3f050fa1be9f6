"""What other plugins may use of this one. A running agent is reached through `CONVERSATIONS`."""

from openclaw import lazy_imports

with lazy_imports(export=True):
    from openclaw_agent.context.workspace import is_untouched_template as is_untouched_template
    from openclaw_agent.sessions.exporting import TranscriptFile as TranscriptFile
    from openclaw_agent.sessions.exporting import list_transcripts as list_transcripts
    from openclaw_agent.sessions.exporting import read_transcript as read_transcript
    from openclaw_agent.sessions.importing import PastConversation as PastConversation
    from openclaw_agent.sessions.importing import PastSummary as PastSummary
    from openclaw_agent.sessions.importing import add_conversation as add_conversation
