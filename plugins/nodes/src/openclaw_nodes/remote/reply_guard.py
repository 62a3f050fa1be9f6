"""Applies this host's `message_sending` guards to the replies of nodes.

The transcript is on the node and keeps the original words, so the guards' verdicts are stored here
and applied to each history that is read.
"""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Container, Mapping, Sequence
from hashlib import sha256

from openclaw import (
    AssistantMessage,
    Caller,
    HistoryItem,
    Host,
    Outbound,
    Run,
    RunStep,
    ServiceKey,
    Text,
    TextDelta,
    ThinkingDelta,
)
from openclaw_commons.database import StorageError
from openclaw_nodes.store import STORE
from openclaw_nodes.wire import Errand, NodeInfo, RunResult
from openclaw_router.api import GuardedReply, guard_reply_until_final, has_reply_guards

log = logging.getLogger(__name__)

MAX_JUDGED_AT_ONCE = 8
KEEP_PASSES_MS = 30 * 86_400_000
"""A text that passed is judged again if it is read after this."""


def conversation_key(caller: Caller, node: NodeInfo, errand: Errand) -> str:
    return f"{caller.account}:{node.node_id}:{errand.conversation}"


class RemoteReplyGuard:
    """Judges replies and histories. A verdict, on a run or a text, is its replacement or None."""

    def __init__(self, host: Host) -> None:
        self._host, self._store = host, host.services[STORE]

    @property
    def is_on(self) -> bool:
        return has_reply_guards(self._host)

    def may_stream(self, step: RunStep) -> bool:
        return not (isinstance(step, TextDelta | ThinkingDelta) and self.is_on)

    async def result(
        self, conversation: str, run_id: str, result: RunResult, run: Run | None = None
    ) -> RunResult:
        """Return a run's ending as the guards leave it. `run` is the run here, if there is one."""
        outcome = result.outcome
        if not (self.is_on and (outcome.texts or result.files)):
            return result
        shown = Outbound(
            text=outcome.text,
            files=tuple(each.name for each in result.files),
            session_key=run.session_key if run else None,
            run_id=run.id if run else None,
        )
        passed = await self._judge(shown, run)
        if passed.text == shown.text:
            verdicts: dict[str, str | None] = dict.fromkeys(map(_digest, outcome.texts))
            verdicts[f"run:{run_id}"] = None
        else:
            verdicts = {f"run:{run_id}": passed.text}
            outcome = outcome.replace(texts=(passed.text,) if passed.text else ())
        await self._save(conversation, verdicts)
        files = tuple(each for each in result.files if each.name in passed.files)
        return result.replace(outcome=outcome, files=files)

    async def history(
        self, conversation: str, items: Sequence[HistoryItem], unfinished: Container[str] = ()
    ) -> list[HistoryItem]:
        """Apply the stored verdicts, and judge texts that no guard has seen yet."""
        known = await self._store.verdicts(conversation)
        final_replies = {
            each.run_id: each
            for each in items
            if isinstance(each.message, AssistantMessage) and not each.message.tool_calls
        }
        new: dict[str, str | None] = {}
        slots = asyncio.Semaphore(MAX_JUDGED_AT_ONCE)

        async def replacement_for(item: HistoryItem) -> str | None:
            text = item.message.text
            if (instead := known.get(f"run:{item.run_id}")) is not None:
                return instead if final_replies.get(item.run_id) is item else ""
            if self.is_on and (not text or item.run_id in unfinished):
                return ""
            if (digest := _digest(text)) in known or not self.is_on:
                return known.get(digest)
            async with slots:
                passed = await self._judge(Outbound(text=text), None)
            if passed.refusal is not None:  # Not stored: the guard may only have failed.
                return ""
            new[digest] = None if passed.text == text else passed.text
            return new[digest]

        async def shown(item: HistoryItem) -> HistoryItem | None:
            if not isinstance(message := item.message, AssistantMessage):
                return item
            if (text := await replacement_for(item)) is None:
                if not self.is_on:
                    return item
                text = message.text  # Without its reasoning, which no guard has seen.
            content = (*([Text(text=text)] if text else ()), *message.tool_calls)
            is_empty = not (content or message.error_message)
            return None if is_empty else item.replace(message=message.replace(content=content))

        if not (known or self.is_on):
            return list(items)
        judged = await asyncio.gather(*map(shown, items))
        await self._save(conversation, new)
        return [each for each in judged if each]

    async def _judge(self, message: Outbound, run: Run | None) -> GuardedReply:
        await self._host.ready.wait()  # A recovered run may end before the guards' services start.
        return await guard_reply_until_final(self._host, message, run)

    async def _save(self, conversation: str, verdicts: Mapping[str, str | None]) -> None:
        try:
            await self._store.save_verdicts(conversation, verdicts, self._host.clock.now_ms())
        except StorageError as error:
            log.error("a guard's verdict is not stored, so it will be asked again: %s", error)

    async def sweep(self) -> None:
        await self._store.delete_passes(before=self._host.clock.now_ms() - KEEP_PASSES_MS)


REPLY_GUARD = ServiceKey[RemoteReplyGuard]("node-reply-guard")


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()
