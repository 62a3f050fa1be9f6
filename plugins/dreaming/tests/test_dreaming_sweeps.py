import re

import pytest

from openclaw import Caller, ConfigError
from openclaw_memory_core.api import Reader


async def test_what_is_recalled_is_promoted_once_and_explained(bench):
    own = "\ufeff# Mine\r\n\r\n*  I like  tea\nno line end"
    bench.write("MEMORY.md", own)
    note = bench.read(bench.note)
    await bench.begin()
    await bench.recall()
    assert list(bench.candidates) == [bench.fact]
    await bench.wait(14.9)
    assert bench.read("MEMORY.md") == own
    await bench.wait(0.2)
    added = f"\r\n\r\n## Promoted From Short-Term Memory (2026-03-02)\r\n\r\n- {bench.fact}\r\n"
    assert bench.read("MEMORY.md") == own + added
    diary = bench.read("DREAMS.md")
    assert bench.fact in diary and f"{bench.note}#L4; recalls 4, queries 4, days 1" in diary
    # .3 + .24 ln5/ln11 + .15 * .8 + .15 * .97 + .1 * .2 + .06, and .06 for being fresh
    assert float(re.search(r"Score ([\d.]+)", diary)[1]) == pytest.approx(0.8665, abs=0.001)
    assert "relevance 1.00, frequency 0.67, diversity 0.80, recency 0.97" in diary
    await bench.recall()
    await bench.wait(24)
    after = [bench.read(path) for path in ("MEMORY.md", "DREAMS.md", bench.note)]
    assert after == [own + added, diary, note]


async def test_the_timer_alone_starts_a_sweep(bench):
    await bench.begin(frequency="10 12 * * *")
    await bench.recall()
    await bench.clock.expire(600)
    await bench.host.stop()
    assert bench.fact in bench.read("MEMORY.md")


@pytest.mark.parametrize("ending", [".", " soon."])
async def test_a_deleted_promotion_does_not_come_back(bench, ending):
    await bench.begin()
    await bench.recall()
    await bench.wait(24)
    assert bench.fact in bench.read("MEMORY.md")
    bench.write("MEMORY.md", "- Only this.\n")
    bench.write(bench.note, f"- {bench.fact[:-1]}{ending}\n")
    await bench.recall()
    await bench.wait(24)
    assert bench.read("MEMORY.md") == "- Only this.\n"


async def test_the_text_must_still_be_in_its_note(bench):
    await bench.begin()
    await bench.recall()
    bench.write(bench.note, "- Priya has her new passport.\n")
    await bench.wait(24)
    assert (bench.read("MEMORY.md"), bench.candidates) == ("", {})


async def test_chat_is_never_promoted_and_chinese_is(bench):
    bench.write(bench.note, f"user: {bench.fact}\n\n- 周五在杭州开预算会议\n")
    await bench.begin()
    await bench.recall(*bench.queries, "杭州", "预算", "会议", "周五")
    await bench.wait(24)
    assert bench.read("MEMORY.md").splitlines()[2:] == ["- 周五在杭州开预算会议"]


async def test_one_query_repeated_in_a_day_is_not_enough(bench):
    await bench.begin(minScore=0)
    await bench.recall(*["passport"] * 10)
    for _ in range(2):
        await bench.wait(24)
        assert not bench.read("MEMORY.md")
        await bench.recall("passport")
    await bench.wait(24)
    assert bench.fact in bench.read("MEMORY.md")


async def test_a_sweep_promotes_ten_at_most(bench):
    bench.write(bench.note, "".join(f"- Locker {n} has the code word{n}.\n" for n in range(12)))
    await bench.begin(minScore=0, minRecallCount=1, minUniqueQueries=1)
    await bench.recall(*(f"word{n}" for n in range(12)))
    for count in (10, 12):
        await bench.wait(24)
        assert bench.read("MEMORY.md").count("Locker") == count


@pytest.mark.parametrize(
    "who",
    [
        {},
        {"is_owner": True, "in_group": True},
        {"is_owner": True, "is_remote_session": True},
        {"in_group": True, "is_trusted_group": True},
    ],
)
async def test_only_an_owners_recalls_count(bench, who):
    await bench.begin()
    caller = Caller(user_id="ann", source_channel="chat", **who)
    reader = Reader(caller=caller, session_key="agent:main:ann")
    await bench.memory.save(reader, "My passport is blue.", scope="session")
    await bench.recall(reader=reader)
    assert not (bench.claw.workspace / "memory/.dreams").exists()


async def test_the_sweep_keeps_the_users_time_zone(bench):
    await bench.begin({"agents": {"defaults": {"userTimezone": "Asia/Shanghai"}}}, timezone=None)
    await bench.recall()
    await bench.wait(6.9)
    assert not bench.read("MEMORY.md")
    await bench.wait(0.2)
    assert "(2026-03-02)" in bench.read("MEMORY.md")


@pytest.mark.parametrize(("days", "promoted"), [(5, 10), (31, 0)])
async def test_downtime_is_made_up_by_one_sweep_unless_recalls_are_stale(bench, days, promoted):
    bench.write(bench.note, "".join(f"- Locker {n} has the code word{n}.\n" for n in range(12)))
    await bench.begin(minScore=0, minRecallCount=1, minUniqueQueries=1)
    await bench.recall(*(f"word{n}" for n in range(12)))
    await bench.host.stop()
    await bench.clock.advance(days * 86_400)
    await bench.start(clock=bench.clock)
    await bench.wait(1)
    assert bench.read("MEMORY.md").count("Locker") == promoted


async def test_it_is_off_until_an_owner_turns_it_on(bench):
    await bench.start(clock=bench.clock)
    await bench.say("/dreaming on", "agent:main:guest", is_owner=False)
    await bench.recall()
    await bench.wait(48)
    assert "is off" in await bench.say("/dreaming")
    assert not (bench.claw.workspace / "memory/.dreams").exists()
    assert "Next sweep: 2026-03-0" in await bench.say("/dreaming on")
    await bench.recall()
    assert "is off" in await bench.say("/dreaming off")
    await bench.recall()
    await bench.wait(48)
    assert bench.candidates[bench.fact]["recalls"] == 4 and not bench.read("MEMORY.md")
    assert "/dreaming status" in await bench.say("/dreaming sideways")


async def test_a_newer_format_is_left_alone_and_reported(bench):
    path, text = "memory/.dreams/claw-signals.json", '{"version": 2}'
    bench.write(path, text)
    await bench.begin()
    await bench.recall()
    assert "newer release" in await bench.say("/dreaming status")
    assert bench.read(path) == text


@pytest.mark.parametrize("setting", [{"frequency": "daily"}, {"timezone": "Mars/Olympus"}])
async def test_a_wrong_setting_is_named(bench, setting):
    with pytest.raises(ConfigError, match=next(iter(setting))):
        await bench.begin(**setting)


async def test_a_correction_of_a_promoted_fact_is_promoted_too(bench):
    await bench.begin(minScore=0)
    await bench.recall()
    await bench.wait(24)
    bench.write(bench.note, f"- {(corrected := bench.fact.replace('November', 'October'))}\n")
    await bench.recall()
    await bench.wait(24)
    assert corrected in bench.read("MEMORY.md")
