"""The gateway methods that list and revoke "allow always" answers."""

from typing import Literal

from openclaw import ClawError, MethodCall, NoParams, Value
from openclaw_agent.runtime import runtime_of
from openclaw_agent.sessions.store import Grant


class GrantId(Value):
    id: str


class GrantRevoked(Value):
    ok: Literal[True] = True


async def list_grants(call: MethodCall, params: NoParams) -> list[Grant]:
    return await runtime_of(call.host).store.grants()


async def revoke_grant(call: MethodCall, params: GrantId) -> GrantRevoked:
    if not await runtime_of(call.host).store.remove_grant(params.id):
        raise ClawError(f"there is no standing approval {params.id!r}")
    return GrantRevoked()
