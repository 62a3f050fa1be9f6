"""The one place where hooks are awaited: a method for each kind of hook."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from traceback import format_exception
from typing import Any, Generic, TypeVar

from openclaw.clock import Clock
from openclaw.contracts.base import Value
from openclaw.contracts.traces import TRACES, Trace
from openclaw.contracts.verdicts import Ask, Block, Reply
from openclaw.errors import ClawError, describe_error
from openclaw.events import Events, Topic
from openclaw.observers import ObserverQueue
from openclaw.plugins import Implementation, Plugins
from openclaw.secrets import Secrets
from openclaw.tasks import Tasks

log = logging.getLogger(__name__)

T = TypeVar("T")
M = TypeVar("M", bound=Value)
_Arguments = Mapping[str, Any]

MAX_BACKLOG = 1000


@dataclass(frozen=True)
class HookCall:
    """A lifecycle hook firing, whether or not any plugin implements it."""

    name: str
    arguments: Mapping[str, Any]


HOOK_CALLS = Topic("hook.call", HookCall)


@dataclass(frozen=True)
class GuardResult(Generic[M]):
    """What the guards decided. Unless `block` is set, `value` is the one to act on."""

    value: M
    block: Block | None = None
    asks: list[Ask] = field(default_factory=list)


class Hooks:
    """Calls plugins' hooks, and merges their answers. `host` is only passed on to them.

    For `chain` and `guard`, the first keyword argument is the value that plugins may replace.
    """

    def __init__(
        self,
        host: object,
        plugins: Plugins,
        tasks: Tasks,
        clock: Clock,
        events: Events,
        secrets: Secrets,
    ) -> None:
        self._host, self._plugins, self._tasks = host, plugins, tasks
        self._events, self._redact = events, secrets.redact
        new_queue = partial(ObserverQueue, clock, self._invoke, self._report_failure)
        self._observers: dict[str, ObserverQueue] = defaultdict(new_queue)

    def implemented(self, hook: str) -> bool:
        return bool(self._plugins.implementations(hook))

    async def first(self, hook: str, expected: type[T], /, **arguments: Any) -> T | None:
        for each in self._fire(hook, arguments):
            if (answer := await self._attempt(each, arguments, expected)) is not None:
                is_silence = isinstance(answer, Reply) and not answer.text
                self._trace(each, arguments, "chose silence" if is_silence else "answered")
                return answer
        return None

    async def chain(self, hook: str, expected: type[M], /, **arguments: Any) -> M:
        subject = next(iter(arguments))
        value: M = arguments[subject]
        for each in self._fire(hook, arguments):
            answer = await self._attempt(each, {**arguments, subject: value}, expected)
            if answer is not None and answer != value:
                self._trace(each, arguments, f"changed the {subject}")
                value = answer
        return value

    async def guard(self, hook: str, expected: type[M], /, **arguments: Any) -> GuardResult[M]:
        subject = next(iter(arguments))
        value: M = arguments[subject]
        verdicts = (Block, Ask) if hook == "before_tool_call" else (Block,)

        async def judge(guard: Implementation) -> M | Block | Ask:
            # Its own copy, so that a change made in place counts as a rewrite.
            shown = value.model_copy(deep=True)
            try:
                answer = await self.call(guard, {**arguments, subject: shown})
                verdict: M | Block | Ask = _checked(answer, expected, *verdicts) or shown
            except Exception as error:
                self._log_failure(guard, error)
                cause = self._redact(describe_error(error))
                verdict = Block(f"the {guard.plugin} plugin's check failed: {cause}")
            if isinstance(verdict, Block | Ask):
                did = "blocked it" if isinstance(verdict, Block) else "asked for approval"
                self._trace(guard, arguments, did, verdict.reason)
            return verdict

        guards = self._fire(hook, arguments)
        asks: dict[Implementation, Ask] = {}
        last_rewrite = 0
        for is_recheck in (False, True):  # Those before the last rewrite judge the final value.
            for position, guard in enumerate(guards[:last_rewrite] if is_recheck else guards):
                verdict = await judge(guard)
                if isinstance(verdict, Block):
                    return GuardResult(value, verdict)
                if isinstance(verdict, Ask):
                    asks[guard] = verdict
                elif verdict != value and not is_recheck:
                    self._trace(guard, arguments, f"changed the {subject}")
                    value, last_rewrite = verdict, position
        return GuardResult(value, asks=list(asks.values()))

    async def veto(self, hook: str, /, **arguments: Any) -> Block | None:
        """Ask guards that may block but not rewrite, as those of `before_model_call`."""
        for guard in self._fire(hook, arguments):
            # Guests are shown the reason, so it leaves out the cause.
            on_failure = Block(f"the {guard.plugin} plugin's check failed")
            if block := await self._attempt(guard, arguments, Block, on_failure):
                self._trace(guard, arguments, "blocked it", block.reason)
                return block
        return None

    def notify(self, hook: str, /, **arguments: Any) -> None:
        """Call observers without waiting for them. Each plugin gets its events in order."""
        for each in self._fire(hook, arguments):
            if len((queue := self._observers[each.plugin]).backlog) < MAX_BACKLOG:
                queue.add((each, arguments))
            else:
                log.warning("plugin %s is too far behind, and misses a %s", each.plugin, hook)

    async def observe(self, hook: str, /, **arguments: Any) -> dict[str, Exception]:
        """Call observers side by side, wait for them, and return their failures by plugin."""
        failures: dict[str, Exception] = {}

        async def call(each: Implementation) -> None:
            try:
                await self.call(each, arguments)
            except Exception as error:
                self._log_failure(each, error)
                failures[each.plugin] = error

        await asyncio.gather(*map(call, self._fire(hook, arguments)))
        return failures

    async def flush(self, seconds: float) -> None:
        """Wait this long at most for observers to work off their backlogs."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for queue in list(self._observers.values()):
                    await queue.is_idle.wait()

    def cancel(self) -> None:
        """Drop the observers' backlogs."""
        for queue in self._observers.values():
            queue.cancel()

    async def call(self, target: Implementation, arguments: _Arguments) -> Any:
        """Call one plugin under its deadline."""
        work = partial(self._invoke, target, arguments)
        return await self._tasks.run(target.hook, work, target.seconds)

    def _invoke(self, target: Implementation, arguments: _Arguments) -> Awaitable[Any]:
        offered = {"host": self._host, **arguments}
        return target.call(**{name: offered[name] for name in target.arguments})

    def _fire(self, hook: str, arguments: _Arguments) -> tuple[Implementation, ...]:
        self._events.publish(HOOK_CALLS, HookCall(hook, arguments))
        return self._plugins.implementations(hook)

    async def _attempt(
        self, target: Implementation, arguments: _Arguments, kind: type[T], default: T | None = None
    ) -> T | None:
        """Return the plugin's answer, or `default` if it fails."""
        try:
            answer: T | None = _checked(await self.call(target, arguments), kind)
        except Exception as error:
            self._report_failure(target, arguments, error)
            return default
        return answer

    def _report_failure(self, by: Implementation, arguments: _Arguments, error: Exception) -> None:
        self._log_failure(by, error)
        self._trace(by, arguments, "failed", describe_error(error))

    def _log_failure(self, by: Implementation, error: Exception) -> None:
        cause = str(error) if isinstance(error, ClawError) else "".join(format_exception(error))
        log.error("plugin %s failed in %s: %s", by.plugin, by.hook, self._redact(cause))

    def _trace(self, by: Implementation, arguments: _Arguments, did: str, why: str = "") -> None:
        """Publish what a plugin did to a message, if the hook is about one."""
        use, run, message = map(arguments.get, ("use", "run", "message"))
        if use:
            message_id = use.message_id
        else:
            message_id = getattr(run, "id", None) if run else getattr(message, "run_id", None)
        if not message_id:
            return
        caller = getattr(use or run, "caller", None)
        account = caller.account if caller and caller.has_account else "owner"
        if did == "failed" and account != "owner":
            why = ""  # It may name the owner's files and servers.
        ending = f": {why}" if why else "."
        text = self._redact(f"The {by.plugin} plugin {did} in {by.hook}{ending}")
        data = {"plugin": by.plugin, "hook": by.hook, "did": did}
        trace = Trace(message_id=message_id, stage="hook", text=text, account=account, data=data)
        self._events.publish(TRACES, trace)


def _checked(answer: Any, *expected: type) -> Any:
    if answer is None or isinstance(answer, expected):
        return answer
    names = ", ".join(each.__name__ for each in expected)
    raise ClawError(f"it returned a {type(answer).__name__}, and must return {names} or None")
