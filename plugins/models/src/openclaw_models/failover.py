"""What to try next after a model call fails."""

from dataclasses import dataclass

from openclaw import Clock, ModelError, ModelInfo
from openclaw_models.cooldowns import Cooldowns
from openclaw_models.credentials import Credential
from openclaw_models.servers import ModelServer

WAITS_SECONDS = (1.0, 3.0)
LONGEST_WAIT_SECONDS = 10.0


@dataclass(eq=False)
class FailoverOption:
    """A model with one credential, and its failures during this call."""

    server: ModelServer
    model: ModelInfo
    credential: Credential
    failures: int = 0
    due: float = 0.0
    """When it may be tried again."""
    refused: str | None = None
    """The access token that the server turned down."""


class Failover:
    """Chooses the next option for one call. Each is tried once before any is waited for."""

    def __init__(self, clock: Clock, cooldowns: Cooldowns) -> None:
        self._clock = clock
        self._cooldowns = cooldowns
        self._open: list[FailoverOption] = []
        self._faults: dict[str, dict[str, ModelError]] = {}
        """By model, in the order of preference, and then by credential."""
        self._waited = 0.0

    def add(self, server: ModelServer, model: ModelInfo, credentials: list[Credential]) -> None:
        self._faults[model.ref] = {}
        self._open += (FailoverOption(server, model, each) for each in credentials)

    def rule_out(self, model: ModelInfo, error: ModelError) -> None:
        self._faults[model.ref] = {model.ref: error}

    async def next(self) -> FailoverOption | None:
        if untried := [option for option in self._open if not option.failures]:
            return min(untried, key=self._cooldown_end)
        if not self._open:
            return None
        option = min(self._open, key=lambda each: each.due)
        if (wait := option.due - self._clock.monotonic()) > 0:
            self._waited += wait
            if self._waited > LONGEST_WAIT_SECONDS:
                return None
            await self._clock.sleep(wait)
        return option

    async def failed(self, option: FailoverOption, error: ModelError, secret: str | None) -> None:
        credential = option.credential
        if error.kind == "auth" and credential.kind == "oauth" and secret and not option.refused:
            option.refused = secret  # It may only have ended early: renew it and ask again.
            return
        label = option.model.ref
        if credential.kind not in ("config", "none"):
            source = option.server.key_variable if credential.kind == "env" else credential.id
            label += f" with {source}"
        self._faults[option.model.ref][label] = error
        option.failures += 1
        was_sent = secret or credential.kind == "none"
        if was_sent and error.kind in ("invalid", "refusal", "network"):
            # The request or the server is at fault, so another credential would not help.
            self._open = [o for o in self._open if o is option or o.model.ref != option.model.ref]
        if (wait := _wait_before_retry(error, option.failures)) is None:
            self._open.remove(option)
        else:
            option.due = self._clock.monotonic() + wait
        await self._cooldowns.failed(credential.identity, option.model, error)

    def error(self) -> ModelError:
        """Return one error that lists every failure, with the kind of the first model's."""
        faults = [fault for each in self._faults.values() for fault in each.items()]
        if not faults:
            return ModelError("invalid", "no model was named")
        lines = [f"{label}: {error}" for label, error in faults]
        message = lines[0] if len(lines) == 1 else "\n- ".join(["Every attempt failed:", *lines])
        first = faults[0][1]
        return ModelError(first.kind, message, retry_after=first.retry_after)

    def _cooldown_end(self, option: FailoverOption) -> int:
        return self._cooldowns.until(option.credential.identity, option.model.id)


def _wait_before_retry(error: ModelError, failures: int) -> float | None:
    if error.kind == "network":
        return 0.0 if failures == 1 else None  # Most often a kept connection that had gone stale.
    if error.kind in ("rate_limit", "overloaded") and failures <= len(WAITS_SECONDS):
        return WAITS_SECONDS[failures - 1] if error.retry_after is None else error.retry_after
    return None
