"""The one place where hooks are awaited: a method for each kind of hook."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from traceback import format_exception
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from openclaw.contracts.base import Value
from openclaw.contracts.traces import TRACES, Trace
from openclaw.contracts.verdicts import Ask, Block, Reply
from openclaw.errors import ClawError, describe_error
from openclaw.events import Topic
from openclaw.observers import Courier, News
from openclaw.plugins import Implementation
from openclaw.tasks import DeadlineExceeded
from openclaw.threads import Callee

if TYPE_CHECKING:
    from openclaw.host import Host

log = logging.getLogger(__name__)

T = TypeVar("T")
M = TypeVar("M", bound=Value)

MAX_BACKLOG = 1000

_CANCELLED = "it awaited something that was cancelled"


@dataclass(frozen=True)
class HookCall:
    """A lifecycle hook firing, whether or not any plugin implements it."""

    name: str
    arguments: Mapping[str, Any]


HOOK_CALLS = Topic("hook.call", HookCall)


@dataclass(frozen=True)
class Ruling(Generic[M]):
    """What the guards made of a value. Unless `block` is set, `value` is the one to act on."""

    value: M
    block: Block | None = None
    asks: list[Ask] = field(default_factory=list)


class Hooks:
    """For `chain` and `guard`, the first keyword argument is the value that plugins may replace."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._callees: dict[tuple[str, str], Callee] = {}
        self._couriers: dict[str, Courier] = {}

    def implemented(self, hook: str) -> bool:
        return bool(self._host.plugins.implementations(hook))

    async def first(self, hook: str, expected: type[T], /, **arguments: Any) -> T | None:
        for each in self._fire(hook, arguments):
            if (answer := await self._attempt(hook, each, arguments, expected)) is not None:
                is_silence = isinstance(answer, Reply) and not answer.text
                self._trace(hook, each, arguments, "chose silence" if is_silence else "answered")
                return answer
        return None

    async def chain(self, hook: str, expected: type[M], /, **arguments: Any) -> M:
        subject = next(iter(arguments))
        value: M = arguments[subject]
        for each in self._fire(hook, arguments):
            answer = await self._attempt(hook, each, {**arguments, subject: value}, expected)
            if answer is not None and answer != value:
                self._trace(hook, each, arguments, f"changed the {subject}")
                value = answer
        return value

    async def guard(self, hook: str, expected: type[M], /, **arguments: Any) -> Ruling[M]:
        subject = next(iter(arguments))
        value: M = arguments[subject]
        verdicts = (Block, Ask) if hook == "before_tool_call" else (Block,)

        async def judge(guard: Implementation) -> M | Block | Ask:
            # Its own copy, so that a change made in place counts as a rewrite.
            shown = value.model_copy(deep=True)
            try:
                verdict = await self.call(hook, guard, {**arguments, subject: shown})
                ruled: M | Block | Ask = _checked(verdict, expected, *verdicts) or shown
            except Exception as error:
                self._log_failure(hook, guard, error)
                cause = self._host.secrets.redact(describe_error(error))
                ruled = Block(f"the {guard.plugin} plugin's check failed: {cause}")
            if isinstance(ruled, Block | Ask):
                did = "blocked it" if isinstance(ruled, Block) else "asked for approval"
                self._trace(hook, guard, arguments, did, ruled.reason)
            return ruled

        guards = self._fire(hook, arguments)
        asks: dict[int, Ask] = {}
        last_rewrite = 0
        for position, guard in enumerate(guards):
            verdict = await judge(guard)
            if isinstance(verdict, Block):
                return Ruling(value, verdict)
            if isinstance(verdict, Ask):
                asks[position] = verdict
            elif verdict != value:
                self._trace(hook, guard, arguments, f"changed the {subject}")
                value, last_rewrite = verdict, position
        for position, guard in enumerate(guards[:last_rewrite]):
            verdict = await judge(guard)
            if isinstance(verdict, Block):
                return Ruling(value, verdict)
            if isinstance(verdict, Ask):
                asks[position] = verdict
        return Ruling(value, asks=list(asks.values()))

    async def veto(self, hook: str, /, **arguments: Any) -> Block | None:
        """Ask guards that may block but not rewrite, as those of `before_model_call`."""
        for guard in self._fire(hook, arguments):
            try:
                block: Block | None = _checked(await self.call(hook, guard, arguments), Block)
            except Exception as error:  # Guests are shown the reason, so it leaves out the cause.
                self._note_failure(hook, guard, arguments, error)
                block = Block(f"the {guard.plugin} plugin's check failed")
            if block:
                self._trace(hook, guard, arguments, "blocked it", block.reason)
                return block
        return None

    def notify(self, hook: str, /, **arguments: Any) -> None:
        """Tell observers without waiting for them. Each plugin hears of events in order."""
        for each in self._fire(hook, arguments):
            if (courier := self._couriers.get(each.plugin)) is None:
                courier = self._couriers[each.plugin] = Courier(self._host.clock)
            if len(courier.backlog) < MAX_BACKLOG:
                seconds = self._host.plugins.timeout(each.plugin, hook)
                on_failure = partial(self._observer_failed, hook, each, arguments, seconds)
                courier.add(News(self._bound(hook, each, arguments), seconds, on_failure))
            else:
                log.warning("plugin %s is too far behind, and misses a %s", each.plugin, hook)

    async def observe(self, hook: str, /, **arguments: Any) -> dict[str, Exception]:
        """Tell observers side by side, wait for them, and return their failures by plugin."""
        failures: dict[str, Exception] = {}

        async def tell(each: Implementation) -> None:
            try:
                await self.call(hook, each, arguments)
            except Exception as error:
                self._log_failure(hook, each, error)
                failures[each.plugin] = error

        await asyncio.gather(*map(tell, self._fire(hook, arguments)))
        return failures

    async def flush(self, seconds: float) -> None:
        """Wait this long at most for observers to hear all that they have been notified of."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for courier in list(self._couriers.values()):
                    await courier.is_idle.wait()

    def cancel(self) -> None:
        """Drop what observers have not yet heard."""
        for courier in self._couriers.values():
            courier.cancel()

    async def call(self, hook: str, target: Implementation, arguments: Mapping[str, Any]) -> Any:
        """Call one plugin under its deadline."""
        seconds = self._host.plugins.timeout(target.plugin, hook)
        return await self._host.tasks.run(hook, self._bound(hook, target, arguments), seconds)

    def _bound(
        self, hook: str, target: Implementation, arguments: Mapping[str, Any]
    ) -> Callable[[], Awaitable[Any]]:
        if (callee := self._callees.get((target.plugin, hook))) is None:
            callee = self._callees[target.plugin, hook] = Callee(target.function)
        offered = {"host": self._host, **arguments}
        return partial(callee, **{name: offered[name] for name in target.arguments})

    def _fire(self, hook: str, arguments: Mapping[str, Any]) -> tuple[Implementation, ...]:
        self._host.events.publish(HOOK_CALLS, HookCall(hook, arguments))
        return self._host.plugins.implementations(hook)

    async def _attempt(
        self, hook: str, target: Implementation, arguments: Mapping[str, Any], expected: type[T]
    ) -> T | None:
        try:
            answer: T | None = _checked(await self.call(hook, target, arguments), expected)
        except Exception as error:
            self._note_failure(hook, target, arguments, error)
            return None
        return answer

    def _observer_failed(
        self,
        hook: str,
        target: Implementation,
        arguments: Mapping[str, Any],
        seconds: float,
        cause: BaseException | None,
    ) -> None:
        fallback = RuntimeError(_CANCELLED) if cause else _overran(hook, seconds)
        error = cause if isinstance(cause, Exception) else fallback
        self._note_failure(hook, target, arguments, error)

    def _note_failure(
        self, hook: str, target: Implementation, arguments: Mapping[str, Any], error: Exception
    ) -> None:
        self._log_failure(hook, target, error)
        self._trace(hook, target, arguments, "failed", describe_error(error))

    def _trace(
        self, hook: str, by: Implementation, arguments: Mapping[str, Any], did: str, why: str = ""
    ) -> None:
        """Note what a plugin did in the story of the message, if the hook is about one."""
        account = "owner"
        if use := arguments.get("use"):
            message_id = use.message_id
            account = use.caller.account if use.caller and use.caller.has_account else account
        elif run := arguments.get("run"):
            message_id = getattr(run, "id", None)
            if (caller := getattr(run, "caller", None)) and caller.has_account:
                account = caller.account
        else:
            message_id = getattr(arguments.get("message"), "run_id", None)
        if did == "failed" and account != "owner":
            why = ""  # It may name the owner's files and servers.
        if message_id:
            text = f"The {by.plugin} plugin {did} in {hook}{f': {why}' if why else '.'}"
            data = {"plugin": by.plugin, "hook": hook, "did": did}
            trace = Trace(
                message_id=message_id,
                stage="hook",
                text=self._host.secrets.redact(text),
                account=account,
                data=data,
            )
            self._host.events.publish(TRACES, trace)

    def _log_failure(self, hook: str, target: Implementation, error: Exception) -> None:
        cause = str(error) if isinstance(error, ClawError) else "".join(format_exception(error))
        log.error(
            "plugin %s failed in %s: %s", target.plugin, hook, self._host.secrets.redact(cause)
        )


def _overran(hook: str, seconds: float) -> DeadlineExceeded:
    return DeadlineExceeded(f"{hook} did not finish within {seconds:g} s")


def _checked(answer: Any, *expected: type) -> Any:
    if answer is None or isinstance(answer, expected):
        return answer
    names = ", ".join(each.__name__ for each in expected)
    raise ClawError(f"it returned a {type(answer).__name__}, and must return {names} or None")
