"""Keeps a repeated `node.invoke` from running its command twice."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic_core import to_json

from openclaw import ClawError, Host, RpcError, ServiceKey

MAX_KEYS_PER_ACCOUNT = 256
MAX_KEPT_BYTES = 16 * 1024


class InvokeCache:
    """Remembers each account's latest answers by idempotency key."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._answers: dict[str, dict[str, asyncio.Future[Any]]] = {}

    async def once(self, account: str, key: str, work: Callable[[], Awaitable[Any]]) -> Any:
        """The command goes on if its client leaves, and a retry gets its answer."""
        answers = self._answers.setdefault(account, {})
        if key not in answers:
            if len(answers) >= MAX_KEYS_PER_ACCOUNT:
                oldest = next((each for each in answers if answers[each].done()), None)
                if oldest is None:
                    message = f"{MAX_KEYS_PER_ACCOUNT} of your commands are running already"
                    raise RpcError(message, code="UNAVAILABLE", retry_after_ms=1000)
                del answers[oldest]
            answers[key] = self._host.tasks.spawn("node.invoke", self._run(answers, key, work))
        if isinstance(answer := await asyncio.shield(answers[key]), ClawError):
            raise answer.with_traceback(None)
        return answer

    async def _run(
        self, answers: dict[str, asyncio.Future[Any]], key: str, work: Callable[[], Awaitable[Any]]
    ) -> Any:
        try:
            answer = await work()
        except RpcError as error:
            if error.code != "UNAVAILABLE" or error.details.get("code") == "NOT_CONNECTED":
                del answers[key]  # It never reached the node, so it may be tried again.
            return error
        if len(to_json(answer)) > MAX_KEPT_BYTES:
            answers[key] = asyncio.get_running_loop().create_future()
            answers[key].set_result(
                ClawError("that has run already; its answer was too big to keep")
            )
        return answer


INVOKE_CACHE = ServiceKey[InvokeCache]("node-invoke-cache")
