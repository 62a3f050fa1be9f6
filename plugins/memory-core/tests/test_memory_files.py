import os
import random
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from openclaw import ClawError
from openclaw_memory_core.api import Reader
from openclaw_memory_core.watch import watch_folder

OWNER = Reader.owner()


@pytest.mark.parametrize(("mark", "end"), [("", "\n"), ("\ufeff", "\r\n")])
async def test_a_file_keeps_the_way_it_was_saved(bench, mark, end):
    file = bench.write("MEMORY.md", f"{mark}# Notes{end}- Café Zürich")
    await bench.start()

    assert await bench.memory.save(OWNER, "Tea", lasting=True) == "MEMORY.md#L3-L3"
    await bench.memory.rewrite("main", "MEMORY.md", lambda text: text.replace("Notes", "Facts"))

    assert file.read_bytes().decode() == f"{mark}# Facts{end}- Café Zürich{end}- Tea{end}"
    for query in ("cafe", "ZU\u0308RICH", "ｔｅａ"):
        assert await bench.text(query) == "# Facts\n- Café Zürich\n- Tea"


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
async def test_an_unreadable_file_is_named_and_stops_nothing(bench, model, use, encoding):
    bench.write("memory/good.md", "Café Luna")
    bad = bench.write("MEMORY.md", "")
    bad.write_bytes(raw := "Café Sol".encode(encoding))
    await bench.start(model.config)

    found = await use("memory_search", {"query": "cafe"})

    assert "MEMORY.md is not UTF-8" in found and "Café Luna" in found
    assert "MEMORY.md is not UTF-8" in model.requests[0].system
    assert "not UTF-8" in await use("memory_save", {"text": "x", "lasting": True})
    assert bad.read_bytes() == raw
    bench.write("MEMORY.md", "Café Sol")
    assert "Sol" in await bench.text("cafe")


@pytest.mark.skipif(os.name != "posix", reason="it needs a named pipe and links")
async def test_only_plain_notes_within_the_scope_are_indexed(bench, claw, tmp_path):
    for path in ("memory/.dreams/a.md", "memory/a.txt", "AGENTS.md", "orgs/acme/MEMORY.md"):
        bench.write(path, "walnuts")
    (tmp_path / "outside.md").write_text("walnuts")
    (claw.workspace / "memory/out.md").symlink_to(tmp_path / "outside.md")
    (claw.workspace / "memory/loop.md").symlink_to("loop.md")
    (claw.workspace / "memory/up").symlink_to(claw.workspace)
    os.mkfifo(claw.workspace / "memory/pipe.md")
    await bench.start()

    found = await bench.memory.search(OWNER, "walnuts")

    assert not found.results
    assert sorted(each.split()[0] for each in found.skipped) == [
        f"memory/{name}" for name in ("loop.md", "out.md", "pipe.md", "up")
    ]
    for path in ("memory/.dreams/a.md", "AGENTS.md", "memory/out.md", "memory/up/AGENTS.md", "\0"):
        with pytest.raises(ClawError):
            await bench.memory.get(OWNER, path)
    with pytest.raises(ClawError, match="outside the workspace"):
        await bench.memory.append("main", "../outside.md", "x")


async def test_extra_paths_are_searched_for_the_agent_that_names_them(bench, tmp_path):
    outside = bench.write(str(tmp_path / "vault/deep/plan.md"), "walnuts in the vault")
    bench.write("projects/shed.md", "walnuts in the shed")
    own = {"extraPaths": [str(tmp_path / "vault"), "projects", "missing"]}
    await bench.start({"agents": {"list": [{"id": "main", "memorySearch": own}, {"id": "b"}]}})

    found = await bench.memory.search(OWNER, "walnuts")

    assert {hit.path for hit in found.results} == {outside.as_posix(), "projects/shed.md"}
    assert [each.partition(":")[0] for each in found.skipped] == ["missing"]
    assert await bench.memory.get(OWNER, outside.as_posix()) == "walnuts in the vault"
    assert not await bench.search("walnuts", Reader.owner("b"))


@pytest.mark.parametrize("seed", range(4))
async def test_every_word_is_found_at_the_lines_that_are_cited(bench, searching, seed):
    choose, words = random.Random(seed), iter(f"w{n}x" for n in range(10_000))
    lengths = choose.choices([0, 0, 1, 3, 10, 25, 80], k=40)
    lines = [choose.choice([" ", "，"]).join(next(words) for _ in range(n)) for n in lengths]
    bench.write("MEMORY.md", "\n".join(f"{line} all" if line else "" for line in lines))
    await bench.start(searching(chunking={"tokens": 40, "overlap": seed * 6}))
    lines = (await bench.memory.get(OWNER, "MEMORY.md")).split("\n")

    for word in choose.sample([f"w{n}x" for n in range(sum(lengths))], 40):
        assert word in await bench.text_at_once(word)
    hits = (await bench.memory.search(OWNER, "all", limit=50)).results
    cited = [n for hit in hits for n in range(hit.start_line, hit.end_line + 1)]
    for hit in hits:
        whole = "\n".join(lines[hit.start_line - 1 : hit.end_line])
        assert hit.text == whole or (hit.start_line == hit.end_line and hit.text in whole)
    short = [n for n in cited if lengths[n - 1] <= 10]
    assert len(short) == len(set(short))


