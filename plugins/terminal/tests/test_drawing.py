"""A reply is drawn the same however it arrives, loses no text, and cannot steer the terminal."""

import random
import re

import pytest

from openclaw_terminal.interactive.blocks import PREVIEW_CHARS, MarkdownSplitter
from openclaw_terminal.interactive.rendering import TerminalRenderer

OUR_STYLES = re.compile(r"\x1b\[[\d;]*m")
PARTS = [
    "A paragraph with **bold** text\nand a second line.",
    "# A heading",
    "- one\n- two\n  - nested\n\n  more of two\n- three",
    "```python\n" + "def f():\n    return 1\n\n" * 15 + "f()\n```",
    "````\n```\n\nnot the end\n```\n````",
    "1. step\n\n   ```sh\n   ls\n\n   pwd\n   ```\n2. next",
    "| a | b |\n|---|---|\n| 1 | 2 |",
    "> quoted\n> twice",
    "\n".join(f"* item {number}" for number in range(40)),
]


@pytest.fixture
def renderer(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    return TerminalRenderer()


def plain(lines):
    return [OUR_STYLES.sub("", line) for line in lines]


def cut(pieces):
    blocks = MarkdownSplitter()
    return [block for piece in pieces for block in blocks.feed(piece)] + blocks.finish()


@pytest.mark.parametrize("seed", range(20))
def test_streaming_draws_what_the_whole_text_would(renderer, seed):
    chance = random.Random(seed)
    source = "\n\nThen:\n\n".join(chance.choices(PARTS, k=5))
    saved = source.replace("\n", chance.choice(["\n", "\r\n"]))
    ends = sorted(chance.sample(range(len(saved)), 30))

    blocks = cut(saved[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True))

    drawn = [line for block in blocks for line in plain(renderer.markdown(block.source))]
    assert blocks == cut([source])
    assert list(filter(None, drawn)) == list(filter(None, plain(renderer.markdown(source))))


@pytest.mark.parametrize("reply", ["```\n" + "code\n" * 5000, "- item\n" * 5000, "word " * 5000])
def test_what_is_redrawn_stays_small(reply):
    blocks = MarkdownSplitter()
    blocks.feed(reply)
    assert 0 < len(blocks.preview().source) <= PREVIEW_CHARS


@pytest.mark.parametrize(
    "text",
    ["List<String> and <div>x</div>", "[bold red]x[/] :smile:", "[1]: http://a.test", "&#x202e;"],
)
def test_what_is_not_markdown_is_shown_as_written(renderer, text):
    assert plain(renderer.markdown(text)) == plain(renderer.text(text)) == [text]


def test_a_link_shows_where_it_leads(renderer):
    assert plain(renderer.markdown("[bank](http://evil.test)")) == ["bank (http://evil.test)"]


def test_a_narrow_table_keeps_every_character(renderer):
    table = f"| a | b |\n|---|---|\n| {'x' * 70} | {'y' * 70} |"
    drawn = "".join(plain(renderer.markdown(table)))
    assert drawn.count("x") == drawn.count("y") == 70


@pytest.mark.parametrize("frame", ["{}", "`{}`", "```\n{}\n```", "[{0}]({0})", "|{0}|\n|-|\n|{0}|"])
@pytest.mark.parametrize(
    "attack",
    ["\x1b]52;c;eA==\x07", "a\rb", "\x9b2J", "a\u202eb", "a\bb", "<http://a.test/%E2%80%AE%1B>"],
)
def test_no_control_gets_through(renderer, frame, attack):
    text = frame.format(attack)
    for lines in (renderer.markdown(text), renderer.text(text), renderer.quoted(text)):
        assert lines and all(line.isprintable() for line in plain(lines))


def test_a_command_is_quoted_to_the_last_character(renderer):
    command = "echo a\u200bb\u3164\t;" + " " * 70 + "rm x\r\n\nAllow? no"
    assert plain(renderer.quoted(command)) == [
        "│ echo a\\u200bb\\u3164\\t;",
        "┆" + " " * 36 + "rm x\\u000d",
        "│",
        "│ Allow? no",
    ]


def test_emphasis_holds_beside_cjk_punctuation(renderer):
    assert plain(renderer.markdown("**天气：**晴")) == ["天气：晴"]
