import random

import pytest

from openclaw import RichText, Span
from openclaw_channel_discord.formatting import render
from openclaw_channel_discord.settings import normalise


@pytest.mark.parametrize(
    ("text", "spans", "written"),
    [
        ("a b ", [("bold", 0, 4), ("bold", 0, 1), ("italic", 2, 3)], "**a *b*** "),
        ("# a\n-# b\n> c\n 7. d", [], "\\# a\n\\-# b\n\\> c\n 7\\. d"),
        ("see https://a.test/b_c_(d).", [], "see <https://a.test/b_c_(d)>."),
        ("a_b", [("code", 0, 3)], "`a_b`"),
        ("`a`", [("code", 0, 3)], "`` `a` ``"),
        ("a\n```\nb", [("block", 0, 7, "md")], "```md\na\n``\u200b`\nb\n```"),
        ("x", [("block", 0, 1, "a b`")], "```\nx\n```"),
        ("a\nb", [("quote", 0, 3), ("quote", 2, 3)], "> a\n> b"),
        ("docs", [("link", 0, 4, "https://a.test/x_y")], "[docs](<https://a.test/x_y>)"),
        ("https://a.test", [("link", 0, 14, "https://a.test")], "<https://a.test>"),
        ("a_b", [("link", 0, 3, "https://a.test")], "a\\_b (<https://a.test>)"),
        ("notes", [("link", 0, 5, "my_notes.md")], "notes (my\\_notes.md)"),
        ("a@b.test", [("link", 0, 8, "mailto:a@b.test")], "a@b.test"),
    ],
)
def test_how_it_is_written(text, spans, written):
    assert render(RichText(text, tuple(Span(*span) for span in spans))) == written


async def test_any_text_is_read_back_as_it_was(discord):
    bits = [*"*_~|`\\<>[]()#- \n1.😀", "```", "<@1>", "<#2>", "word", " https://a.test/x_y_z "]
    for seed in range(300):
        rng = random.Random(seed)
        text = "".join(rng.choices(bits, k=40))
        span = Span(rng.choice(["bold", "strike"]), *sorted(rng.sample(range(len(text)), 2)))
        assert discord.read_markup(render(RichText(text, (span,)))) == text, seed


@pytest.mark.parametrize("typed", [" 123", "user:123", "discord:channel:123", "<@!123>", "<#123>"])
def test_ids_as_people_type_them(typed):
    assert normalise(typed) == "123"
