"""Paired devices, with the roles and scopes that upstream would honour now."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from openclaw import ClawError
from openclaw_gateway.api import DeviceDetails, FormerGrant, add_device
from openclaw_migrate.config.draft import at
from openclaw_migrate.steps.move import Move
from openclaw_migrate.upstream.files import Json, mapping, read_if_there, sequence

KIND = "device"
_UNKNOWN = {"platform": "", "clientId": "", "clientMode": ""}


async def carry(move: Move) -> None:
    with move.report.attempt(KIND, "paired devices"):
        for device in move.directory.devices():
            id = str(device.get("deviceId"))
            name = f"{device.get('displayName') or device.get('clientId') or 'unnamed'} ({id[:8]})"
            await move.carry(KIND, name, partial(_add, move, name, device), id)


async def _add(move: Move, name: str, device: Json) -> str | None:
    details = DeviceDetails.model_validate(_UNKNOWN | {k: v for k, v in device.items() if v})
    grants = list(_grants(move, device))
    if any(each.role == "node" for each in grants) and not _has_approved_commands(move, device):
        grants = [each for each in grants if each.role != "node"]
        why = "upstream had not approved its commands, and here pairing does; it will ask again"
        move.report.note("leave", KIND, f"{name} as a node", why)
    if any(each.role == "operator" for each in grants) and at(move.config, ("gateway", "roles")):
        grants = [each for each in grants if each.role != "operator"]
        why = "upstream limited its users by role, and here it would be the owner; use accounts"
        move.report.note("leave", KIND, f"{name} as an operator", why)
    if not grants:
        raise ClawError("it holds no role that is in force")
    if not await add_device(move.host, details, grants, dry_run=move.dry_run):
        return None
    return "; ".join(", ".join(each.scopes) or each.role for each in grants)


def _grants(move: Move, device: Json) -> Iterator[FormerGrant]:
    roles = [*sequence(device.get("roles")), device.get("role")]
    approved = sequence(device.get("approvedScopes", device.get("scopes")))
    if "operator.write" in approved:
        approved = [*approved, "operator.read"]
    for role in ("operator", "node"):
        issued = mapping(mapping(device.get("tokens")).get(role))
        if role not in roles or not issued or issued.get("revokedAtMs"):
            continue
        scopes = [
            str(scope)
            for scope in sequence(issued.get("scopes"))
            if scope in approved or "operator.admin" in approved
        ]
        token = str(issued.get("token") or "")
        move.host.secrets.add(token)
        issuer = mapping(issued.get("issuer"))
        is_void = issuer and issuer.get("generation") not in list(_generations(move))
        yield FormerGrant(role, scopes, None if is_void else token)


def _generations(move: Move) -> Iterator[str]:
    """Upstream voids some tokens when its shared secret changes, and marks them with its digest."""
    for kind in ("token", "password"):
        configured = at(move.directory.config, ("gateway", "auth", kind))
        with suppress(ClawError):
            secret = move.values.secret(configured or f"${{OPENCLAW_GATEWAY_{kind.upper()}}}")
            digest = hashlib.sha256(f"{kind}\0{secret}".encode()).digest()
            yield base64.urlsafe_b64encode(digest).rstrip(b"=").decode()


def _has_approved_commands(move: Move, device: Json) -> bool:
    if move.directory.is_sqlite:
        return bool(device.get("nodeSurface"))
    return device["deviceId"] in read_if_there(move.directory.root / "nodes/paired.json")
