"""Honcho's SDK, loaded at first use, with a time limit and errors that say what to do."""

from __future__ import annotations

import asyncio
import re
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from hashlib import sha256

from openclaw import ClawError, Host, lazy_imports
from openclaw_commons.text import one_line, well_formed
from openclaw_memory_honcho.settings import HonchoSettings
from openclaw_memory_honcho.store import HonchoStore

with lazy_imports():  # `prepare` imports the SDK off the event loop.
    import honcho  # type: ignore[import-untyped]
    import httpx
    from honcho import Honcho, Session
    from honcho.api_types import SessionPeerConfig  # type: ignore[import-untyped]
    from honcho.http import AsyncHonchoHTTPClient  # type: ignore[import-untyped]

MAX_BATCH = 100
MAX_MESSAGE_CHARS = 25_000
PERMANENT_STATUSES = (400, 404, 409, 413, 422)
SHARED_WORKSPACE = "openclaw"
"""Where every install of release 0.1.0 kept its data, unless it named another."""

NOT_SET_UP = f"Honcho is not set up: give {HonchoSettings.at} an apiKey or a baseUrl"


class HonchoRequestError(ClawError):
    """A request failed. `status` is the HTTP status, or 0 if there was no answer."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class HonchoClient:
    """Talks to Honcho. It follows the config, so a new key or address needs no restart."""

    def __init__(self, host: Host, store: HonchoStore) -> None:
        self._host, self._store = host, store
        self._own_workspace = ""
        self._sdks: dict[str, Honcho] = {}
        self._sdk_settings: HonchoSettings | None = None
        self._lock = asyncio.Lock()

    @property
    def settings(self) -> HonchoSettings:
        return self._host.config.get(HonchoSettings)

    @property
    def workspace(self) -> str:
        """The workspace's name, which is known once `prepare` has been awaited."""
        return self.settings.workspace_id or self._own_workspace

    async def prepare(self, workspace: str | None = None) -> Honcho:
        async with self._lock:
            if not (settings := self.settings).is_on:
                raise HonchoRequestError(NOT_SET_UP)
            if settings != self._sdk_settings:
                await self.aclose()
                self._own_workspace = await self._store.own_workspace()
                self._sdk_settings = settings
            if (name := workspace or self.workspace) not in self._sdks:
                self._sdks[name] = await asyncio.to_thread(_create_sdk, settings, name)
            return self._sdks[name]

    @asynccontextmanager
    async def use(
        self, seconds: float | None = None, workspace: str | None = None
    ) -> AsyncIterator[Honcho]:
        """Lend the SDK, with one time limit for the whole block, and translate its errors."""
        sdk, settings = await self.prepare(workspace), self.settings
        seconds, who = seconds or settings.timeout_ms / 1000, f"Honcho at {settings.url}"
        try:
            async with self._host.clock.timeout(seconds):
                yield sdk
        except TimeoutError:
            raise HonchoRequestError(f"{who} did not answer in {seconds:g} s") from None
        except honcho.HonchoError as error:
            if error.status in (401, 403):
                fix = "check apiKey, and set workspaceId if the key is for one workspace"
                raise HonchoRequestError(f"{who} refused the key; {fix}", error.status) from None
            # A 422 quotes what it was sent, which is private.
            cause = f"HTTP {error.status}" if error.status else one_line(str(error), 200)
            raise HonchoRequestError(f"{who} failed: {cause}", error.status) from None
        except (ValueError, TypeError):
            raise HonchoRequestError(f"{who} gave an answer that is not Honcho's") from None

    def sanitise(self, text: str) -> str:
        """Return the text without our secrets, or what Honcho's database cannot hold."""
        return well_formed(self._host.secrets.redact(text).replace("\0", ""))

    async def delete_discarded(self, limit: int) -> bool:
        """Delete sessions that the store has discarded, and return whether there were any."""
        sessions = await self._store.discarded_sessions(limit)
        for session, is_shared in sessions.items():
            await self._delete(session)
            if is_shared and not self.settings.workspace_id:
                await self._delete(session, SHARED_WORKSPACE)
            await self._store.mark_deleted(session)
        return bool(sessions)

    async def _delete(self, session: str, workspace: str | None = None) -> None:
        try:
            async with self.use(workspace=workspace) as sdk:
                await Session(session, sdk).aio.delete()
        except HonchoRequestError as failure:
            if failure.status != 404:
                raise

    async def aclose(self) -> None:
        while self._sdks:
            sdk = self._sdks.popitem()[1]  # It has no public way to close.
            await sdk._async_http._client.aclose()
            sdk._http.close()


def _create_sdk(settings: HonchoSettings, workspace: str) -> Honcho:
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
    unseen = SessionPeerConfig(observe_me=False)
    members = [peer if is_observed else (peer, unseen) for peer, is_observed in peers.items()]
    return await sdk.aio.session(name, peers=members)


def safe_id(text: str) -> str:
    """Return an id that Honcho takes. Different texts give different ids."""
    if re.fullmatch("[a-zA-Z0-9_-]{1,100}", text):
        return text
    digest = sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
    return f"{re.sub('[^a-zA-Z0-9]+', '-', text)[:60]}-{digest}"
