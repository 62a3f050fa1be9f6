"""Honcho's SDK, loaded at first use, with a time limit and errors that say what to do."""

from __future__ import annotations

import asyncio
import re
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from hashlib import sha256
from typing import TYPE_CHECKING

from openclaw import ClawError, Host
from openclaw_commons.database import Database
from openclaw_commons.text import one_line
from openclaw_memory_honcho.settings import HonchoSettings

if TYPE_CHECKING:
    from honcho import Honcho, Session  # type: ignore[import-untyped]

MAX_BATCH = 100
MAX_MESSAGE_CHARS = 25_000
NEVER_ACCEPTED = (400, 404, 409, 413, 422)
SHARED_WORKSPACE = "openclaw"
"""Where every install of release 0.1.0 kept its data, unless it named another."""

NOT_SET_UP = f"Honcho is not set up: give {HonchoSettings.at} an apiKey or a baseUrl"


class HonchoFailure(ClawError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """It follows the config, so a new key or address needs no restart."""

    def __init__(self, host: Host, store: Database) -> None:
        self._host, self._store = host, store
        self._own_workspace = ""
        self._sdks: dict[str, Honcho] = {}
        self._made_for: HonchoSettings | None = None
        self._making = asyncio.Lock()

    @property
    def settings(self) -> HonchoSettings:
        return self._host.config.get(HonchoSettings)

    @property
    def workspace(self) -> str:
        """It is known once `prepare` has been awaited."""
        return self.settings.workspace_id or self._own_workspace

    async def prepare(self, workspace: str | None = None) -> Honcho:
        async with self._making:
            if not (settings := self.settings).is_on:
                raise HonchoFailure(NOT_SET_UP)
            if settings != self._made_for:
                await self.aclose()
                [[self._own_workspace]] = await self._store.query("SELECT workspace FROM identity")
                self._made_for = settings
            if (name := workspace or self.workspace) not in self._sdks:
                self._sdks[name] = await asyncio.to_thread(_make, settings, name)
            return self._sdks[name]

    @asynccontextmanager
    async def use(
        self, seconds: float | None = None, workspace: str | None = None
    ) -> AsyncIterator[Honcho]:
        """The time limit is for all that is done within."""
        sdk, settings = await self.prepare(workspace), self.settings
        import honcho

        seconds, who = seconds or settings.timeout_ms / 1000, f"Honcho at {settings.url}"
        try:
            async with self._host.clock.timeout(seconds):
                yield sdk
        except TimeoutError:
            raise HonchoFailure(f"{who} did not answer in {seconds:g} s") from None
        except honcho.HonchoError as error:
            if error.status in (401, 403):
                fix = "check apiKey, and set workspaceId if the key is for one workspace"
                raise HonchoFailure(f"{who} refused the key; {fix}", error.status) from None
            # A 422 quotes what it was sent, which is private.
            cause = f"HTTP {error.status}" if error.status else one_line(str(error), 200)
            raise HonchoFailure(f"{who} failed: {cause}", error.status) from None
        except (ValueError, TypeError):
            raise HonchoFailure(f"{who} gave an answer that is not Honcho's") from None

    def outgoing(self, text: str) -> str:
        """Return the text without our secrets, or what Honcho's database cannot hold."""
        return self._host.secrets.redact(text).replace("\0", "").encode(errors="replace").decode()

    async def aclose(self) -> None:
        while self._sdks:
            sdk = self._sdks.popitem()[1]  # It has no public way to close.
            await sdk._async_http._client.aclose()
            sdk._http.close()


def _make(settings: HonchoSettings, workspace: str) -> Honcho:
    import httpx
    from honcho import Honcho
    from honcho.http import AsyncHonchoHTTPClient  # type: ignore[import-untyped]

    key = settings.api_key.get_secret_value() if settings.api_key else None
    sdk = Honcho(api_key=key, base_url=settings.url, workspace_id=workspace)
    # Left to the SDK, this would load certificates on the event loop, and would send any
    # HONCHO_API_KEY in the environment to a server that was configured without a key.
    http = httpx.AsyncClient(
        base_url=settings.url, timeout=3600, verify=ssl.create_default_context()
    )
    sdk._async_http = AsyncHonchoHTTPClient(
        base_url=settings.url, api_key=key, timeout=3600, max_retries=0, http_client=http
    )
    return sdk


async def open_chat(sdk: Honcho, name: str, peers: Mapping[str, bool]) -> Session:
    """Get or make a conversation. `peers` says of each whether Honcho is to reason about it."""
    from honcho.api_types import SessionPeerConfig  # type: ignore[import-untyped]

    unseen = SessionPeerConfig(observe_me=False)
    members = [peer if is_observed else (peer, unseen) for peer, is_observed in peers.items()]
    return await sdk.aio.session(name, peers=members)


def safe_id(text: str) -> str:
    """Return an id that Honcho takes. Different texts give different ids."""
    if re.fullmatch("[a-zA-Z0-9_-]{1,100}", text):
        return text
    digest = sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
    return f"{re.sub('[^a-zA-Z0-9]+', '-', text)[:60]}-{digest}"
