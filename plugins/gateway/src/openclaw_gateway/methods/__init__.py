"""The gateway's own methods, which are registered like any other plugin's."""

from functools import partial
from typing import Any

from openclaw import CONVERSATIONS, Method, lazy_imports
from openclaw_client.api import ADMIN, PAIRING, READ, WRITE
from openclaw_router.api import SWITCHBOARD

with lazy_imports():
    from openclaw_gateway.methods.devices import (
        approve,
        issue_code,
        list_devices,
        reject,
        remove,
        revoke,
        rotate,
    )
    from openclaw_gateway.methods.history import chat_history, preview
    from openclaw_gateway.methods.runs import agent, agent_wait, chat_abort, chat_send
    from openclaw_gateway.methods.sessions import (
        abort,
        compact,
        create,
        delete,
        describe,
        list_sessions,
        patch,
        reset,
        resolve,
        send,
        steer,
    )
    from openclaw_gateway.methods.subscriptions import follow, subscribe, unfollow, unsubscribe
    from openclaw_gateway.methods.system import agents, health, plugins, presence, status

_conversation_method = partial(Method, needs=(CONVERSATIONS, SWITCHBOARD), for_accounts=True)

METHODS: tuple[Method[Any], ...] = (
    Method("health", health, scope=None, role="any", for_accounts=True),
    Method("system-presence", presence, scope=READ, for_accounts=True),
    Method("status", status, scope=READ),
    Method("plugins.list", plugins, scope=READ),
    Method("device.code.issue", issue_code, scope=ADMIN),
    Method("device.pair.list", list_devices, scope=PAIRING),
    Method("device.pair.approve", approve, scope=PAIRING),
    Method("device.pair.reject", reject, scope=PAIRING),
    Method("device.pair.remove", remove, scope=PAIRING),
    Method("device.token.rotate", rotate, scope=PAIRING),
    Method("device.token.revoke", revoke, scope=PAIRING),
    Method("agents.list", agents, scope=READ, needs=CONVERSATIONS),
    _conversation_method("agent", agent, scope=WRITE),
    _conversation_method("agent.wait", agent_wait, scope=WRITE),
    _conversation_method("chat.send", chat_send, scope=WRITE),
    _conversation_method("chat.abort", chat_abort, scope=WRITE),
    _conversation_method("chat.history", chat_history, scope=READ),
    _conversation_method("sessions.preview", preview, scope=READ),
    _conversation_method("sessions.list", list_sessions, scope=READ),
    _conversation_method("sessions.resolve", resolve, scope=READ),
    _conversation_method("sessions.describe", describe, scope=READ),
    _conversation_method("sessions.subscribe", subscribe, scope=READ),
    _conversation_method("sessions.unsubscribe", unsubscribe, scope=READ),
    _conversation_method("sessions.messages.subscribe", follow, scope=READ),
    _conversation_method("sessions.messages.unsubscribe", unfollow, scope=READ),
    _conversation_method("sessions.create", create, scope=WRITE),
    _conversation_method("sessions.send", send, scope=WRITE),
    _conversation_method("sessions.steer", steer, scope=WRITE),
    _conversation_method("sessions.abort", abort, scope=WRITE),
    _conversation_method("sessions.patch", patch, scope=ADMIN),
    _conversation_method("sessions.reset", reset, scope=ADMIN),
    _conversation_method("sessions.delete", delete, scope=ADMIN),
    _conversation_method("sessions.compact", compact, scope=ADMIN),
)
