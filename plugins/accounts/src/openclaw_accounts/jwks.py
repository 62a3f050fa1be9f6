"""An outside issuer's public keys, fetched when needed and kept for a while."""

import asyncio
import json
import logging
import math
from contextlib import suppress
from typing import Any

import aiohttp
import jwt

from openclaw import ClawError, Host, RpcError, describe_error
from openclaw_commons.model_api.proxies import proxy_for

log = logging.getLogger(__name__)

FRESH_SECONDS = 600
STALE_SECONDS = 3600
# Anybody can send a token with an unknown key, which must not become a request each time.
REFETCH_SECONDS = 10
FETCH_SECONDS = 5
MAX_BYTES = 256 * 1024
MAX_CANDIDATES = 8
_FETCH_ERRORS = (aiohttp.ClientError, OSError, ValueError, RecursionError, ClawError)


class KeySet:
    """The cached keys of one JWKS address."""

    def __init__(self, host: Host, uri: str) -> None:
        self._host = host
        self._uri = uri
        self._keys: list[dict[str, Any]] = []
        self._fetched_at = self._tried_at = -math.inf
        self._fetching = asyncio.Lock()

    async def find(self, key_id: str | None, algorithm: str) -> list[jwt.PyJWK]:
        """Return the keys that may have signed such a token. A new id means a rotation."""
        now = self._host.clock.monotonic
        if now() - self._fetched_at < FRESH_SECONDS and (keys := self._matching(key_id, algorithm)):
            return keys
        async with self._fetching:
            if now() - self._tried_at >= REFETCH_SECONDS:
                self._tried_at = now()
                try:
                    self._keys, self._fetched_at = await self._fetch(), now()
                except _FETCH_ERRORS as error:
                    log.warning("cannot fetch the keys at %s: %s", self._uri, describe_error(error))
        keys = self._matching(key_id, algorithm) if now() - self._fetched_at < STALE_SECONDS else []
        if not keys and self._fetched_at < self._tried_at:
            message = "the gateway cannot fetch the keys of this token's issuer; see its log"
            raise RpcError(message, code="UNAVAILABLE", retry_after_ms=REFETCH_SECONDS * 1000)
        return keys

    def _matching(self, key_id: str | None, algorithm: str) -> list[jwt.PyJWK]:
        found = []
        for key in self._keys:
            is_for_this = key.get("alg", algorithm) == algorithm and key.get("use", "sig") == "sig"
            if is_for_this and key_id in (None, key.get("kid")):
                with suppress(jwt.PyJWTError, ValueError, TypeError):  # Of another kind, or faulty.
                    found.append(jwt.PyJWK(key, algorithm))
        return found[:MAX_CANDIDATES]

    async def _fetch(self) -> list[dict[str, Any]]:
        proxy, body = proxy_for(self._uri, self._host.env), bytearray()
        async with (
            asyncio.timeout(FETCH_SECONDS),
            aiohttp.ClientSession() as http,
            http.get(self._uri, proxy=proxy, allow_redirects=False) as response,
        ):
            if response.status != 200:
                raise ClawError(f"it answered with HTTP {response.status}")
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise ClawError(f"its answer is over {MAX_BYTES >> 10} KiB")
        match json.loads(body):
            case {"keys": list(keys)}:
                return [key for key in keys if isinstance(key, dict)]
        raise ClawError("its answer is not a JWKS")
