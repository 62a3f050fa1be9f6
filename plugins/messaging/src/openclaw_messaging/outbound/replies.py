"""From the events and the outcome of a run to the outbox."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from pathlib import Path

from openclaw import (
    Address,
    ClawError,
    Host,
    Outbound,
    Outcome,
    Run,
    RunEnded,
    RunEvent,
    RunStarted,
    Upload,
)
from openclaw_messaging.accounts import ChannelAccount
from openclaw_messaging.outbound.addressing import read_approved_file
from openclaw_messaging.outbound.block_stream import BlockStream, streams_blocks
from openclaw_messaging.outbound.message import OutboxMessage, QuoteRule
from openclaw_messaging.outbound.outbox import ChannelOutbox
from openclaw_messaging.outbound.progress import ReplyPreview, ReplyProgress
from openclaw_messaging.stores.replies import ReplyState, ReplyStore
from openclaw_messaging.supervisor import ConnectionSupervisor
from openclaw_messaging.text.blocks import without_blocks
from openclaw_router.api import guard_reply_until_final, has_reply_guards

APOLOGY = "Sorry, that could not be answered. Please try again later."


class ReplyDispatcher:
    """Shows a chat the progress of each run that answers it, and queues the final reply."""

    def __init__(
        self, host: Host, store: ReplyStore, supervisor: ConnectionSupervisor, outbox: ChannelOutbox
    ) -> None:
        self._host, self._store, self._supervisor, self._outbox = host, store, supervisor, outbox
        self._progress: dict[str, ReplyProgress] = {}
        self._resumed: set[str] = set()

    async def start(self) -> None:
        self._resumed = await self._store.unfinished_runs()

    async def stop(self) -> None:
        for progress in list(self._progress.values()):
            await progress.close()

    def on_run_event(self, event: RunEvent) -> None:
        run, step = event.run, event.step
        if isinstance(step, RunStarted):
            if (to := run.reply_to) and (account := self._supervisor.account(to)):
                progress = self._progress[run.id] = self._show_progress(account, run, to)
                progress.is_muted = run.id in self._resumed  # The chat may have seen its text.
        elif isinstance(step, RunEnded):
            self._resumed.discard(run.id)
            if ended := self._progress.pop(run.id, None):
                ended.cancel()
        elif run.id in self._progress:
            self._progress[run.id].on_step(step)

    async def record_tool_text(self, run: Run, text: str) -> None:
        """Keep a run's reply from repeating what the `message` tool has sent to its chat."""
        if progress := self._progress.get(run.id):
            progress.is_muted = True
        await self._store.save_tool_text(run.id, text)

    async def queue_reply(self, run: Run, to: Address, outcome: Outcome) -> Outcome | None:
        """Queue what the chat has not seen of an outcome, and return it as the guards left it.

        The guards are asked now, and not at delivery, so that the history can follow them.
        """
        if progress := self._progress.get(run.id):
            await progress.close()
        in_preview = progress.quote.in_preview if progress else None
        account = self._supervisor.account(to)
        quote = QuoteRule(account.settings.reply_to_mode if account else "off", outcome.reply_to_id)
        files, notes = await _read_files(account, outcome.files)
        passed = None
        if has_reply_guards(self._host):
            text = _reply_text(await self._store.state(run.id, to), run, outcome, notes)
            if text.strip() or files:
                names = tuple(each.name for each in files)
                redacted = self._host.secrets.redact(text)
                message = Outbound(
                    text=redacted, files=names, to=to, session_key=run.session_key, run_id=run.id
                )
                passed = await guard_reply_until_final(self._host, message)
                files = [each for each in files if each.name in passed.files]
                if (passed.text, passed.files) != (text, names) and (outcome.texts or names):
                    kept = [each for each in outcome.files if each.name in passed.files]
                    texts = [passed.text] if passed.text else []
                    outcome = outcome.replace(texts=texts, files=kept)

        def compose(state: ReplyState) -> OutboxMessage:
            quoted = quote.target(state.question_id)
            is_misplaced = quote.requested is not None and quoted != in_preview
            return OutboxMessage(
                text=passed.text if passed else _reply_text(state, run, outcome, notes),
                reply_to_id=quoted,
                draft_id=state.draft_id,
                is_draft_buried=state.is_draft_buried or is_misplaced,
                session_key=run.session_key,
                run_id=run.id,
                is_judged=passed is not None,
                refusal=passed.refusal if passed else None,
            )

        self._outbox.wake(to)
        await self._store.add_reply(run.id, to, compose, files)
        return outcome if passed else None

    def _show_progress(self, account: ChannelAccount, run: Run, to: Address) -> ReplyProgress:
        host, supervisor = self._host, self._supervisor
        quote, streaming = QuoteRule(account.settings.reply_to_mode), account.settings.streaming

        def queue_blocks(number: int, text: str, blocks: list[str]) -> None:
            message = OutboxMessage(text=text, session_key=run.session_key, run_id=run.id)
            self._outbox.wake(to)
            self._store.add_blocks(f"block:{number}:{run.id}", to, message, blocks, quote)

        stream: BlockStream | ReplyPreview | None = None
        if streams_blocks(host, account):
            stream = BlockStream(host, account, queue_blocks)
        elif account.channel.previews if streaming is None else streaming in (True, "partial"):
            stream = ReplyPreview(host, self._store, supervisor, self._outbox, run.id, to, quote)
        return ReplyProgress(host, supervisor, to, quote, stream)


async def _read_files(
    account: ChannelAccount | None, paths: Sequence[Path]
) -> tuple[list[Upload], list[str]]:
    """Return the files that the chat can take, and a note about each of the others."""
    files, notes = [], []
    for path in paths:
        try:
            if account is None:
                raise ClawError("the channel is not set up")
            files.append(await asyncio.to_thread(read_approved_file, account, path))
        except ClawError as error:
            notes.append(f"Note: a file was not sent: {error}.")
    return files, notes


def _reply_text(state: ReplyState, run: Run, outcome: Outcome, notes: Sequence[str]) -> str:
    """Return all that the chat has not yet seen of a run."""
    is_dropped = outcome.status == "aborted" and state.draft_id is None
    texts = [] if is_dropped else without_blocks(outcome.texts, state.blocks)
    for sent in state.tool_texts:
        texts = [_without_paragraphs(text, sent.strip()) for text in texts]
    texts += notes
    # A trusted group counts. An owner's run may also be delivering to somebody else's chat.
    is_owners = not run.caller.is_guest and (run.caller.in_group or state.is_owner_chat)
    # A job that fails each time that it is due would say so all day.
    if outcome.is_refused and not run.is_unattended:
        may_know = is_owners or run.caller.is_guest
        texts.append(f"Not answered: {outcome.error}" if may_know else APOLOGY)
    elif outcome.status == "error" and not run.is_unattended:
        texts.append(f"That failed: {outcome.error}" if is_owners else APOLOGY)
    return "\n\n".join(filter(None, texts))


def _without_paragraphs(text: str, sent: str) -> str:
    """Only whole paragraphs are removed, so that a short message cannot break a sentence."""
    if text.casefold().split() == sent.casefold().split():
        return ""
    return f"\n\n{text}\n\n".replace(f"\n\n{sent}\n\n", "\n\n").strip("\n")
