"""Who may see a node, who may use it, and as whom. Every request to a node is checked here."""

from __future__ import annotations

from fnmatch import fnmatchcase

from openclaw import Caller, RpcError
from openclaw_nodes.settings import CommandRules
from openclaw_nodes.wire import AGENT, NodeInfo

OWNER = "owner"
GATEWAY_OWNER = "gateway:owner"
"""The gateway's owner on an account's node, where `owner` is somebody else."""

DEFAULT_COMMANDS = (
    "system.run",
    "system.run.prepare",
    "system.which",
    "system.notify",
    "canvas.*",
    "camera.list",
    "location.get",
)


def account_of(caller: Caller) -> str:
    """Return the account that a caller acts for. A trusted group acts for the owner."""
    return caller.user_id if caller.has_account or caller.is_guest else OWNER


def is_own(caller: Caller, node: NodeInfo) -> bool:
    is_somebody = caller.has_account or not caller.is_guest
    return is_somebody and not caller.is_remote_session and account_of(caller) == node.user_id


def is_offered(caller: Caller, node: NodeInfo) -> bool:
    """Whether a conversation may go there without the caller's having chosen it."""
    is_colleague = node.org_id is not None and node.org_id == caller.org_id
    is_somebody = caller.has_account or caller.is_remote_session or not caller.is_guest
    return is_own(caller, node) or (node.scope == "enterprise" and is_colleague and is_somebody)


def may_see(caller: Caller, node: NodeInfo) -> bool:
    return not caller.is_guest or is_offered(caller, node)


def check_agent(caller: Caller, node: NodeInfo, max_hops: int) -> None:
    if AGENT not in node.caps:
        raise RpcError(f"the node {node.name} only runs device commands; it has no agent")
    if not is_own(caller, node) and node.scope != "enterprise":
        raise RpcError(f"the node {node.name} is for the account {node.user_id} alone")
    if caller.hops >= max_hops:
        raise RpcError(
            f"this task has been handed on {caller.hops} times, which is the limit (nodes.maxHops)"
        )


def check_command(caller: Caller, node: NodeInfo, command: str, rules: CommandRules) -> None:
    def is_in(patterns: tuple[str, ...]) -> bool:
        return any(fnmatchcase(command, pattern) for pattern in patterns)

    if not is_own(caller, node):
        reason = "device commands are for the node's own account alone"
    elif command.startswith(f"{AGENT}.") or command not in node.commands:
        reason = "the node does not offer it"
    elif is_in(rules.deny_commands):
        reason = "it is in gateway.nodes.denyCommands"
    elif not is_in(DEFAULT_COMMANDS + rules.allow_commands):
        reason = "it is not in gateway.nodes.allowCommands"
    else:
        return
    details = {"reason": reason, "command": command}
    raise RpcError(f"node command not allowed: {command}: {reason}", details=details)


def as_seen_on(node: NodeInfo, caller: Caller) -> Caller:
    """Return the caller as the node sees them: its own account as owner, all others as guests."""
    hops = caller.hops + 1
    if not is_own(caller, node):
        return Caller(
            user_id=caller.user_id if caller.has_account else GATEWAY_OWNER,
            org_id=caller.org_id if caller.org_id == node.org_id else None,
            source_channel=caller.source_channel,
            may_approve=False,
            may_manage=caller.may_manage,
            is_remote_session=True,
            hops=hops,
        )
    if caller.has_account:
        caller = caller.replace(user_id=OWNER, is_owner=True, has_account=False)
    return caller.replace(org_id=node.org_id, hops=hops)
