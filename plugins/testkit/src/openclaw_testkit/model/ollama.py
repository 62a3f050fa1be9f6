"""Ollama's native chat API."""

import json
from collections.abc import Iterator
from typing import Any

from openclaw_testkit.model.pictures import check_for_ollama
from openclaw_testkit.model.script import Call, Failure, Message, Request
from openclaw_testkit.model.wire import Reply, check_pairs, require


class OllamaWire:
    """Checks requests and streams replies as Ollama's chat API does."""

    api = "ollama"
    content_type = "application/x-ndjson"
    key_header: str | None = None

    def read(self, request: Request) -> None:
        request.model = request.body["model"]
        require(request.body.get("stream", True), "this server only streams")
        messages = request.body["messages"]
        request.tools = [each["function"]["name"] for each in request.body.get("tools", ())]
        request.system = "\n".join(each["content"] for each in messages if each["role"] == "system")
        request.messages = [_message(each) for each in messages if each["role"] != "system"]
        # Ollama itself lets these through, and the model is then shown a broken history.
        check_pairs(
            request.messages,
            unanswered="tool calls without a result: {}",
            unasked="a tool result without a call: {}",
        )

    def overflow(self, request: Request, window: int) -> Failure | None:
        if request.body.get("truncate", True):
            return None  # The oldest messages are dropped, and nobody is told.
        return Failure(400, "the input length exceeds the context length")

    def unauthorised(self, key: str) -> Failure:
        return Failure(401, "unauthorized")

    def error_body(self, failure: Failure) -> dict[str, Any]:
        return {"error": failure.message}

    def error_frame(self, failure: Failure) -> str:
        return json.dumps(self.error_body(failure)) + "\n"

    def text_frames(self, reply: Reply) -> Iterator[str]:
        if reply.answer.thinking:
            yield _line(reply, {"thinking": reply.answer.thinking})
        for chunk in reply.chunks:
            yield _line(reply, {"content": chunk})

    def call_frames(self, reply: Reply) -> Iterator[str]:
        for index, call in enumerate(reply.calls):
            try:
                arguments = json.loads(call.arguments)
            except ValueError as error:
                reason = f"error parsing tool call: raw='{call.arguments}', err={error}"
                yield self.error_frame(Failure(500, reason))
                return
            function = {"index": index, "name": call.name, "arguments": arguments}
            line = _line(reply, {"tool_calls": [{"id": call.id, "function": function}]})
            cut = reply.answer.break_off and call is reply.calls[-1]
            yield line[: line.index('"arguments"') + 14] if cut else line

    def end_frames(self, reply: Reply) -> Iterator[str]:
        yield _line(
            reply,
            {},
            done=True,
            done_reason="length" if reply.answer.truncated else "stop",
            prompt_eval_count=reply.request.tokens,
            eval_count=reply.output_tokens,
        )


def _line(reply: Reply, message: dict[str, Any], **fields: Any) -> str:
    message = {"role": "assistant", "content": "", **message}
    line = {"model": reply.request.model, "message": message, "done": False, **fields}
    return json.dumps(line) + "\n"


def _message(message: dict[str, Any]) -> Message:
    text, images = message.get("content", ""), message.get("images", [])
    require(
        isinstance(text, str),
        "json: cannot unmarshal array into Go struct field ChatRequest.messages.content of type "
        "string",
    )
    calls = [
        Call(each.get("id", ""), each["function"]["name"], each["function"]["arguments"])
        for each in message.get("tool_calls", ())
    ]
    for call in calls:
        require(isinstance(call.arguments, dict), "json: cannot unmarshal string into arguments")
    require(text or calls or images, "a message is empty")
    check_for_ollama(images)
    call_id = message.get("tool_call_id", "") if message["role"] == "tool" else None
    return Message(message["role"], text, calls, call_id, message.get("thinking", ""), images)
