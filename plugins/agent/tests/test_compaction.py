import asyncio
import re

import pytest

from openclaw import RpcError
from openclaw_testkit import Answer, Failure, plugin

LONG = "filler " * 400


def defaults(**options):
    return {"agents": {"defaults": options}}


def is_summary(request):
    return not request.tools


def is_flush(request):
    return any("about to be compacted" in each.text for each in request.messages)


@pytest.fixture
def script(model):
    """Summaries and silent turns get their own answers; `script.reply` answers the rest."""

    def script(request):
        if is_summary(request):
            return script.summary
        return script.flush(request) if is_flush(request) else script.reply(request)

    script.summary, script.flush, script.reply = "SUMMARY", lambda r: "NO_REPLY", lambda r: "ok"
    model.respond = script
    return script


async def test_compact_keeps_the_transcript_and_renews_the_prompt(start, model, claw, script, said):
    client = await start()
    await client.ask("task A")
    await client.ask("task B")
    (claw.workspace / "SOUL.md").write_text("A new soul.")

    assert (await client.ask("/compact mind the tea")).startswith("Compacted")
    await start.host.stop()
    client = await start()
    await client.ask("go on")

    summary, after = model.requests[-2:]
    assert "mind the tea" in summary.system
    assert "task A" in summary.last
    assert "A new soul." in after.system
    assert "SUMMARY" in after.messages[0].text
    assert said(after)[1:] == ["task B", "go on"]
    history = await client.call("chat.history", sessionKey="main")
    assert history["messages"][0]["content"][0]["text"] == "task A"


async def test_near_the_limit_it_fires_in_mid_task_and_keeps_the_request(
    start, model, claw, script
):
    client = await start(defaults(contextTokens=8000))
    (claw.workspace / "big").write_text(LONG)
    await client.ask("task A")
    rounds = iter(range(20))
    script.reply = lambda r: (
        Answer(calls=[("read", {"path": "big"})]) if next(rounds) < 19 else "B done"
    )

    assert await client.ask("task B, word for word") == "B done"

    assert [each["plan"].reason for each in claw.hooks.of("before_compaction")][:2] == [
        "threshold"
    ] * 2
    for request in model.requests[1:]:
        if not is_summary(request):
            assert request.raw.count(b"task B, word for word") == 1
            assert "## AGENTS.md" in request.system
            assert request.tokens < 8000
    assert b"task A" not in model.requests[-1].raw
    live = model.requests[-1].body["messages"]
    await start.host.stop()
    script.reply = lambda request: "ok"
    await (await start(defaults(contextTokens=200_000))).ask("after a restart")
    assert model.requests[-1].body["messages"][: len(live)] == live


async def test_an_overflow_compacts_in_pieces_and_retries(start, model, claw, script, said):
    client = await start()
    for number in range(20):
        await client.ask(f"fact-{number}. {LONG}")
    model.context_window = 6000

    assert await client.ask("and now?") == "ok"

    fitting = [each for each in model.requests if is_summary(each) and each.tokens <= 6000]
    assert len(fitting) > 1
    assert all(any(f"fact-{n}." in each.last for each in fitting) for n in range(20))
    assert "SUMMARY" in fitting[-1].last
    assert said(model.requests[-1])[1:] == ["and now?"]
    assert claw.hooks.of("before_compaction")[0]["plan"].reason == "overflow"


async def test_a_message_that_can_never_fit_says_so_and_the_next_works(start, model, script):
    client = await start()
    model.context_window = 6000

    with pytest.raises(RpcError, match="Send a shorter message"):
        await client.ask(LONG * 20)

    assert await client.ask("never mind") == "ok"


async def test_a_rate_limit_that_speaks_of_tokens_is_no_overflow(start, model, claw):
    client = await start(
        defaults(model={"primary": "scripted/test", "fallbacks": ["scripted/other"]})
    )
    await client.ask("one")
    model.add(Failure(429, "request reached token limit"))

    assert await client.ask("two") == "ok"

    assert claw.hooks.of("before_compaction") == []


@pytest.mark.parametrize("summary", [Failure(400, "no summaries today"), "", "NO_REPLY"])
async def test_a_failed_summary_leaves_the_history_and_is_reported(
    start, model, script, said, summary
):
    client = await start()
    await client.ask("one")
    await client.ask("two")
    script.summary = summary

    with pytest.raises(RpcError, match="history is unchanged"):
        await client.ask("/compact")

    await client.ask("three")
    assert said(model.requests[-1]) == ["one", "two", "three"]


async def test_a_failure_near_the_limit_is_told_beside_the_reply(start, model, script):
    client = await start(defaults(contextTokens=8000))
    script.summary = Failure(400, "no summaries today")
    await client.ask(LONG * 8)

    reply = await client.ask("two")

    assert reply.startswith("ok\n\nNote: compaction failed")
    assert "no summaries today" in reply


