import random
import re

import pytest

from openclaw import RichText
from openclaw_messaging.api import render, utf16_length
from openclaw_messaging.text.blocks import BlockSplitter, as_markdown, fence_after, without_blocks
from openclaw_messaging.text.markdown import parse
from openclaw_messaging.text.splitting import split

TAGS = {k: (f"<{k}>", f"</{k}>") for k in ("bold", "italic", "strike", "code", "block", "quote")}
FAMILY = "👨‍👩‍👧‍👦"
SCRAPS = [
    *("word ", "**", "*", "_", "~~", "`", "\n", "\n\n", "\n```py\n", "\n```\n", "\n> ", "\n- "),
    *("\n1. ", "\n# ", "[a](https://e.org/x)", "![](x.png)", "[", "](", "句子。", FAMILY, "<&>"),
    *("\n| a | b |\n|-|-|\n", "    ", "End. ", "x" * 90),
]


def scribble(rng):
    return "".join(rng.choices(SCRAPS, k=rng.randrange(1, 200)))


def squeezed(text):
    return "".join(text.split())


def assert_nested(rich):
    ends, position = [len(rich.text)], 0
    for span in rich.spans:
        while ends[-1] <= span.start:
            ends.pop()
        assert position <= span.start < span.end <= ends[-1]
        ends.append(span.end)
        position = span.start


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("**a *b***\r\nc", "<bold>a <italic>b</italic></bold>\nc"),
        ("# **Title**\ntext", "<bold>Title</bold>\n\ntext"),
        ("x\n\n- a\n  - b\n- c\n\n5. d\n\ny", "x\n\n• a\n  • b\n• c\n\n5. d\n\ny"),
        ("> a\n>\n> b\n\nc", "<quote>a\n\nb</quote>\n\nc"),
        ("```py\n  a\n\nb\n```", "<block>  a\n\nb</block>"),
        ("|a|b|\n|-|-|\n|1|2|", "<block>|a|b|\n|-|-|\n|1|2|</block>"),
        ("[a](https://e.org) [b](tg://user?id=1)", "a (https://e.org) b (tg://user?id=1)"),
        ("Ann <ann@example.com> a_b_c &amp; **x", "Ann <ann@example.com> a_b_c &amp; **x"),
        ("**天气：**晴 a**“雨”**b", "<bold>天气：</bold>晴 a**“雨”**b"),
        (
            "说**“好”**吧 ***「a」***と",
            "说<bold>“好”</bold>吧 <italic><bold>「a」</bold></italic>と",
        ),
        ("变量_名_字 三 * 四 * 五", "变量_名_字 三 * 四 * 五"),
        ("[1]: https://e.org", "[1]: https://e.org"),
        (">" * 50 + " deep", ">" * 50 + " deep"),
    ],
)
def test_markdown_is_read_as_a_chat_wants_it(source, shown):
    assert render(parse(source), TAGS) == shown


def test_only_web_and_mail_addresses_become_links():
    spans = parse("[a](https://e.org) [b](tg://user?id=1) [c](javascript:x())").spans
    assert [span.detail for span in spans] == ["https://e.org"]


@pytest.mark.parametrize("seed", range(200))
def test_pieces_fit_and_lose_neither_text_nor_style(seed):
    rng = random.Random(seed)
    limit = rng.randrange(120, 400)
    rich = parse(scribble(rng), limit // 4)

    def size(each):
        return utf16_length(render(each, TAGS, lambda text: text.replace("&", "&amp;")))

    def styled(each):
        return [
            (char, {(s.kind, s.detail) for s in each.spans if s.start <= at < s.end})
            for at, char in enumerate(each.text)
            if not char.isspace()
        ]

    pieces = list(split(rich, limit, size))
    for each in (rich, *pieces):
        assert_nested(each)
    assert all(each.text.strip() and size(each) <= limit for each in pieces)
    assert [char for each in pieces for char in styled(each)] == styled(rich)


@pytest.mark.parametrize("grapheme", [FAMILY, "🇩🇪", "e\u0301", "👍🏽", "1️⃣"])
def test_a_grapheme_is_never_cut(grapheme):
    for limit in range(100, 112):
        for piece in split(RichText(grapheme * 200), limit, lambda rich: utf16_length(rich.text)):
            assert not piece.text.replace(grapheme, "")


def test_the_work_of_splitting_grows_with_the_text():
    def work(count):
        measured = []

        def size(rich):
            measured.append(len(rich.text) + len(rich.spans))
            return len(render(rich, TAGS))

        list(split(parse("**a** b " * count), 500, size))
        return sum(measured)

    assert work(8000) < 9 * work(1000)


@pytest.mark.parametrize(
    ("text", "length"),
    [
        ("a" * 850 + "\n\n" + "b" * 100 + "\n" + "c" * 900, 852),
        ("a" * 100 + "\n\n" + "b" * 800 + "\n" + "c. " * 300, 903),
        ("a" * 900 + ". " + "b " * 400, 902),
        ("字" * 900 + "。" + "字，" * 400, 901),
        ("a" * 2000, 1200),
    ],
    ids=["paragraph", "line", "sentence", "Chinese sentence", "anywhere"],
)
def test_a_block_ends_at_the_best_break(text, length):
    assert len(next(BlockSplitter(800, 1200, "paragraph").feed(text)).source) == length


@pytest.mark.parametrize("seed", range(100))
def test_blocks_make_up_the_text_and_none_is_said_again(seed):
    rng = random.Random(seed)
    text, splitter = scribble(rng), BlockSplitter(80, 120, "paragraph")
    deltas = re.findall(f".{{1,{rng.randrange(1, 300)}}}", text, re.DOTALL)
    blocks = [*(block for delta in deltas for block in splitter.feed(delta)), splitter.finish()]
    sources = [block.source for block in blocks]
    assert "".join(sources) == text
    assert all(80 <= len(source) <= 120 for source in sources[:-1])
    assert all(fence_after(as_markdown([block])) is None for block in blocks)
    assert without_blocks([text], sources) == []
    count = rng.randrange(len(sources))
    rest = "".join(without_blocks([text], sources[:count]))
    assert squeezed(rest).endswith(squeezed("".join(sources[count:])))
    assert len(rest) <= len("".join(sources[count:])) + 201


def test_emphasis_between_cjk_characters_holds_whatever_is_at_its_edges():
    rng = random.Random(7)
    for _ in range(300):
        inside = "".join(rng.choices("天あ한a1：。「」“”(),.?%", k=rng.randrange(1, 6)))
        mark, kind = rng.choice([("**", "bold"), ("*", "italic"), ("~~", "strike")])
        before, after = rng.choices("天あア한", k=2)
        shown = render(parse(f"{before}{mark}{inside}{mark}{after}"), TAGS)
        assert shown == f"{before}<{kind}>{inside}</{kind}>{after}"
