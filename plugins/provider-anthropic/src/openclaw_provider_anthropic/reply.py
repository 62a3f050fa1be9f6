"""Read a stream of Messages events."""

import json
from dataclasses import dataclass, field
from typing import Any

from openclaw import AssistantMessage, ModelInfo, Text, Thinking, Usage
from openclaw_commons.model_api.codec import decode, mend, mend_all
from openclaw_commons.model_api.faults import refusal, stream_error
from openclaw_commons.model_api.reply import CallDraft, Prose, ReplyReader, broke_off
from openclaw_provider_anthropic.presets import API


@dataclass
class _ThinkingDraft:
    prose: Prose = field(default_factory=Prose)
    signature: list[str] = field(default_factory=list)


class MessagesReader(ReplyReader):
    """Builds a reply from Messages events."""

    api = API

    def __init__(self, model: ModelInfo) -> None:
        super().__init__(model)
        self._blocks: dict[int, Prose | _ThinkingDraft | Thinking | CallDraft] = {}
        self._inputs: list[tuple[CallDraft, Any]] = []
        self._usage: dict[str, Any] = {}
        self._stop_reason: str | None = None
        self._stop_details: dict[str, Any] = {}

    def read(self, data: bytes) -> None:
        event = decode(data)
        match event.get("type"):
            case "content_block_delta":
                self._extend(self._blocks.get(event["index"]), event["delta"])
            case "content_block_start":
                self._start(event["index"], event["content_block"])
            case "message_start":
                self._read_usage(event["message"])
            case "message_delta":
                self._read_usage(event)
                self._read_stop(event["delta"])
            case "message_stop":
                self.ended = True
            case "message":  # The server did not stream.
                for index, block in enumerate(event["content"]):
                    self._start(index, block)
                self._read_usage(event)
                self._read_stop(event)
                self.ended = True
            case _ if event.get("error"):
                raise stream_error(event)

    def finish(self) -> AssistantMessage:
        if not (self._stop_reason or self.ended):
            raise broke_off()
        if self._stop_reason == "refusal":
            details = self._stop_details
            raise refusal(details.get("explanation") or details.get("category"))
        self.truncated = self._stop_reason in ("max_tokens", "model_context_window_exceeded")
        for call, given in self._inputs:
            call.arguments = call.arguments or [json.dumps(given)]
        usage = Usage(
            input=self._usage.get("input_tokens", 0),
            output=self._usage.get("output_tokens", 0),
            cache_read=self._usage.get("cache_read_input_tokens", 0),
            cache_write=self._usage.get("cache_creation_input_tokens", 0),
        )
        return self.message(map(_finished, self._blocks.values()), usage if self._usage else None)

    def _start(self, index: int, block: dict[str, Any]) -> None:
        match block["type"]:
            case "text":
                self._blocks[index] = Prose()
            case "thinking":
                self._blocks[index] = _ThinkingDraft()
            case "redacted_thinking":
                replay = {"redacted": mend_all(block["data"])}
                self._blocks[index] = Thinking(thinking="", replay=replay)
            case "tool_use":
                call = self.add_call(CallDraft(block.get("id") or "", block["name"]))
                self._blocks[index] = call
                if block.get("input"):  # Whole, from a server that sends no fragments.
                    self._inputs.append((call, block["input"]))
        self._extend(self._blocks.get(index), block)

    def _extend(self, block: object, delta: dict[str, Any]) -> None:
        if isinstance(block, Prose):
            self.add_text(block, delta.get("text"))
        elif isinstance(block, _ThinkingDraft):
            self.add_thinking(block.prose, delta.get("thinking"))
            if signature := delta.get("signature"):
                block.signature.append(signature)
        elif isinstance(block, CallDraft) and (piece := delta.get("partial_json")):
            block.arguments.append(piece)

    def _read_stop(self, holder: dict[str, Any]) -> None:
        self._stop_reason = holder.get("stop_reason") or self._stop_reason
        self._stop_details = holder.get("stop_details") or self._stop_details

    def _read_usage(self, holder: dict[str, Any]) -> None:
        """Keep the latest running totals. A later event may leave one out, or give it as zero."""
        self._usage |= {name: count for name, count in (holder.get("usage") or {}).items() if count}


def _finished(block: Prose | _ThinkingDraft | Thinking | CallDraft) -> Text | Thinking | CallDraft:
    if isinstance(block, Prose):
        return Text(text=str(block))
    if isinstance(block, _ThinkingDraft):
        replay = {"signature": mend("".join(block.signature))} if block.signature else None
        return Thinking(thinking=str(block.prose), replay=replay)
    return block
