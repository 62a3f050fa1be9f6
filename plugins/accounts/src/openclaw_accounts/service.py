"""The service through which the gateway asks who holds an account, and the doctor's check."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from openclaw import Finding, Host, MethodCall, NoParams, lazy_imports, resolve_lazy
from openclaw_accounts.settings import AccountSettings
from openclaw_gateway.api import ACCOUNTS, ACCOUNTS_CHANGED, SignIn

with lazy_imports():
    from openclaw_accounts.store import Book, has_book, open_book
    from openclaw_accounts.verifier import TokenVerifier


class AccountService:
    """Implements `ACCOUNTS`. It loads and opens nothing until an account first connects."""

    def __init__(self, host: Host, cleanups: AsyncExitStack) -> None:
        self._host = host
        self._cleanups = cleanups
        self._opening = asyncio.Lock()
        self._book: Book | None = None
        self._verifier: TokenVerifier | None = None

    @property
    def owner_org(self) -> str | None:
        return self._host.config.get(AccountSettings).owner_org

    async def verify(self, token: str) -> SignIn:
        return await (await self._current()).verify(token)

    async def refresh(self) -> None:
        await self._current()

    def stands(self, sign_in: SignIn) -> bool:
        return bool(self._verifier and self._verifier.stands(sign_in))

    async def _current(self) -> TokenVerifier:
        async with self._opening:
            if not self._book or not self._verifier:
                await asyncio.to_thread(resolve_lazy, open_book)
                await asyncio.to_thread(resolve_lazy, TokenVerifier)
                self._book = await self._cleanups.enter_async_context(open_book(self._host.paths))
                self._verifier = TokenVerifier(self._host, await self._book.standing())
        verifier = self._verifier
        fresh = await self._book.standing(verifier.snapshot)
        if fresh.version != verifier.snapshot.version:
            verifier.snapshot = fresh
            self._host.events.publish(ACCOUNTS_CHANGED, None)
        return verifier


@asynccontextmanager
async def open_accounts(host: Host) -> AsyncIterator[AccountService]:
    async with AsyncExitStack() as cleanups:
        yield AccountService(host, cleanups)


async def reload(call: MethodCall, _: NoParams) -> dict[str, bool]:
    await call.host.services[ACCOUNTS].refresh()
    return {"ok": True}


async def check_accounts(host: Host) -> list[Finding]:
    issuers = host.config.get(AccountSettings).issuers
    is_in_use = bool(issuers) or await has_book(host.paths)
    if is_in_use and host.config.value("gateway.auth.mode") == "none":
        message = "gateway.auth.mode is none, so whoever leaves out their token counts as the owner"
        return [Finding("warning", message, "claw config set gateway.auth.mode token")]
    return []
