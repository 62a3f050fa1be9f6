"""Reporting the data that no step imports."""

from openclaw_migrate.steps.context import ImportContext
from openclaw_migrate.steps.folders import SHARED

KIND = "data"

_FILES = {
    "credentials/whatsapp": "the WhatsApp link; run `claw channels login whatsapp`",
    "credentials/oauth.json": "old sign-ins; add them with `claw auth`",
    "agents/*/sessions/*.jsonl.*": "transcripts from before a reset or a deletion",
    "agents/*/agent/auth-state.json": "cooldowns, and any order of credentials outside the config",
    "agents/*/agent/models.json": "providers that the config lacks; put them in claw-models.json",
    "cron/runs": "the history of jobs",
    "memory/lancedb": "memories kept by upstream's LanceDB plugin",
    "memory/*.sqlite": "search indexes; ours are built from the workspace",
    "extensions": "plugins, which are written for Node.js",
    "hooks": "hooks, which are written for Node.js",
    "media": "attachments",
}
_TABLES = {
    "device_pairing_pending": "devices that wait for approval; they will ask again",
    "channel_pairing_requests": "senders who wait for approval; they will get a new code",
    "cron_job_scratch": "jobs' notes and heartbeat checklists; write a checklist in HEARTBEAT.md",
    "delivery_queue_entries": "replies that were not yet delivered",
    "current_conversation_bindings": "chats that were bound to a session by a command",
    "mcp_oauth_stores": "sign-ins to MCP servers",
    "secret_store_entries": "stored secrets that neither the config nor a credential names",
    "user_profiles": "people's profiles; see `claw accounts`",
    "task_runs": "the history of jobs and tasks",
}
_AGENT_TABLES = {
    "session_transcript_archives": "transcripts from before a reset or a deletion",
    "standing_intents": "standing intents",
    "board_widgets": "boards",
    "session_pending_inputs": "messages that were not yet answered",
}
_ACCOUNTED_FOR = (
    *("agents", "claw", "credentials", "cron", "devices", "exec-approvals.json", "memory"),
    *("plugins", "state", *SHARED, *_FILES),
)


async def run(context: ImportContext) -> None:
    directory, report = context.directory, context.report
    for pattern, what in _FILES.items():
        if any(each.is_file() or any(each.glob("*")) for each in directory.root.glob(pattern)):
            report.skip(KIND, pattern, what)
    with report.skip_on_error(KIND, "upstream's databases"):
        if shared := directory.shared_store():
            for table in filter(shared.has_rows, _TABLES):
                report.skip(KIND, table, _TABLES[table])
        for store in filter(None, map(directory.agent_store, directory.agent_ids())):
            for table in filter(store.has_rows, _AGENT_TABLES):
                report.skip(KIND, table, _AGENT_TABLES[table])
    read = [*context.workspaces, *directory.config_files]
    rest = [
        entry.name
        for entry in sorted(directory.root.iterdir())
        if entry.name not in _ACCOUNTED_FOR
        and not entry.name.startswith((".", "openclaw.json", "openclaw.yaml"))
        and not any(each.is_relative_to(entry) for each in read)
    ]
    if rest:
        report.skip(KIND, ", ".join(rest), "nothing here has a use for these")
