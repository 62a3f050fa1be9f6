"""Paired devices, with the roles and scopes that upstream would honour now."""

import base64
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from openclaw import ClawError
from openclaw_gateway.api import DeviceDetails, FormerGrant, add_device
from openclaw_migrate.config.section import value_at
from openclaw_migrate.steps.context import ImportContext
from openclaw_migrate.upstream.files import Json, as_dict, as_list, read_if_exists

KIND = "device"
_UNKNOWN = {"platform": "", "clientId": "", "clientMode": ""}


async def run(context: ImportContext) -> None:
    with context.report.skip_on_error(KIND, "paired devices"):
        for device in context.directory.devices():
            id = str(device.get("deviceId"))
            name = f"{device.get('displayName') or device.get('clientId') or 'unnamed'} ({id[:8]})"
            await context.add_once(KIND, name, partial(_add, context, name, device), id)


async def _add(context: ImportContext, name: str, device: Json) -> str | None:
    details = DeviceDetails.model_validate(_UNKNOWN | {k: v for k, v in device.items() if v})
    grants = {each.role: each for each in _grants(context, device)}
    if "node" in grants and not _has_approved_commands(context, device):
        del grants["node"]
        why = "upstream had not approved its commands, and here pairing does; it will ask again"
        context.report.skip(KIND, f"{name} as a node", why)
    if "operator" in grants and value_at(context.config, "gateway", "roles"):
        del grants["operator"]
        why = "upstream limited its users by role, and here it would be the owner; use accounts"
        context.report.skip(KIND, f"{name} as an operator", why)
    if not grants:
        raise ClawError("it holds no role that is in force")
    if not await add_device(context.host, details, list(grants.values()), dry_run=context.dry_run):
        return None
    return "; ".join(", ".join(each.scopes) or each.role for each in grants.values())


def _grants(context: ImportContext, device: Json) -> Iterator[FormerGrant]:
    roles = [*as_list(device.get("roles")), device.get("role")]
    approved = as_list(device.get("approvedScopes", device.get("scopes")))
    if "operator.write" in approved:
        approved = [*approved, "operator.read"]
    for role in ("operator", "node"):
        issued = as_dict(as_dict(device.get("tokens")).get(role))
        if role not in roles or not issued or issued.get("revokedAtMs"):
            continue
        scopes = [
            str(scope)
            for scope in as_list(issued.get("scopes"))
            if scope in approved or "operator.admin" in approved
        ]
        token = str(issued.get("token") or "")
        context.host.secrets.add(token)
        issuer = as_dict(issued.get("issuer"))
        is_void = issuer and issuer.get("generation") not in list(_generations(context))
        yield FormerGrant(role, scopes, None if is_void else token)


def _generations(context: ImportContext) -> Iterator[str]:
    """Yield the digests of upstream's shared secrets. A token marked with another is void."""
    for kind in ("token", "password"):
        configured = value_at(context.directory.config, "gateway", "auth", kind)
        with suppress(ClawError):
            secret = context.resolver.secret(configured or f"${{OPENCLAW_GATEWAY_{kind.upper()}}}")
            digest = hashlib.sha256(f"{kind}\0{secret}".encode()).digest()
            yield base64.urlsafe_b64encode(digest).rstrip(b"=").decode()


def _has_approved_commands(context: ImportContext, device: Json) -> bool:
    if context.directory.is_sqlite:
        return bool(device.get("nodeSurface"))
    return device["deviceId"] in read_if_exists(context.directory.root / "nodes/paired.json")
