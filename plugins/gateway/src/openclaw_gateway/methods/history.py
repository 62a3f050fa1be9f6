"""Methods that read transcripts."""

import json
from typing import Any

from openclaw import HistoryItem, MethodCall
from openclaw_client.api import ChatHistory, runs
from openclaw_client.api import sessions as wire
from openclaw_gateway.service import GATEWAY
from openclaw_router.api import conversations_for

MAX_HISTORY_BYTES = 6 * 1024 * 1024
# JSON spends up to 12 bytes on a character, so a text of this length always fits.
_FITTING_CHARACTERS = MAX_HISTORY_BYTES // 16


async def chat_history(call: MethodCall, params: runs.ChatHistoryParams) -> ChatHistory:
    conversations = conversations_for(call.host, call.caller)
    key = conversations.full_key(params.session_key, params.agent_id)
    session = await conversations.session(call.caller, key)
    enough = params.limit + 1  # The extra one tells whether there are more.
    items = await conversations.history(call.caller, key, enough, params.before) if session else ()
    messages: list[dict[str, Any]] = []
    room = MAX_HISTORY_BYTES
    for item in reversed(items[-params.limit :]):
        message = client_message(item, params.max_chars)
        if (size := len(json.dumps(message))) > MAX_HISTORY_BYTES:
            text = _cut(item.message.text, _FITTING_CHARACTERS)
            message["content"] = [{"type": "text", "text": text}]
            message["__openclaw"]["truncated"] = True
            size = len(json.dumps(message))
        if (room := room - size) < 0:
            break
        messages.append(message)
    return ChatHistory(
        session_key=key,
        session_id=session.session_id if session else None,
        messages=tuple(reversed(messages)),
        has_more=len(items) > len(messages),
        in_flight=call.host.services[GATEWAY].runs.in_flight(call.caller, key),
        thinking_level=session.options.thinking_level if session else None,
    )


async def preview(call: MethodCall, params: wire.SessionPreviewParams) -> wire.SessionPreviews:
    conversations = conversations_for(call.host, call.caller)
    previews = []
    for key in params.keys:
        if await conversations.session(call.caller, key) is None:
            previews.append(wire.Preview(key=key, status="missing", items=()))
            continue
        items = tuple(
            wire.PreviewItem(
                role="tool" if item.message.role == "toolResult" else item.message.role,
                text=_cut(item.message.text, params.max_chars),
            )
            for item in await conversations.history(call.caller, key, params.limit)
            if item.message.text
        )
        previews.append(wire.Preview(key=key, status="ok" if items else "empty", items=items))
    return wire.SessionPreviews(ts=call.host.clock.now_ms(), previews=tuple(previews))


def client_message(item: HistoryItem, max_chars: int | None) -> dict[str, Any]:
    message = item.message.to_json()
    for block in message["content"]:
        block.pop("replay", None)  # Only the provider needs it.
        if block["type"] == "image":
            block |= {"omitted": True, "bytes": len(block.pop("data").rstrip("=")) * 3 // 4}
        elif max_chars and block["type"] in ("text", "thinking"):
            block[block["type"]] = _cut(block[block["type"]], max_chars)
    run = {"runId": item.run_id} if item.run_id else {}
    return message | {"__openclaw": {"id": item.id, "seq": item.seq, **run}}


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
