"""The gateway's own methods, which are registered like any other plugin's."""

from __future__ import annotations

from typing import Any

from openclaw import CONVERSATIONS, Method
from openclaw_gateway.scopes import ADMIN, PAIRING, READ, WRITE
from openclaw_router.api import SWITCHBOARD

_ALWAYS = (
    ("status", "system:status", READ),
    ("plugins.list", "system:plugins", READ),
    ("device.code.issue", "devices:issue_code", ADMIN),
    ("device.pair.list", "devices:list_", PAIRING),
    ("device.pair.approve", "devices:approve", PAIRING),
    ("device.pair.reject", "devices:reject", PAIRING),
    ("device.pair.remove", "devices:remove", PAIRING),
    ("device.token.rotate", "devices:rotate", PAIRING),
    ("device.token.revoke", "devices:revoke", PAIRING),
)
_CONVERSING = (
    ("agent", "runs:agent", WRITE),
    ("agent.wait", "runs:wait", WRITE),
    ("chat.send", "runs:chat_send", WRITE),
    ("chat.abort", "runs:chat_abort", WRITE),
    ("chat.history", "history:history", READ),
    ("sessions.preview", "history:preview", READ),
    ("sessions.list", "sessions:list_", READ),
    ("sessions.resolve", "sessions:resolve", READ),
    ("sessions.describe", "sessions:describe", READ),
    ("sessions.subscribe", "subscriptions:subscribe", READ),
    ("sessions.unsubscribe", "subscriptions:unsubscribe", READ),
    ("sessions.messages.subscribe", "subscriptions:subscribe_to_messages", READ),
    ("sessions.messages.unsubscribe", "subscriptions:unsubscribe_from_messages", READ),
    ("sessions.create", "sessions:create", WRITE),
    ("sessions.send", "sessions:send", WRITE),
    ("sessions.steer", "sessions:steer", WRITE),
    ("sessions.abort", "sessions:abort", WRITE),
    ("sessions.patch", "sessions:patch", ADMIN),
    ("sessions.reset", "sessions:reset", ADMIN),
    ("sessions.delete", "sessions:delete", ADMIN),
    ("sessions.compact", "sessions:compact", ADMIN),
)

METHODS: tuple[Method[Any], ...] = (
    Method("health", f"{__name__}.system:health", scope=None, role="any", for_accounts=True),
    Method("system-presence", f"{__name__}.system:presence", scope=READ, for_accounts=True),
    *(Method(name, f"{__name__}.{handler}", scope=scope) for name, handler, scope in _ALWAYS),
    Method("agents.list", f"{__name__}.system:agents", scope=READ, needs=CONVERSATIONS),
    *(
        Method(
            name,
            f"{__name__}.{handler}",
            scope=scope,
            needs=(CONVERSATIONS, SWITCHBOARD),
            for_accounts=True,
        )
        for name, handler, scope in _CONVERSING
    ),
)
