"""One session in memory: its record and, once needed, its transcript."""

import asyncio
import logging
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from openclaw import ClawError, Host, Inbound, ModelInfo, Run, ThinkingLevel
from openclaw_agent.gate.policy import REPORT_PREFIX
from openclaw_agent.profiles import AgentProfile, AgentProfiles, agent_of
from openclaw_agent.sessions.entries import HeaderEntry, MessageEntry, SessionEntry, VerdictEntry
from openclaw_agent.sessions.history import read_latest
from openclaw_agent.sessions.locations import scratch_folder, transcript_path
from openclaw_agent.sessions.session import SessionRecord
from openclaw_agent.sessions.store import AgentStore
from openclaw_agent.sessions.transcript import Transcript, TranscriptWriter
from openclaw_agent.storage.cleaning import delete_attachments
from openclaw_commons.database import StorageError
from openclaw_commons.text import one_line
from openclaw_models.api import MODELS

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Conversation:
    """Loads, changes, resets and deletes the session that has one key."""

    _host: Host
    _store: AgentStore
    _writer: TranscriptWriter
    _profiles: AgentProfiles
    key: str
    record: SessionRecord | None = None
    """None for a key that has no session, or until `load` has returned."""
    _is_loaded: bool = False
    _transcript: Transcript | None = None

    @property
    def session(self) -> SessionRecord:
        if self.record is None:
            raise ClawError(f"there is no session {self.key!r}")
        return self.record

    @property
    def profile(self) -> AgentProfile:
        return self._profiles.get(agent_of(self.key))

    @property
    def messages_in_memory(self) -> int:
        return len(self._transcript.live) if self._transcript else 0

    @property
    def thinking(self) -> ThinkingLevel:
        return self.session.options.thinking_level or self.profile.options.thinking_default

    def model(self) -> ModelInfo:
        """Return the model that the session or else its agent names."""
        ref = self.session.options.model or self.profile.model.primary
        return self._host.services[MODELS].resolve(ref, agent_of(self.key))

    async def find_model(self, name: str) -> ModelInfo:
        """Return the model that a person means, or raise if the agent may not use it."""
        model = await self._host.services[MODELS].find(name, self.profile.home.id)
        return self.profile.permit(model)

    async def load(self) -> None:
        if not self._is_loaded:
            record = await self._store.session(self.key)
            if not self._is_loaded:
                self.record, self._is_loaded = record, True

    async def transcript(self) -> Transcript:
        """Only the session's one running turn may add messages to it."""
        while self._transcript is None:
            header = HeaderEntry.of(self.session)
            loaded = await asyncio.to_thread(Transcript.load, self._path, header, self._writer)
            if header.id == self.session.session_id:  # A reset may have come between.
                self._transcript = self._transcript or loaded
        return self._transcript

    async def latest(
        self, limit: int, is_wanted: Callable[[MessageEntry], bool]
    ) -> list[MessageEntry]:
        if self._transcript:
            await self._transcript.flush()
        return await asyncio.to_thread(read_latest, self._path, limit, is_wanted)

    async def record_verdict(self, run_id: str, instead: str | None) -> None:
        """Store the guards' verdict, which shows a run's hidden reply in history or replaces it."""
        transcript = self._transcript
        last = transcript.live[-1] if transcript and transcript.live else None
        if transcript and last and last.is_held and last.run_id == run_id:
            transcript.add(VerdictEntry(run_id=run_id, instead=instead))
            await transcript.flush()

    def update(self, **changes: Any) -> None:
        """Change the record in memory. The end of the run, or `save`, stores it."""
        self.record = self.session.model_copy(update=changes)

    async def save(self) -> None:
        await self._store.save(self.session)
        if transcript := await self._transcript_if_readable():
            await self._write_record(transcript, self.record)

    async def renew(self, reason: str, **changes: Any) -> None:
        transcript = await self._transcript_if_readable()
        ended = self._end(reason)
        self.record = ended.renewed(self._host.clock.now_ms()).replace(**changes)
        await self._store.save(self.record, ended.session_id)
        if transcript and transcript.next_seq > 1:
            await self._write_record(transcript, self.record)

    async def renew_if_due(self, message: Inbound, accepted_at: int) -> None:
        is_guest = message.caller.is_guest
        if message.from_system and self.session.is_guest and not is_guest:
            raise ClawError("this was begun with the owner's trust, which the chat no longer has")
        if self.session.is_guest != is_guest:  # Trust was given or taken away: carry nothing over.
            await self.renew("reset", is_guest=is_guest)
        elif not message.from_system:
            rules = self._profiles.settings.session
            if reason := self.session.expiry(rules, accepted_at, self.profile.local_time):
                await self.renew(reason)

    def record_activity(self, message: Inbound) -> None:
        now = self._host.clock.now_ms()
        streak = self.session.reports_in_a_row + 1 if message.id.startswith(REPORT_PREFIX) else 0
        spoke_at = self.session.interacted_at if message.from_system else now
        self.update(interacted_at=spoke_at, reports_in_a_row=streak)
        if not self.session.has_begun:
            self.update(has_begun=True, started_at=now, title=one_line(message.text, 80))
            self._host.hooks.notify("session_start", session=self.session.info())
        if self._transcript:
            self._add_record(self._transcript, self.session)

    async def delete(self, *, transcript: bool) -> None:
        path, kept = self._path, None
        if transcript:  # These go first: after a failure, the session is there to delete again.
            former = [path.with_stem(id) for id in await self._store.former_ids(self.key)]
            if profile := self._profiles.all().get(agent_of(self.key)):
                workspace = profile.home.workspace
                await asyncio.to_thread(delete_attachments, workspace, self.key, [*former, path])
            for each in former:
                await asyncio.to_thread(each.unlink, missing_ok=True)
        else:
            kept = await self._transcript_if_readable()
        self._end("deleted")
        self.record = None
        await self._store.delete(self.key)
        if transcript:
            await asyncio.to_thread(path.unlink, missing_ok=True)
            await asyncio.to_thread(shutil.rmtree, self._scratch, ignore_errors=True)
        elif kept:
            await self._write_record(kept, None)

    def run_for(self, message: Inbound) -> Run:
        profile = self._profiles.all().get(agent_of(self.key))
        if profile is None:  # Its agent has left the config, and the run is about to say so.
            workspace = Path()
        elif message.caller.is_guest:
            workspace = self._scratch
        else:
            workspace = profile.home.workspace
        return Run(
            id=message.id,
            caller=message.caller,
            text=message.text,
            agent_id=agent_of(self.key),
            session_key=self.key,
            session_id=self.record.session_id if self.record else "",
            workspace=workspace,
            reply_to=message.reply_to,
            from_system=message.from_system,
            is_unattended=message.is_unattended,
            tools=message.tools,
        )

    @property
    def _path(self) -> Path:
        return transcript_path(self._host.paths, self.key, self.session.session_id)

    @property
    def _scratch(self) -> Path:
        return scratch_folder(self._host.paths, self.key)

    async def _transcript_if_readable(self) -> Transcript | None:
        """A reset or a deletion must work also where the transcript is the trouble."""
        if not (self.record and self.record.is_claimed):
            return None  # It has none yet: the header must say whose it is.
        try:
            return await self.transcript()
        except (ClawError, OSError) as error:
            log.warning("the transcript of %s cannot be read: %s", self.key, error)
            return None

    def _add_record(self, transcript: Transcript, session: SessionRecord | None) -> None:
        known = transcript.record and transcript.record.session
        if not (known and session and known.lasting_fields() == session.lasting_fields()):
            transcript.add(SessionEntry(session=session, timestamp=self._host.clock.now_ms()))

    async def _write_record(self, transcript: Transcript, session: SessionRecord | None) -> None:
        self._add_record(transcript, session)
        try:
            await transcript.flush()
        except StorageError as error:  # The index has it, and this is only its copy.
            log.warning("a change to %s is not in its transcript: %s", self.key, error)

    def _end(self, reason: str) -> SessionRecord:
        self._transcript = None
        # Plugins may hold what was said before a reset, so they are told of every deletion.
        if self.session.has_begun or reason == "deleted":
            self._host.hooks.notify("session_end", session=self.session.info(), reason=reason)
        return self.session