async def test_results_follow_any_run_of_changes_by_another_program(bench, claw):
    choose, notes = random.Random(0), {}
    await bench.start()
    for step in range(80):
        path = f"memory/{choose.choice(['', 'sub/'])}{choose.randrange(4)}.md"
        action = choose.random()
        if action < 0.65:
            bench.write(path, text := f"walnut {step:03}")
            notes[path] = text
        elif action < 0.8 and notes:
            (claw.workspace / (gone := choose.choice(list(notes)))).unlink()
            del notes[gone]
        elif action < 0.9 and notes:
            (claw.workspace / (old := choose.choice(list(notes)))).replace(bench.write("new", ""))
            (claw.workspace / "new").replace(bench.write(path, ""))
            notes[path] = notes.pop(old)
        else:
            shutil.rmtree(claw.workspace / "memory/sub", ignore_errors=True)
            notes = {path: text for path, text in notes.items() if "sub/" not in path}
        found = await bench.memory.search(OWNER, "walnut")
        assert {hit.path: hit.text for hit in found.results} == notes


async def test_a_day_is_found_by_its_date_and_languages_by_their_names(bench):
    bench.write("memory/2024-03-07.md", "Dinner with Ines. Wrote some C.")
    bench.write("memory/2024-08-19.md", "Dinner with Tomas. Wrote some C++.")
    bench.write("memory/hindi.md", "मुझे किताब पसंद है")
    bench.write("memory/thai.md", "ฉันชอบกินข้าวผัด")
    await bench.start()

    assert "Ines" in (await bench.search("Who came to dinner in March?"))[0].text
    assert "Tomas" in (await bench.search("dinner on 2024-08-19"))[0].text
    for query, name in [("C++", "2024-08-19"), ("किताब", "hindi"), ("ข้าวผัด", "thai")]:
        assert [hit.path for hit in await bench.search(query)] == [f"memory/{name}.md"]


@pytest.mark.skipif(os.name != "posix", reason="it needs links")
async def test_a_large_folder_is_as_fresh_as_a_small_one(bench, claw, tmp_path):
    for number in range(300):
        bench.write(f"memory/{number}.md", "nothing")
    (tmp_path / "twin.md").hardlink_to(claw.workspace / "memory/1.md")
    (claw.workspace / "memory/link.md").symlink_to(bench.write("USER.md", "nothing"))
    await bench.start()
    edits = {"memory/7.md": "memory/7.md", str(tmp_path / "twin.md"): "memory/1.md"}
    edits |= {"USER.md": "memory/link.md", "memory/new.md": "memory/new.md"}

    for number, (written, seen) in enumerate([*edits.items()] * 3):
        await bench.search("nothing")
        bench.write(written, f"word{number}")
        found = await bench.memory.search(OWNER, f"word{number}")
        assert seen in [hit.path for hit in found.results]


@pytest.mark.skipif(os.name != "posix", reason="it needs a limit on the size of files")
async def test_a_save_that_fills_the_disk_leaves_the_note_as_it_was(bench):
    import resource

    file = bench.write("MEMORY.md", before := "- padding\n" * 1_000_000)
    await bench.start()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 4, limits[1]))
    try:
        with pytest.raises(ClawError, match="cannot be written"):
            await bench.memory.save(OWNER, "周五在杭州", lasting=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert file.stat().st_size == len(before)
    assert await bench.memory.save(OWNER, "x", lasting=True) == "MEMORY.md#L1000001-L1000001"


@pytest.mark.skipif(os.name != "posix", reason="it needs links")
async def test_a_linked_folder_that_extra_paths_names_is_no_problem(
    bench, claw, tmp_path, searching
):
    note = bench.write(str(tmp_path / "vault/plan.md"), "walnuts")
    claw.workspace.mkdir(parents=True, exist_ok=True)
    (claw.workspace / "memory").symlink_to(note.parent)
    await bench.start(searching(extraPaths=[str(note.parent)]))

    found = await bench.memory.search(OWNER, "walnuts")

    assert ([hit.path for hit in found.results], found.skipped) == ([note.as_posix()], ())
    await bench.memory.append("main", "memory/.dreams/a.json", "{}")
    assert (note.parent / ".dreams/a.json").read_text() == "{}\n"


@pytest.mark.skipif(not os.path.ismount("/dev/shm"), reason="it needs Linux and a local folder")
def test_a_watch_reports_each_write_at_once():
    with TemporaryDirectory(dir="/dev/shm") as folder:
        watch = watch_folder(folder)
        assert not watch.has_changed()
        Path(folder, "a.md").touch()
        assert watch.has_changed() and not watch.has_changed()
    assert watch_folder("/proc") is None
