"""Faults other than a signal, which kills.py mixes in. Each returns only once it has struck."""

import asyncio
from collections import Counter
from dataclasses import replace
from functools import partial

from traffic import ORDER

from openclaw import hookspecs
from openclaw_testkit import Answer, Failure, eventually

# A guard that fails denies, and so would lose the reply on purpose.
HOOKS = [
    name
    for name, spec in vars(hookspecs).items()
    if getattr(spec, "kind", "") in ("first", "chain", "observe") and name != "gateway_start"
]
SETTINGS = {
    "agents": {
        "defaults": {"model": {"primary": "scripted/test", "fallbacks": ["scripted/other"]}}
    },
    "models": {"providers": {"scripted": {"timeoutSeconds": 8}}},
}
PATIENCE = {"plugins": {"entries": {"trouble": {"hooks": {"timeouts": dict.fromkeys(HOOKS, 50)}}}}}
STRIKE_SECONDS = 90

PLUGIN = f"""
import asyncio
import time

from openclaw import Method, Value, hookimpl


class Wish(Value):
    hooks: str = ""
    ahead: float = 0


wish, real_time = Wish(), time.time
time.time = lambda: real_time() + wish.ahead


async def take(call, params):
    global wish
    wish = params
    return {{}}


@hookimpl
def register_methods():
    return [Method("trouble", take, Wish)]


def failing():
    async def hook():
        if wish.hooks == "raise":
            raise ValueError("planted")
        if wish.hooks == "hang":
            await asyncio.Event().wait()

    return hookimpl(hook)


globals().update({{name: failing() for name in {HOOKS}}})
"""


def content(request):
    """All but the ids of calls, which are made anew for a fallback model."""
    return [(e.role, e.text, [(c.name, c.arguments) for c in e.calls]) for e in request.messages]


class Troubles:
    def __init__(self, hub, node, telegram, traffic, moments):
        self.struck = Counter()
        self.refused = set()
        """The messages for which every model refused, and which alone may fail."""
        self._hub, self._node, self._telegram = hub, node, telegram
        self._traffic, self._moments = traffic, moments
        self._spoil = None
        self.kinds = {
            "the model stalls": partial(self._once, lambda _, e: replace(e, hold=asyncio.Event())),
            "the model breaks off in its text": partial(self._break_off, in_call=False),
            "the model breaks off in a call": partial(self._break_off, in_call=True),
            "the model answers 429": partial(self._once, lambda *_: Failure(429)),
            "every model refuses": self._refuse,
            "the channel is down": self._take_channel_down,
            "the hub's transcripts are torn": partial(self._tear, hub),
            "the node's transcripts are torn": partial(self._tear, node),
            "the index is damaged": self._damage_index,
            "the clock jumps": self._jump,
            "hooks raise": partial(self._fail_hooks, "raise", "planted"),
            "hooks hang": partial(self._fail_hooks, "hang", "did not finish within"),
        }

    async def cause(self, kind):
        await self._hub.ready()
        await self._node.ready()
        async with asyncio.timeout(STRIKE_SECONDS):
            await self.kinds[kind]()
        self.struck[kind] += 1

    async def respond(self, request):
        answer = await self._traffic.respond(request)
        answer = Answer(answer) if isinstance(answer, str) else answer
        return self._spoil(request, answer) or answer if self._spoil else answer

    async def _once(self, spoil, *, again=False):
        """Spoil the first answer that `spoil` takes, and wait until it is asked for again."""
        asked_again, spoilt = asyncio.Event(), []

        def look(request, answer):
            if spoilt and content(request) == content(spoilt[0]):
                asked_again.set()
                return spoil(request, answer) if again else None
            if not spoilt and (step := spoil(request, answer)):
                spoilt.append(request)
                return step
            return None

        self._spoil = look
        try:
            await asked_again.wait()
        finally:
            self._spoil = None
        return spoilt[0]

    async def _break_off(self, *, in_call):
        await self._once(lambda _, e: bool(e.calls) == in_call and replace(e, break_off=True))

    async def _refuse(self):
        """A chat gets one notice for a whole run, so it picks a run that has one message."""

        def refuse(request, answer):
            return "<say " in request.last and len(answer.text.split()) == 1 and Failure(400)

        [(_, id)] = ORDER.findall((await self._once(refuse, again=True)).last)
        self.refused.add(id)
        await eventually(lambda: self._traffic.is_told_of_failure(id), None)

    async def _take_channel_down(self):
        await self._telegram.go_down(seconds=3)
        await self._moments.next("reply to a chat")

    async def _tear(self, machine):
        def transcripts():
            return list(machine.claw.paths.state.glob("agents/*/sessions/*.jsonl"))

        await eventually(transcripts, None)
        await machine.end("SIGKILL")
        for path in transcripts():
            line = path.read_bytes().splitlines()[-1]
            with path.open("ab") as file:
                file.write(line[: len(line) // 2])
        await machine.start()

    async def _damage_index(self):
        async def is_found():
            return (await self._traffic.call("memory.search", query="walnut"))["results"]

        claw = self._hub.claw
        (claw.workspace / "MEMORY.md").write_text("The walnut is by the shed.")
        await eventually(is_found, None)
        await self._hub.end("SIGKILL")
        indexes = list(claw.paths.home.glob("**/memory/**/*.sqlite*"))
        assert indexes
        for path in indexes:
            path.write_bytes(b"x" * path.stat().st_size)
        await self._hub.start()
        await eventually(is_found, None)

    async def _jump(self):
        for hours in (5, -5, 0):  # After six, a reply that waits would expire.
            await self._traffic.call("trouble", ahead=hours * 3600)
            await self._moments.next("final event")
            await self._moments.next("reply to a chat")

    async def _fail_hooks(self, how, complaint):
        before = self._hub.output.count(complaint)
        await self._traffic.call("trouble", hooks=how)
        for moment in ("tool call", "final event", "reply to a chat"):
            await self._moments.next(moment)
        await eventually(lambda: self._hub.output.count(complaint) > before, None)
        await self._traffic.call("trouble")