async def test_a_summary_that_never_comes_ends_at_its_deadline(
    start, model, script, clock, text_of
):
    client = await start(defaults(compaction={"timeoutSeconds": 55}), clock=clock)
    await client.ask("one")
    await client.ask("two")
    script.summary = Answer(hold=asyncio.Event())
    stuck, behind = await client.send("/compact"), await client.send("three")
    await model.wait_for(4)

    await clock.expire(55)

    assert "did not finish within 55 s" in (await client.final(stuck))["errorMessage"]
    assert text_of(await client.final(behind)) == "ok"


async def test_hooks_instruct_retry_and_rewrite_the_summary(start, model, script):
    def after(compaction):
        if compaction.attempt == 1:
            return compaction.replace(retry=True, instructions="shorter")
        return compaction.replace(summary=f"{compaction.summary} (checked)")

    before = lambda plan: plan.replace(instructions="in French")  # noqa: E731
    client = await start(editor=plugin(before_compaction=before, after_compaction=after))
    for text in ("one", "two", "/compact", "three"):
        await client.ask(text)

    assert [each.system.split("\n")[-1] for each in model.requests if is_summary(each)] == [
        "in French",
        "shorter",
    ]
    assert "SUMMARY (checked)" in model.requests[-1].messages[0].text


async def test_compact_counts_the_prompt_in_both_of_its_figures(start, script):
    client = await start()
    await client.ask(LONG)
    await client.ask(LONG)
    script.summary = LONG
    await client.ask("/compact")  # After this, no provider has counted the context.
    script.summary = "SUMMARY"

    answer = await client.ask("/compact")

    before, after = (int(each.replace(",", "")) for each in re.findall(r"\d[\d,]*", answer))
    assert before > after


async def test_a_hook_cannot_retry_for_ever(start, model, script):
    again = plugin(after_compaction=lambda compaction: compaction.replace(retry=True))
    client = await start(again=again)
    for text in ("one", "two", "/compact"):
        await client.ask(text)

    assert sum(map(is_summary, model.requests)) == 3


async def test_a_silent_turn_adds_to_the_notes_first_and_can_do_nothing_else(
    start, model, claw, script
):
    client = await start({"tools": {"exec": {"security": "full", "ask": "off"}}})
    (claw.workspace / "memory").mkdir()
    (claw.workspace / "memory/2026-01-01.md").write_text("- earlier\n")
    calls = [
        ("write", {"path": "memory/2026-01-01.md", "content": "- likes tea\n"}),
        ("write", {"path": "SOUL.md", "content": "gone"}),
        ("exec", {"command": "echo gone > SOUL.md"}),
    ]
    script.flush = lambda r: "Saved them." if r.messages[-1].role == "tool" else Answer(calls=calls)
    for text in ("one", "two", "/compact", "three"):
        await client.ask(text)

    assert (claw.workspace / "memory/2026-01-01.md").read_text() == "- earlier\n\n- likes tea\n"
    assert "Character" in (claw.workspace / "SOUL.md").read_text()
    assert [is_flush(each) for each in model.requests] == [0, 0, 1, 1, 0, 0]
    assert "Saved them" not in str(client.events)


@pytest.mark.parametrize(
    ("options", "fires"),
    [
        ({}, False),
        ({"reserveTokensFloor": 0}, False),
        ({"reserveTokensFloor": 95_000}, True),
        ({"reserveTokensFloor": 95_000, "reserveTokens": 1000}, True),
        ({"reserveTokensFloor": 1000, "reserveTokens": 95_000}, True),
        ({"memoryFlush": {"softThresholdTokens": 75_000}}, True),
        ({"memoryFlush": {"softThresholdTokens": 75_000, "enabled": False}}, False),
    ],
)
async def test_the_reserve_its_floor_and_the_room_for_notes_set_when_it_fires(
    start, claw, script, options, fires
):
    client = await start(defaults(contextTokens=100_000, compaction=options))

    await client.ask(LONG * 40)
    await client.ask("two")

    assert bool(claw.hooks.of("before_compaction")) == fires


async def test_one_result_cannot_fill_a_small_window(start, model, claw, script):
    client = await start(defaults(contextTokens=8000))
    model.context_window = 8000
    (claw.workspace / "big").write_text("The start.\n" + (LONG + "\n") * 20)
    model.add(Answer(calls=[("read", {"path": "big"})]))

    await client.ask("what is in big?")

    assert len(model.requests) == 2
    assert model.requests[1].last.startswith("The start.")
    assert "truncated" in model.requests[1].last


@pytest.mark.plugins("memory-core", "memory-sqlite")
async def test_the_silent_turn_saves_through_memory_where_that_is_installed(start, claw, script):
    client = await start()
    save = Answer(calls=[("memory_save", {"text": "likes oolong"})])
    script.flush = lambda request: save if "with `memory_save`" in request.last else "NO_REPLY"
    for text in ("one", "two", "/compact"):
        await client.ask(text)

    (note,) = claw.workspace.glob("memory/*.md")
    assert "likes oolong" in note.read_text()
