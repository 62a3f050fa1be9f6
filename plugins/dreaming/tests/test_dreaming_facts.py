import random
from datetime import date

import pytest

from openclaw_dreaming import diary
from openclaw_dreaming.facts import Fact, facts_in
from openclaw_dreaming.review import KnownTexts
from openclaw_dreaming.state import MAX_CANDIDATES, MAX_LISTED, RecallSignals

LONG = "The weekly planning meeting with the Berlin office is held on Tuesday mornings"
LONG_CHINESE = "我们团队每周的预算会议固定在杭州办公室的三楼会议室举行"


def sound(note):
    return [fact.text for fact in facts_in(note) if not fact.flaw]


@pytest.mark.parametrize(
    "note",
    [
        "- **Assistant:** The train leaves at nine.",
        "assistant: Here it is.\n\nThe train leaves at nine.",
        "[09:14] Ann: I take the train at nine.",
        "Ann: Trains run late.\nBob: Buses run later.\nAnn: That is so.\nBob: It surely is.",
        "用户：明天几点的火车",
        "> The train leaves at nine.",
        '{"train": "leaves at nine"}',
        "```\n- The train leaves at nine.\n```",
        "- When does the train leave?",
        "- [ ] Book the train for nine.",
        "- The train \x1b[2J leaves at nine.",
        "## The train leaves at nine",
        "## Priya\n- She is allergic to nuts.",
        "- 她对花生过敏",
    ],
)
def test_scraps_are_not_facts(note):
    assert sound(note) == []


def test_wrapped_lines_are_one_fact_and_labels_are_no_speakers():
    note = (
        "1. The train leaves\n   at nine.\nNote: I am allergic to nuts.\nWifi: the name is Heron."
    )
    assert sound(note) == ["The train leaves at nine.", *note.split("\n")[2:]]


def test_a_fact_begins_on_its_line_and_reads_back_from_a_bullet():
    pieces = [
        "- ",
        "  ",
        "\n",
        "\n",
        "# ",
        "```",
        "user: ",
        "tea is hot",
        "Ann",
        " 猫",
        "?",
        "<!--",
    ]
    generator, checked = random.Random(3), 0
    for _ in range(2000):
        note = "".join(generator.choices(pieces, k=12))
        for fact in facts_in(note):
            if not fact.flaw:
                assert fact.text.split()[0] in note.split("\n")[fact.line - 1]
                assert [each.key for each in facts_in(f"- {fact.text}")] == [fact.key]
                checked += 1
    assert checked > 200


@pytest.mark.parametrize(
    ("known", "text", "is_repeat"),
    [
        ("Ann is allergic to nuts and eggs", "Ann is allergic to nuts", True),
        ("Ann is not allergic to nuts", "Ann is allergic to nuts", False),
        (LONG, f"{LONG} usually", True),
        (LONG, LONG.replace("is held", "is never held"), False),
        (LONG, LONG.replace("is held", "isn't held"), False),
        (LONG, LONG.replace("Tuesday", "Thursday"), False),
        (LONG_CHINESE, LONG_CHINESE.replace("杭州", "苏州"), False),
    ],
)
def test_a_changed_or_denied_fact_is_no_repeat(known, text, is_repeat):
    assert (text in KnownTexts([known])) == is_repeat


def test_signals_are_bounded_and_keep_the_latest():
    signals = RecallSignals()
    for n in range(1, MAX_CANDIDATES + 100):
        fact = Fact(f"fact {min(n, MAX_CANDIDATES + 50)}", 1, None)
        signals.recall(fact, "memory/a.md", f"q{n}", 1, n, date.fromordinal(n))
    signals.trim()
    first, *_, last = signals.candidates.values()
    assert (len(signals.candidates), first.text) == (MAX_CANDIDATES, "fact 51")
    assert (last.recalls, len(last.queries), len(last.days)) == (50, MAX_LISTED, MAX_LISTED)


def test_a_full_diary_loses_only_our_oldest_entries():
    text = "Mine.\n"
    for day in range(1, 6):
        text = diary.with_sweep(text, date(2026, 1, day), [], ["x" * 400_000]) + f"Mine {day}.\n"
    assert "2026-01-02" not in text and "2026-01-03" in text
    assert text.startswith("Mine.\n\nMine 1.\n\nMine 2.\n")
