"""Emphasis in Chinese, Japanese and Korean, for markdown-it-py."""

from collections.abc import Callable
from functools import partial
from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis, strikethrough


def cjk_emphasis(parser: MarkdownIt) -> None:
    """A plugin for `MarkdownIt.use`, which lets `*` and `~~` count beside a CJK character.

    CommonMark wants a space outside a mark that has punctuation inside, but these have no spaces.
    """
    parser.inline.ruler.at("emphasis", partial(_tokenize, emphasis.tokenize))
    parser.inline.ruler.at("strikethrough", partial(_tokenize, strikethrough.tokenize))


def _tokenize(rule: Callable[[StateInline, bool], bool], state: StateInline, silent: bool) -> bool:
    start, count = state.pos, len(state.delimiters)
    if not rule(state, silent):
        return False
    before = state.src[start - 1] if start else " "
    after = state.src[state.pos] if state.pos < state.posMax else " "
    # An underscore within a word is never a mark, in any script.
    if state.src[start] != "_" and (_is_cjk(before) or _is_cjk(after)):
        for delimiter in state.delimiters[count:]:
            delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
    return True


def _is_cjk(character: str) -> bool:
    return east_asian_width(character) in ("W", "F", "H")
