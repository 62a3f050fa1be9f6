"""Read the lines of an `/api/chat` stream."""

import json

from openclaw import AssistantMessage, ModelInfo, Text, Thinking, Usage
from openclaw_commons.model_api.codec import decode
from openclaw_commons.model_api.faults import stream_error
from openclaw_commons.model_api.framing import Framer, JsonLines
from openclaw_commons.model_api.reply import CallDraft, Prose, ReplyReader, broke_off
from openclaw_provider_ollama.presets import API


class OllamaReader(ReplyReader):
    """Builds a reply from Ollama's JSON lines."""

    api = API

    def __init__(self, model: ModelInfo) -> None:
        super().__init__(model)
        self._text = Prose()
        self._thinking = Prose()
        self._usage: Usage | None = None

    def framer(self, content_type: str) -> Framer:
        return JsonLines()

    def read(self, data: bytes) -> None:
        event = decode(data)
        if event.get("error"):
            raise stream_error(event)
        message = event.get("message") or {}
        self.add_thinking(self._thinking, message.get("thinking"))
        self.add_text(self._text, message.get("content"))
        for call in message.get("tool_calls") or ():
            arguments = call["function"].get("arguments") or {}
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            self.add_call(CallDraft(call.get("id") or "", call["function"]["name"], [text]))
        if event.get("done"):
            self.ended, self.truncated = True, event.get("done_reason") == "length"
            self._usage = Usage(
                input=event.get("prompt_eval_count") or 0, output=event.get("eval_count") or 0
            )

    def finish(self) -> AssistantMessage:
        if not self.ended:
            raise broke_off()
        thinking, text = Thinking(thinking=str(self._thinking)), Text(text=str(self._text))
        return self.message([thinking, text, *self.calls], self._usage)
