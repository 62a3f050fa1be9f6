"""Read a stream of Chat Completions chunks."""

import json
from typing import Any

from openclaw import AssistantMessage, ModelError, ModelInfo, Text, Thinking, Usage
from openclaw_commons.model_api.codec import decode, mend_all
from openclaw_commons.model_api.faults import refusal, stream_error
from openclaw_commons.model_api.reply import CallDraft, Prose, ReplyReader, broke_off
from openclaw_provider_openai.presets import API

_FAILED = ("error", "network_error", "insufficient_system_resource")
_TEXT_FIELDS = {"reasoning.text": "text", "reasoning.summary": "summary"}


class ChatReader(ReplyReader):
    """Builds a reply from Chat Completions chunks."""

    api = API

    def __init__(self, model: ModelInfo) -> None:
        super().__init__(model)
        self._text = Prose()
        self._thinking = Prose()
        self._refusal: list[str] = []
        self._thinking_field: str | None = None
        self._details: list[tuple[dict[str, Any], list[str]]] = []
        self._open_calls: dict[int | None, CallDraft] = {}
        self._usage: dict[str, Any] | None = None
        self._finish_reason: str | None = None

    def read(self, data: bytes) -> None:
        if data == b"[DONE]":
            self.ended = True
            return
        event = decode(data)
        if event.get("error"):
            raise stream_error(event)
        self._usage = event.get("usage") or self._usage
        if not event.get("choices"):
            return
        choice = event["choices"][0]
        if choice.get("error"):
            raise stream_error(choice)
        self._read_delta(choice.get("delta") or choice.get("message") or {})
        self._finish_reason = choice.get("finish_reason") or self._finish_reason

    def finish(self) -> AssistantMessage:
        reason, text = self._finish_reason, str(self._text)
        if not (reason or self.ended):
            raise broke_off()
        if reason in _FAILED:
            raise ModelError("overloaded", f"the server gave up in mid-reply ({reason})")
        if self._refusal:
            raise refusal("".join(self._refusal))
        if reason and "content_filter" in reason:
            raise refusal(f"the server's filter stopped the reply ({reason})")
        self.truncated = reason in ("length", "model_length")
        thinking = Thinking(thinking=str(self._thinking), replay=self._replay())
        usage = _usage(self._usage) if self._usage else None
        return self.message([thinking, Text(text=text), *self.calls], usage)

    def _read_delta(self, delta: dict[str, Any]) -> None:
        for field in ("reasoning_content", "reasoning"):
            if piece := delta.get(field):
                self._thinking_field = field
                self.add_thinking(self._thinking, piece)
                break  # Some servers send the same text in both.
        for detail in delta.get("reasoning_details") or ():
            self._read_detail(detail)
        if piece := delta.get("refusal"):
            self._refusal.append(piece)
        content = delta.get("content")
        if isinstance(content, list):  # Mistral's reasoning models.
            for part in content:
                for thought in part.get("thinking", ()):
                    self._thinking_field = "content"
                    self.add_thinking(self._thinking, thought.get("text"))
                self.add_text(self._text, part.get("text"))
        else:
            self.add_text(self._text, content)
        for fragment in delta.get("tool_calls") or ():
            self._read_call(fragment)

    def _read_call(self, fragment: dict[str, Any]) -> None:
        index, function = fragment.get("index"), fragment.get("function") or {}
        id_, name = fragment.get("id") or "", function.get("name") or ""
        arguments = function.get("arguments")
        arguments = arguments if isinstance(arguments, str | None) else json.dumps(arguments)
        call = self._open_calls[index] = self._call_for(index, id_, name, arguments or "")
        call.id, call.name = call.id or id_, call.name or name
        if arguments:
            call.arguments.append(arguments)
        if extra := fragment.get("extra_content"):  # Gemini's thought signature.
            call.replay = {"extra_content": extra}

    def _call_for(self, index: int | None, id_: str, name: str, arguments: str) -> CallDraft:
        """Find a fragment's call. Servers may repeat index 0, send no id, or a new id each time."""
        call = self._open_calls.get(index)
        if call is None:
            return self.add_call(CallDraft())
        if id_ and call.id and id_ != call.id:
            if name or not arguments:
                return self.add_call(CallDraft())
            return next((each for each in self.calls if each.id == id_), call)
        if name and call.name and (name != call.name or _starts_new_call(call, arguments)):
            return self.add_call(CallDraft())
        return call

    def _read_detail(self, detail: dict[str, Any]) -> None:
        """Join the fragments of a reasoning block, since OpenRouter wants it back whole."""
        field = _TEXT_FIELDS.get(detail.get("type", ""))
        last = self._details[-1][0] if self._details else {}
        if not field or any(last.get(key) != detail.get(key) for key in ("type", "index")):
            self._details.append((dict(detail), []))
        whole, pieces = self._details[-1]
        whole.update({key: value for key, value in detail.items() if value})
        if field:
            pieces.append(detail.get(field) or "")

    def _replay(self) -> dict[str, Any] | None:
        if self._details:
            details = [
                whole | {_TEXT_FIELDS[whole["type"]]: "".join(pieces)} if pieces else whole
                for whole, pieces in self._details
            ]
            return {"reasoning_details": mend_all(details)}
        return {"field": self._thinking_field} if self._thinking_field else None


def _starts_new_call(call: CallDraft, arguments: str) -> bool:
    if not (arguments.startswith("{") and call.arguments and call.arguments[-1].endswith("}")):
        return False
    return call.finish(cut_short=False).error is None


def _usage(usage: dict[str, Any]) -> Usage:
    prompt, details = usage.get("prompt_tokens") or 0, usage.get("prompt_tokens_details") or {}
    read = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0
    written = details.get("cache_write_tokens") or 0
    # Gemini bills thinking as output, but counts it only in the total.
    output = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - prompt)
    uncached = max(0, prompt - read - written)
    return Usage(input=uncached, output=output, cache_read=read, cache_write=written)
