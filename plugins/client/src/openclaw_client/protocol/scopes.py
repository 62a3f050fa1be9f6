"""The scopes that limit what an operator's connection may do."""

from collections.abc import Collection, Iterable

ADMIN = "operator.admin"
READ = "operator.read"
WRITE = "operator.write"
APPROVALS = "operator.approvals"
PAIRING = "operator.pairing"


def allows(held: Collection[str], scope: str | None) -> bool:
    return scope is None or ADMIN in held or scope in held or (scope == READ and WRITE in held)


def missing_scopes(held: Collection[str], wanted: Iterable[str]) -> list[str]:
    return [scope for scope in wanted if not allows(held, scope)]
