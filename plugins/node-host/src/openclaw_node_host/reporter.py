"""Reports the progress and files of callers' runs to the gateway."""

import asyncio
import re
from contextlib import ExitStack, suppress

from openclaw import (
    CONVERSATIONS,
    RUN_EVENTS,
    ClawError,
    Host,
    Outcome,
    Progress,
    Run,
    RunEnded,
    RunEvent,
    RunStarted,
    RunStep,
    TextDelta,
    ThinkingDelta,
    Tool,
    ToolContext,
    ToolError,
)
from openclaw_approvals.api import (
    APPROVAL_REQUESTED,
    APPROVAL_RESOLVED,
    APPROVALS,
    Approval,
    ApprovalResolved,
)
from openclaw_gateway.api import GatewayClient
from openclaw_node_host.run_buffer import RunBuffer, RunBuffers
from openclaw_nodes.api import (
    MAX_ASKED,
    MAX_FILES,
    MAX_STEPS,
    Errand,
    RunNews,
    UnaskedRun,
    hoist_file,
)

MERGE_SECONDS = 0.15
KEEP_ALIVE_SECONDS = 60
SESSION_PREFIX = "remote:"
"""With the conversation's id, it makes the key of a caller's session on this node."""


class RunReporter:
    """Buffers each caller's run, and streams it to the gateway as `chat.event`s."""

    def __init__(self, host: Host, client: GatewayClient, name: str, buffers: RunBuffers) -> None:
        self._buffers = buffers
        self._host, self._client, self._name = host, client, name

    def attach(self, cleanups: ExitStack) -> None:
        events = self._host.events
        cleanups.callback(events.subscribe(RUN_EVENTS, self._record))
        cleanups.callback(events.subscribe(APPROVAL_REQUESTED, self._note_approval))
        cleanups.callback(events.subscribe(APPROVAL_RESOLVED, self._note_approval))

    async def stream(
        self, request_id: str, errand: Errand, run_id: str, ending: asyncio.Task[Outcome | None]
    ) -> RunBuffer:
        """Send `chat.event`s until the run has ended and every step is sent."""
        assert errand.caller
        buffer, cursor = self._buffers.of(run_id), errand.after
        is_owners = not errand.caller.is_remote_session
        with buffer.listen() as signal:
            ending.add_done_callback(lambda _: signal.notify())
            while True:
                is_last = ending.done()
                signal.changed.clear()
                signal.urgent.clear()
                steps, cursor = buffer.since(cursor)
                update = RunNews(id=request_id, cursor=cursor, steps=tuple(steps))
                if is_owners:
                    update = update.replace(asked=self._asked(run_id), answers=buffer.answers)
                if (await self._client.call("chat.event", update.to_json())).get("ignored"):
                    raise ClawError("nobody follows this run any more")
                if len(steps) == MAX_STEPS:  # There may be more.
                    continue
                if is_last:
                    self._buffers.end(run_id)
                    buffer.forget_steps()
                    return buffer
                if any(isinstance(step, TextDelta | ThinkingDelta) for step in steps):
                    await self._wait(signal.urgent, MERGE_SECONDS)
                await self._wait(signal.changed, KEEP_ALIVE_SECONDS)

    async def _wait(self, event: asyncio.Event, seconds: float) -> None:
        with suppress(TimeoutError):
            async with self._host.clock.timeout(seconds):
                await event.wait()

    def _asked(self, run_id: str) -> list[Approval]:
        waiting = self._host.services[APPROVALS].pending()
        return [each for each in waiting if each.request.run_id == run_id][:MAX_ASKED]

    def _record(self, event: RunEvent) -> None:
        run, step = event.run, event.step
        if not run.caller.hops:
            return
        if isinstance(step, RunEnded):
            self._buffers.end(run.id)
            return
        shown = self._for_a_guest(step) if run.caller.is_remote_session else step
        self._buffers.of(run.id).add(shown)
        if isinstance(step, RunStarted) and not re.match(r"[0-9a-f]{32}:", run.id):
            self._host.tasks.spawn("announce run", self._announce(run))

    def _for_a_guest(self, step: RunStep) -> RunStep:
        """A guest learns that the run waits, and for which machine."""
        if not (isinstance(step, Progress) and step.stream == "approval"):
            return step
        data = {name: value for name, value in step.data.items() if name != "approvalId"}
        if data.get("phase") == "requested":
            data["phase"] = "waiting"
        return step.replace(data=data | {"node": self._name})

    def _note_approval(self, approval: Approval | ApprovalResolved) -> None:
        if buffer := self._buffers.get(approval.request.run_id or ""):
            if isinstance(approval, ApprovalResolved) and approval.decision:
                answers = [*buffer.answers.items(), (approval.id, approval.decision)]
                buffer.answers = dict(answers[-MAX_ASKED:])
            buffer.notify()

    async def _announce(self, run: Run) -> None:
        with suppress(ClawError):  # The conversation's history has it all the same.
            session = await self._host.services[CONVERSATIONS].session(run.caller, run.session_key)
            parent = session and session.spawned_by
            if found := re.search(f":{SESSION_PREFIX}([0-9a-f]{{32}})$", parent or run.session_key):
                unasked = UnaskedRun(conversation=found[1], run_id=run.id, is_subagent=bool(parent))
                event = {"event": "agent.started", "payload": unasked.to_json()}
                await self._client.call("node.event", event)


def share_tool(buffers: RunBuffers) -> Tool:
    async def share_file(context: ToolContext, path: str) -> str:
        """Send a file to the user, who is on another machine. It goes with your reply."""
        if not context.run.caller.hops:
            raise ToolError("The user is on this machine. Just tell them the path.")
        files = buffers.of(context.run.id).files
        if len(files) >= MAX_FILES:
            raise ToolError(f"A reply carries {MAX_FILES} files at most. Pack them into one.")
        files.append(parcel := await hoist_file(context, path))
        # Without its address, which would get the file past a guard that holds it back.
        return f"{parcel.name} goes with your reply. A link to it is added for you."

    return Tool(share_file, group="nodes", colleague_safe=True, timeout=600)
