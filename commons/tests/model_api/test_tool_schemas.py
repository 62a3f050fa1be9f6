"""The `model` fixture fails a test that offers a schema which a real service would refuse."""

import json
import random
from enum import Enum
from typing import Annotated

import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel, StringConstraints

from openclaw import AssistantMessage, ModelError, Text, Tool, ToolCall, ToolResult, UserMessage
from openclaw_commons.model_api.schemas import plain_schema
from openclaw_testkit import Answer

HI = UserMessage(content=[Text(text="hi")])
NAMES = ["$filter", "@filter", "filter", "ids[]", "a/b~c", "é 名", "", "x" * 70, "9-1", "$ref"]
NAMES += ["properties", "type", "default", "enum"]
STRING = {"type": "string"}


@pytest.fixture(params=["openai-completions", "openai-responses", "anthropic-messages"])
def api(request):
    return request.param


def offering(schema):
    tool = Tool(lambda: None, name="query")
    tool.parameters = schema
    return [tool]


def offered(request):
    [tool] = request.body["tools"]
    tool = tool.get("function", tool)
    return tool.get("parameters") or tool["input_schema"]


def an_object(**properties):
    return {"type": "object", "properties": properties}


def random_schema(dice):
    """Return a schema whose references may lead to any finished part of it, and its plain twin."""
    finished = []

    def make(path, depth):
        kind = dice.choice(["leaf", "ref", "object", "object", "array", "choice"][: depth * 3 or 2])
        kind = "object" if path == "#" else kind
        if kind == "ref" and finished:
            target, plain = dice.choice(finished)
            return dice.choice([{"$ref": target}, {"allOf": [{"$ref": target}]}]), plain
        if kind == "object":
            parts = {}
            for name in dice.sample(NAMES, dice.randint(1, 4)):
                step = name.replace("~", "~0").replace("/", "~1").replace(" ", "%20")
                parts[name] = make(f"{path}/properties/{step}", depth - 1)
            pair = [
                an_object(**{name: part[side] for name, part in parts.items()})
                | {"required": list(parts)}
                for side in (0, 1)
            ]
        elif kind == "array":
            pair = [{"type": "array", "items": each} for each in make(f"{path}/items", depth - 1)]
        elif kind == "choice":
            pair = [{"anyOf": [each, STRING]} for each in make(f"{path}/anyOf/0", depth - 1)]
        else:
            pair = [{"type": dice.choice(["string", "integer"])}] * 2
        finished.append((path, pair[1]))
        return pair

    return make("#", 3)


def example(schema):
    if "anyOf" in schema:
        return example(schema["anyOf"][0])
    if schema["type"] == "object":
        return {name: example(schema["properties"][name]) for name in schema["required"]}
    if schema["type"] == "array":
        return [example(schema["items"])]
    return {"string": "$filter", "integer": 1}[schema["type"]]


@pytest.mark.parametrize("compat", [{}, {"toolSchemaProfile": "gemini"}])
async def test_what_a_model_fills_in_reaches_the_tool_under_its_own_names(chat, model, compat):
    dice = random.Random(1)
    model.respond = lambda request: Answer(calls=[("query", example(offered(request)))])
    for _ in range(40):
        schema, plain = random_schema(dice)
        before, tools = json.dumps(schema), offering(schema)
        reply = await chat(tools=tools, compat=compat)
        [call] = reply.tool_calls
        assert call.arguments == example(plain)
        Draft202012Validator.check_schema(offered(model.requests[-1]))

        result = ToolResult(content=HI.content, tool_call_id=call.id, tool_name=call.name)
        await chat(HI, reply, result, tools=tools, compat=compat)
        request = model.requests[-1]
        assert request.messages[1].calls[0].arguments == example(offered(request))
        assert json.dumps(tools[0].parameters) == before


async def test_the_model_is_told_the_real_name_and_good_names_stay(chat, model):
    await chat(tools=offering(an_object(**{"$filter": STRING, "a.b-c": STRING})))
    [(alias, field), good] = offered(model.requests[0])["properties"].items()
    assert alias.startswith("filter_") and "`$filter`" in field["description"]
    assert good == ("a.b-c", STRING)


async def test_a_schema_that_is_none_names_its_tool(chat):
    with pytest.raises(ModelError, match="the tool query"):
        await chat(tools=offering({"properties": 3}))


@pytest.mark.parametrize("name", ["test", "mistralai/mistral-small", "anthropic/claude"])
async def test_ids_from_elsewhere_suit_whatever_is_behind_a_proxy(chat, model, name):
    dice, history = random.Random(1), [HI]
    for _ in range(50):
        id = "".join(dice.choices("aZ09_-.:|é ", k=dice.choice([0, 1, 9, 24, 41, 65])))
        history += [
            AssistantMessage(content=[ToolCall(id=id, name="query")], api="other"),
            ToolResult(content=HI.content, tool_call_id=id, tool_name="query"),
        ]
    await chat(*history, id=name)
    ids = [call.id for each in model.requests[0].messages for call in each.calls]
    assert len(ids) == 50
    assert chat.api != "openai-completions" or {len(each) for each in ids} == {9}


@pytest.mark.parametrize(
    ("field", "rest", "plain"),
    [
        ({"$ref": "#/definitions/s"}, {"definitions": {"s": STRING}}, STRING),
        ({"$ref": "#word"}, {"$defs": {"s": {"$anchor": "word", **STRING}}}, STRING),
        ({"$ref": "urn:me#/$defs/s"}, {"$id": "urn:me", "$defs": {"s": STRING}}, STRING),
        ({"$ref": "#/anyOf/0/properties/a"}, {"anyOf": [an_object(a=STRING)]}, STRING),
        ({"$ref": "#/nowhere", "description": "d"}, {}, {"description": "d"}),
        ({"$ref": "https://other.test/s.json"}, {}, {}),
        ({"$ref": "#/properties/to"}, {}, {}),
        ({"$ref": "#"}, {}, an_object(to={"type": "object"})),
        ({"type": "string", "pattern": r"^\p{L}+$", "description": None}, {}, STRING),
        ({"default": {"$ref": "#"}}, {}, {"default": {"$ref": "#"}}),
        (True, {}, {}),
    ],
)
def test_a_reference_becomes_what_it_leads_to(field, rest, plain):
    assert plain_schema(an_object(to=field) | rest)["properties"]["to"] == plain


def test_a_reference_or_a_conjunction_at_the_top_keeps_its_fields():
    needed = an_object(a=STRING) | {"required": ["a"]}
    assert plain_schema({"$ref": "#/$defs/all", "$defs": {"all": needed}}) == needed
    assert plain_schema({"allOf": [needed, {"type": "object"}]}) == needed


def test_references_that_multiply_are_cut_short():
    levels = {
        str(n): an_object(**{name: {"$ref": f"#/$defs/{n + 1}"} for name in "abcdef"})
        for n in range(40)
    }
    plain = plain_schema(levels["0"] | {"$defs": levels})
    assert len(json.dumps(plain)) < 200_000 and "properties" in plain["properties"]["f"]


def test_a_typed_tool_has_no_reference_that_leads_nowhere():
    class Place(BaseModel):
        street: str

    colour = Enum("colour", {"red": "red"})

    def paint(
        amounts: dict[colour, int],
        places: dict[Annotated[str, StringConstraints(pattern="a")], Place],
    ): ...

    written = json.dumps(Tool(paint).parameters)
    assert "$ref" not in written and "red" in written and "street" in written
