"""Reads the tool calls that a model wrote as text, in each family's own format."""

import ast
import json
import re
from typing import Any

from openclaw_commons.model_api.codec import parse_arguments

Call = tuple[str, dict[str, Any]]


class UntypedValue(str):
    """A value from between tags. Only the tool's schema can say whether it is text or JSON."""

    __slots__ = ()


_NAMED = r"""(?:=| name=)["']?([\w.:-]+)[^<>]{0,80}>"""
_FUNCTION = re.compile(rf"<[\w:｜]*(?:function|invoke|tool_call){_NAMED}")
_FUNCTION_END = re.compile(r"</[\w:｜]*(?:function|invoke|tool_call)>")
_PARAMETER = re.compile(rf"<[\w:｜]*parameter{_NAMED}|<arg_key>([^<>]+)</arg_key>\s*<arg_value>")
_PARAMETER_END = re.compile(r"</(?:[\w:｜]*parameter|arg_value)>")
_NAME_FIRST = re.compile(
    r"(?:function<｜tool▁sep｜>|call:)?([\w.:-]+)\s*"
    r"(?:\[CALL_ID\]\w+)?(?:\[ARGS\]|<｜tool▁sep｜>|<\|tool_call_argument_begin\|>)?"
)
_GEMMA_PART = re.compile(r'<\|"\|>(.*?)<\|"\|>|(?<=[{,])\s*(\w+)(?=:)', re.DOTALL)


def read_calls(opener: str, body: str, *, is_closed: bool) -> list[Call]:
    """Raise `ValueError`, with a reason for the model, unless every call is whole."""
    body = _unfenced(body)
    if to := re.search(r" to=([\w.:-]+)", opener):
        return [(to[1], _arguments(body, is_closed=is_closed))]
    if named := _FUNCTION.match(opener):
        return [(named[1], _arguments(body, is_closed=is_closed))]
    if body.startswith("<"):
        parts = _FUNCTION.split(body)[1:]
        if not parts:
            raise ValueError("it names no tool")
        cuts = (_FUNCTION_END.split(each) for each in parts[1::2])
        arguments = [_arguments(c[0].strip(), is_closed=is_closed or len(c) > 1) for c in cuts]
        return list(zip(parts[::2], arguments, strict=True))
    if re.match(r"\[?\s*[\w.]+\(", body):
        return _python_calls(body)
    if named := _NAME_FIRST.match(body):
        return [(named[1], _arguments(_unfenced(body[named.end() :]), is_closed=is_closed))]
    return json_calls(body)


def json_calls(text: str) -> list[Call]:
    """Read an object with a name and arguments, a list of them, or one on each line."""
    if not text.startswith("["):
        try:
            return [_json_call(parse_arguments(text))]
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            text = "[" + re.sub(r"\}[ \t\r]*\n\s*\{", "},{", text) + "]"
    if not (items := parse_arguments(f'{{"calls": {text}}}')["calls"]):
        raise ValueError("it names no tool")
    return list(map(_json_call, items))


def _json_call(item: Any) -> Call:
    if isinstance(item, dict) and isinstance(item.get("function"), dict):
        item = item["function"]
    fields = dict(item) if isinstance(item, dict) else {}
    name = fields.get("name") or fields.get("tool_name") or fields.get("tool")
    if not isinstance(name, str):
        raise ValueError("it names no tool")
    keys = [key for key in ("arguments", "parameters", "args", "input") if key in fields]
    if not keys and len(fields) > 1:
        raise ValueError('its arguments must be under "arguments"')
    if "description" in fields:
        raise ValueError("it describes a tool, and does not call one")
    given = fields[keys[0]] or {} if keys else {}
    return name, parse_arguments(given if isinstance(given, str) else json.dumps(given))


def _arguments(text: str, *, is_closed: bool) -> dict[str, Any]:
    if text.startswith("{"):
        try:
            return parse_arguments(text)
        except ValueError:
            # Gemma leaves its keys bare, and has a token for a quotation mark.
            return parse_arguments(_GEMMA_PART.sub(lambda m: json.dumps(m[1] or m[2] or ""), text))
    if not is_closed:
        raise ValueError("it breaks off before its end")
    arguments: dict[str, Any] = {}
    position = 0
    while found := _PARAMETER.search(text, position):
        if not (end := _PARAMETER_END.search(text, found.end())):
            raise ValueError("an argument is not closed")
        value = text[found.end() : end.start()].removeprefix("\n").removesuffix("\n")
        arguments[found[1] or found[2]], position = UntypedValue(value), end.end()
    if text and not arguments:
        raise ValueError("its arguments are not JSON")
    return arguments


def _python_calls(text: str) -> list[Call]:
    calls = []
    try:
        whole = ast.parse(text, mode="eval").body
        for node in whole.elts if isinstance(whole, ast.List) else [whole]:
            if not isinstance(node, ast.Call) or node.args:
                raise ValueError
            given = {each.arg: ast.literal_eval(each.value) for each in node.keywords}
            calls.append((ast.unparse(node.func), parse_arguments(json.dumps(given))))
    except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
        raise ValueError("each argument must be a name and a plain value") from None
    return calls


def _unfenced(text: str) -> str:
    text = text.strip()
    if text.startswith("```"):
        return text.removeprefix("```").removeprefix("json").removesuffix("```").strip()
    return text
