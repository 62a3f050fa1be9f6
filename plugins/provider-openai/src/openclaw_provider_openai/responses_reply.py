"""Read a stream of Responses events."""

from dataclasses import dataclass, field
from typing import Any

from openclaw import AssistantMessage, ModelInfo, Text, Thinking, Usage
from openclaw_commons.model_api.codec import decode, encode
from openclaw_commons.model_api.faults import refusal, stream_error
from openclaw_commons.model_api.reply import CallDraft, Prose, ReplyReader, broke_off
from openclaw_provider_openai.presets import RESPONSES_API

Json = dict[str, Any]


@dataclass
class _Item:
    type: str
    prose: Prose = field(default_factory=Prose)
    call: CallDraft | None = None
    replay: Json | None = None


class ResponsesReader(ReplyReader):
    """Builds a reply from Responses events."""

    api = RESPONSES_API

    def __init__(self, model: ModelInfo) -> None:
        super().__init__(model)
        self._items: list[_Item] = []
        self._by_key: dict[object, _Item] = {}
        self._refusal = ""
        self._response: Json = {}

    def read(self, data: bytes) -> None:
        event = {} if data == b"[DONE]" else decode(data)
        match event.get("type", "").removeprefix("response."):
            case "output_text.delta":
                self.add_text(self._item(event, "message").prose, event["delta"])
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self.add_thinking(self._item(event, "reasoning").prose, event["delta"])
            case "reasoning_summary_part.added" if event.get("summary_index"):
                self.add_thinking(self._item(event, "reasoning").prose, "\n\n")
            case "function_call_arguments.delta":
                if call := self._item(event, "function_call").call:
                    call.arguments.append(event["delta"])
            case "output_item.added":
                item = self._item(event, event["item"]["type"])
                if item.call:
                    item.call.id, item.call.name = event["item"]["call_id"], event["item"]["name"]
            case "output_item.done":
                self._complete(self._item(event, event["item"]["type"]), event["item"])
            case "completed" | "incomplete" | "failed":
                self._end(event["response"])
            case "error":
                raise stream_error({"error": event.get("error") or event})
            case _ if event.get("object") == "response":  # The server did not stream.
                self._end(event)
            case _ if event.get("error"):
                raise stream_error(event)

    def finish(self) -> AssistantMessage:
        if not self.ended:
            raise broke_off()
        reason = (self._response.get("incomplete_details") or {}).get("reason")
        if self._refusal:
            raise refusal(self._refusal)
        if reason == "content_filter":
            raise refusal(f"the server's filter stopped the reply ({reason})")
        self.truncated = self._response.get("status") == "incomplete"
        usage = self._response.get("usage")
        return self.message(map(_block, self._items), _usage(usage) if usage else None)

    def _item(self, event: Json, kind: str) -> _Item:
        """Find an event's item. llama-server sends no index, and some proxies ever new ids."""
        given = event.get("item", {})
        id_ = event.get("item_id") or given.get("id") or given.get("call_id")
        key = kind, event.get("output_index", id_)
        if key not in self._by_key:
            if kind == "message" and any(each.type == kind for each in self._items):
                self.add_text(Prose(), "\n")  # As between the texts of the whole message.
            call = self.add_call(CallDraft()) if kind == "function_call" else None
            self._items.append(self._by_key.setdefault(key, _Item(kind, call=call)))
        return self._by_key[key]

    def _complete(self, item: _Item, whole: Json) -> None:
        parts = whole.get("content") or ()
        if item.call:
            item.call.id, item.call.name = whole["call_id"], whole["name"]
            item.call.arguments = [whole.get("arguments") or "".join(item.call.arguments)]
        elif item.type == "message":
            self._refusal += "".join(part.get("refusal", "") for part in parts)
            if not str(item.prose):
                self.add_text(item.prose, "".join(part.get("text", "") for part in parts))
        elif item.type == "reasoning":
            summary = whole.get("summary") or []
            if not str(item.prose):
                self.add_thinking(item.prose, "\n\n".join(p["text"] for p in summary or parts))
            # With nothing but its id, the server would look for it among stored responses.
            if kept := {k: whole[k] for k in ("encrypted_content", "content") if whole.get(k)}:
                replay = {"id": whole.get("id"), "summary": summary, **kept}
                item.replay = decode(encode(replay))  # As a transcript will give it back.

    def _end(self, response: Json) -> None:
        if error := response.get("error"):
            if explanation := (error.get("misalignment") or {}).get("detailed_explanation"):
                raise refusal(explanation)
            raise stream_error(response)
        if response.get("status") in ("failed", "cancelled"):
            raise stream_error({"error": "the server gave up in mid-reply"})
        if not self._items:
            for index, whole in enumerate(response.get("output") or ()):
                self._complete(self._item({"output_index": index}, whole["type"]), whole)
        self._response, self.ended = response, True


def _block(item: _Item) -> Text | Thinking | CallDraft:
    if item.type == "reasoning":
        return Thinking(thinking=str(item.prose), replay=item.replay)
    return item.call or Text(text=str(item.prose))


def _usage(usage: Json) -> Usage:
    details = usage.get("input_tokens_details") or {}
    read, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
    uncached = max(0, (usage.get("input_tokens") or 0) - read - written)
    output = usage.get("output_tokens") or 0
    return Usage(input=uncached, output=output, cache_read=read, cache_write=written)
