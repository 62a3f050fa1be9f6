"""Finds an account's messages, and explains what became of each."""

import asyncio
from collections.abc import Mapping

from openclaw import RpcError
from openclaw_ledger.amounts import known_cost
from openclaw_ledger.fates import fate_of, last_step
from openclaw_ledger.formatting import format_duration
from openclaw_ledger.protocol import Recent, RecentParams, Step, Story, Summary, WhyParams
from openclaw_ledger.records import StoredMessage
from openclaw_ledger.store import LedgerStore

NOT_FOUND = (
    "Either it never reached this gateway, which `claw channels status` and `claw logs` would "
    "explain, or it is older than the record."
)


async def find_story(store: LedgerStore, account: str, params: WhyParams) -> Story:
    search = params.id or params.search or ""
    found = list((await store.messages(account, [search])).values())
    if not (found or params.id):
        # A heartbeat or a report is seldom the message that somebody is wondering about.
        found = await store.search(account, search, 1, people_first=True)
    if not found:
        what = f"no message on record matches {search!r}" if search else "no message is on record"
        raise RpcError(f"{what}. {NOT_FOUND}", details={"code": "NOT_FOUND"})
    (summary,) = await _summaries(store, account, found)
    return Story(**vars(summary), steps=_steps(found[0]))


async def find_recent(store: LedgerStore, account: str, params: RecentParams) -> Recent:
    found = await store.search(account, params.search or "", params.limit)
    return Recent(messages=await _summaries(store, account, found))


async def _summaries(store: LedgerStore, account: str, found: list[StoredMessage]) -> list[Summary]:
    ids = {
        id
        for message in found
        for step in message.steps
        if step.stage == "ended" and (id := step.data.get("mergedInto"))
    }
    merged_into = await store.messages(account, ids)
    return await asyncio.to_thread(lambda: [_summary(each, merged_into) for each in found])


def _summary(message: StoredMessage, merged_into: Mapping[str, StoredMessage]) -> Summary:
    """Sum a message up. One that was merged into another's run shares that run's fate."""
    steps, info = _steps(message), message.info
    fate, cause = fate_of(steps)
    if (ended := last_step(steps, "ended")) and (id := ended.data.get("mergedInto")):
        fate, cause = fate_of(_steps(merged_into[id])) if id in merged_into else (fate, "")
        cause = f"{ended.text} {cause}".strip()
    return Summary(
        id=message.id,
        at=message.at,
        channel=info.channel,
        sender=info.sender,
        agent_id=info.agent,
        session_key=info.session,
        text=info.text,
        fate=fate,
        cause=cause,
        tokens=message.tokens,
        cost=known_cost(message.cost, message.tokens, message.unpriced),
        unpriced_tokens=message.unpriced,
    )


def _steps(message: StoredMessage) -> list[Step]:
    """Return the steps as they are shown: with gaps marked, and the wait before the start."""
    steps: list[Step] = []
    previous = 0
    for number, at, stage, text, data in message.steps:
        if missing := number - previous - 1:
            steps.append(Step(at=at, stage="gap", text=f"{missing:,} steps are left out here."))
        if stage == "started" and (
            taken := last_step(steps, "accepted") or last_step(steps, "routing")
        ):
            data = data | {"waitMs": at - taken.at}
            text = f"Started after a wait of {format_duration(at - taken.at)}."
        steps.append(Step(at=at, stage=stage, text=text, data=data))
        previous = number
    return steps
