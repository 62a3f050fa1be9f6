"""How a small model is taught its tools, and the schema that its answer must fit.

An answer is `{"reply": text}` or `{tool's name: arguments}`. Examples are given as earlier turns:
in the system prompt they make such a model call a tool for every question.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from openclaw import Tool
from openclaw_commons.model_api.schemas import plain_schema
from openclaw_commons.text import one_line
from openclaw_models.small.shapes import shape_of

Json = dict[str, Any]

REPLY = "reply"
REPLY_KEYS = (REPLY, "calculate", "compose", "explain", "fact")
"""All mean a reply. With one key alone, a small model takes a tool's name for a better match."""
PROMPT_BYTES = 4000
"""For the system prompt, the tools and their examples together."""
LEAST_ROOM = 1200
"""What the tools must leave for the system prompt."""

_RULES = """\
Answer with one JSON object. Reply yourself whenever you can. Use a tool only if the request needs \
it, and then reply with what it found.
Tools:
"""
_REPLIES = {
    "Hello": {REPLY: "Hello! How can I help?"},
    "Pens cost 3 each. How much are 5?": {"calculate": "3 x 5 = 15."},
    "Write a line to invite Jo to lunch": {"compose": "Hi Jo, shall we have lunch?"},
    "Who discovered radium?": {"fact": "Marie and Pierre Curie."},
    "When did Apollo 11 land?": {"fact": "In July 1969."},
    "How can I clean a kettle?": {"explain": "Boil water with vinegar in it, then rinse."},
    "Write a short message to cancel a visit": {"compose": "Sorry, I have to cancel my visit."},
}
_ANY_DAY = "Mon 2000-01-03"


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def small_model_tools(tools: Iterable[Tool]) -> tuple[list[Tool], int]:
    """Return the tools that a small model would be told of, and the bytes left for its prompt."""
    fitting: list[Tool] = []
    for tool in sorted(tools, key=lambda tool: not tool.examples):  # Those with examples first.
        if tool.name not in REPLY_KEYS and _room_beside([*fitting, tool]) >= LEAST_ROOM:
            fitting.append(tool)
    return fitting, _room_beside(fitting)


def _room_beside(tools: Sequence[Tool]) -> int:
    """Return how many bytes these tools leave for the system prompt."""
    taught = describe_tools(tools) + "".join(map("".join, examples(tools, _ANY_DAY)))
    return PROMPT_BYTES - len(taught.encode())


def describe_tools(tools: Sequence[Tool]) -> str:
    return _RULES + "".join(map(_describe, tools)) + "\n"


def examples(tools: Sequence[Tool], today: str | None) -> Iterator[tuple[str, str]]:
    """Yield requests with their answers. Plain replies are spread among the calls, and end them."""
    calls = [(ask, {tool.name: each}) for tool in tools for ask, each in tool.examples.items()]
    for number, (ask, reply) in enumerate(_REPLIES.items()):
        start, end = (n * len(calls) // len(_REPLIES) for n in (number, number + 1))
        yield from ((request, as_json(call)) for request, call in calls[start:end])
        yield ask, as_json(reply)
    if today:
        yield (
            "Which day and year is it? What time?",
            as_json({"fact": f"{today}. I have no clock."}),
        )


def answer_schema(tools: Sequence[Tool]) -> Json:
    """Return the schema of an answer: a reply, or a call of one of these tools."""
    calls = (_object({tool.name: form}) for tool in tools for form in _argument_forms(tool))
    return {"anyOf": [*(_object({key: {"type": "string"}}) for key in REPLY_KEYS), *calls]}


def _describe(tool: Tool) -> str:
    first_sentence = re.split(r"(?<=[.。])\s", tool.description, maxsplit=1)[0]
    arguments = "" if tool.examples else f" Arguments: {as_json(tool.parameters)}"
    return f"- {tool.name}: {one_line(first_sentence, 160)}{arguments}\n"


def _argument_forms(tool: Tool) -> list[Json]:
    """Return a schema for each set of arguments that the examples use, or else the tool's own."""
    own = shape_of(plain_schema(tool.parameters))
    properties = own["properties"]
    forms = (
        _object(
            {
                name: _argument_schema(value, properties.get(name, {}))
                for name, value in example.items()
            }
        )
        for example in tool.examples.values()
    )
    return list({as_json(form): form for form in forms}.values()) or [own]


def _argument_schema(value: object, schema: Json) -> Json:
    """Fix a boolean or an enum to the example's value, and leave other values to the model."""
    if isinstance(value, bool) or "enum" in schema:
        return {"const": value}
    return schema


def _object(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}
