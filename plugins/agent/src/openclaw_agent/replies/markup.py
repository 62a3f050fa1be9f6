"""The markup that models write around an answer, and that servers let through."""

import re

_THINK = r"(?:\w{1,12}:)?(?:think|thinking|thought|reasoning|antthinking|internal)"
_CALL = r"(?:\w{1,12}:|｜DSML｜)?(?:tool_?calls?|tool_use|function_calls?|invoke)"
_RESULT = r"(?:(?:tool|function)_(?:response|results?)|relevant[-_]memories)"
_ATTRIBUTES = r"(?: [^<>\n]{0,80})?"

_MARKERS = {
    "think": rf"<{_THINK}{_ATTRIBUTES}>|\[THINK\]|◁think▷|<\|(?:START_THINKING|begin_of_thought)\|>"
    r"|<\|channel>",
    "think_end": rf"</{_THINK} ?>|\[/THINK\]|◁/think▷|<\|(?:END_THINKING|end_of_thought)\|>",
    "call": rf"<{_CALL}{_ATTRIBUTES}>|<function(?:=| name=)[^<>\n]{{1,80}}>"
    r"|\[TOOL_(?:CALLS?|REQUEST)\]|<｜tool▁call▁begin｜>|<\|tool_call>"
    r"|<\|(?:tool_call(?:_begin|_start)?|python_tag|START_ACTION)\|>",
    "call_end": rf"</(?:{_CALL}|function)>",
    "result": rf"<{_RESULT}{_ATTRIBUTES}>|\[TOOL_RESULTS?\]",
    "final": rf"</?final{_ATTRIBUTES}/?>",
    "wrapper": r"<(?:answer|response|s)>",
    "wrapper_end": r"</(?:answer|response|s)>",
    "role": r"<\|(?:im_start|start_header_id|header_start|start_of_role)\|>|<start_of_turn>"
    r"|<\|turn>",
    "header": r"<\|(?:start|channel)\|>",
    "token": r"<[|｜][\w▁:./-]{1,60}[|｜]>|<\w{1,20}\|>|<(?:end_of_turn|eos|bos|seed:[be]os)>"
    r"|\[/?INST\]|\[\[ ?audio_as_voice ?\]\]",
    "reply": r"\[\[ ?reply_to(?:_current| ?: ?(?P<id>[^\[\]\n]{0,80})) ?\]\]?",
}
MARKER = re.compile("|".join(f"(?P<{k}>{v})" for k, v in _MARKERS.items()), re.IGNORECASE)
MAY_BE_MARKUP = re.compile(r"<(?![\s<])|\[(?!\[\[)|[◁`~]")
UNFINISHED = re.compile(
    r"<(?:[^\s<>][^<>\n]{0,120})?|\[/?\w{0,16}|\[\[[^\[\]\n]{0,100}\]?|◁/?\w{0,5}"
)
"""Matches each beginning of a marker."""

ROLE = re.compile(r"(?P<ours>assistant|model)|user|system|tool|ipython")
OUR_TURN = re.compile(rf"(?:{_MARKERS['role']})(?:assistant|model)")
HEADER = re.compile(r".{0,200}?<\|message\|>")
LONGEST_HEADER = 220
MESSAGE_END = re.compile(r"<\|(?:end|call|return)\|>|(?=<\|(?:start|channel)\|>)")

_ENDS = {
    "◁think▷": "◁/think▷",
    "<|start_thinking|>": r"<\|END_THINKING\|>",
    "<|begin_of_thought|>": r"<\|end_of_thought\|>",
    "<|channel>": r"<channel\|>",
    "[tool_calls]": r"</s>|(?=\[TOOL_CALLS\])",
    "[tool_request]": r"\[END_TOOL_REQUEST\]",
    "<｜tool▁call▁begin｜>": "<｜tool▁call▁end｜>",
    "<|tool_call>": r"<tool_call\|>",
    "<|start_action|>": r"<\|END_ACTION\|>",
}


def end_of(opener: str) -> re.Pattern[str]:
    """Return what closes the block that a marker opens."""
    if not (end := _ENDS.get(opener.lower())):
        name = re.split(r"[ =>\]]", opener[1:])[0]
        if opener.startswith("<|"):
            end = r"<\|(?:/tool_call|tool_call_end|eom_id|eot_id|end_of_text)\|>"
        else:
            end = rf"\[/{name}\]" if opener.startswith("[") else f"</{name} ?>"
    return re.compile(end, re.IGNORECASE)
