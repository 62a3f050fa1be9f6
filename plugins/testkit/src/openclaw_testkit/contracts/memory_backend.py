"""The contract suite for memory backends.

Every search insists that this backend answered in full, so the fallback cannot pass for it.
"""

import os
import shutil
from collections.abc import Mapping
from typing import Any, ClassVar

import pytest
import pytest_asyncio

from openclaw import ClawError
from openclaw_testkit.contracts.base import Contract, registered
from openclaw_testkit.memory import OWNER, MemoryBench, guest, owner_of
from openclaw_testkit.scratch import Scratch

_OTHER_NOTES = {
    "memory/2025-03-01.md": "- Bought rye bread and walnuts at the market.\n",
    "memory/2025-03-02.md": "- The bicycle needs a new chain before spring.\n",
    "memory/2025-03-03.md": "- 今天下雨，晚上看了一部电影。\n",
}


class MemoryBackendContract(Contract):
    """The tests that every memory backend must pass.

    Subclass it as `Test...`, with the name of the `backend`.
    """

    backend: ClassVar[str]

    @pytest_asyncio.fixture
    async def bench(self, claw: Scratch, config: Mapping[str, Any]) -> MemoryBench:
        bench = MemoryBench(claw, self.backend)
        for path, text in _OTHER_NOTES.items():
            bench.write(path, text)
        keywords = {"defaults": {"memorySearch": {"provider": "none"}}}
        agents = {**keywords, "list": [{"id": "main"}, {"id": "b"}]}
        await bench.start({"agents": agents, "memory": {"backend": self.backend}}, config)
        registered(bench.host, bench.host.registry.memory_backends, self.backend)
        return bench

    async def test_a_whole_question_finds_its_answer(self, bench: MemoryBench) -> None:
        bench.write("MEMORY.md", "- Priya's passport expires in November.\n")
        assert (await bench.best("When does Priya's passport expire?")).path == "MEMORY.md"

    async def test_a_hit_cites_the_lines_that_hold_it(self, bench: MemoryBench) -> None:
        lines = [f"- Entry {n}: watered the plants and swept the yard." for n in range(1, 121)]
        lines[89] = "- The locksmith is called Okonkwo."
        bench.write("memory/2025-04-01.md", "\ufeff" + "\r\n".join(lines))
        hit = await bench.best("locksmith Okonkwo")
        assert hit.path == "memory/2025-04-01.md" and 0 <= hit.score <= 1
        assert 1 < hit.start_line <= 90 <= hit.end_line
        assert hit.text == "\n".join(lines[hit.start_line - 1 : hit.end_line])
        assert await bench.memory.get(OWNER, hit.path) == "\n".join(lines)

    async def test_a_change_on_disk_is_seen_at_once(self, bench: MemoryBench) -> None:
        await bench.search("bread")
        file = bench.write("memory/trips/new.md", "- The ferry leaves from Tallinn.\n")
        assert "Tallinn" in await bench.text_at_once("ferry")
        before = file.stat()
        bench.write("memory/trips/new.md", "- The ferry leaves from Rostock.\n")
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns + (os.name == "nt") * 1000))
        text = await bench.text_at_once("ferry")
        assert "Rostock" in text and "Tallinn" not in text
        file.unlink()
        assert "ferry" not in await bench.text_at_once("ferry")

    async def test_deleted_notes_crowd_out_no_other(self, bench: MemoryBench) -> None:
        files = [bench.write(f"memory/old-{n}.md", f"- Ferry timetable {n}.\n") for n in range(60)]
        await bench.search("ferry timetable")
        for file in files:
            file.unlink()
        bench.write("MEMORY.md", "- The ferry leaves from Rostock.\n")
        assert "Rostock" in await bench.text("ferry timetable")

    async def test_chinese_japanese_and_korean_are_found(self, bench: MemoryBench) -> None:
        notes = {
            "周五在杭州开预算会议": ["杭州", "预算会议", "杭州budget会议"],
            "我的猫叫团子": ["猫", "我的猫叫什么名字？"],
            "来週は京都でラーメンを食べる": ["京都", "ラーメン"],
            "금요일에 부산에서 친구를 만난다": ["부산", "친구"],
        }
        for number, note in enumerate(notes):
            bench.write(f"memory/note-{number}.md", note)
        for note, queries in notes.items():
            for query in queries:
                assert (await bench.best(query)).text == note, query

    async def test_ids_and_symbols_are_found(self, bench: MemoryBench) -> None:
        symbols = ["PROJ-4821", "PROJ-4822", "ERR_CONN_RESET", "getUserById", "a828e60", "v2.14.1"]
        for number, symbol in enumerate(symbols):
            bench.write(f"memory/note-{number}.md", f"- Look into `{symbol}` tomorrow.\n")
        for symbol in symbols:
            assert symbol in (await bench.best(symbol)).text, symbol

    async def test_a_query_is_never_syntax(self, bench: MemoryBench) -> None:
        for query in ('"walnuts', "walnuts' OR 1=1 --", "-walnuts", "text:walnuts* NEAR( ^ {"):
            assert "walnuts" in await bench.text(query), query
        for query in ("--help", "?!", "AND", "\\", "a\0b", "lex: x\nvec: $(y)"):
            await bench.search(query)

    async def test_scopes_are_kept_apart(self, bench: MemoryBench) -> None:
        ann, bob = guest("ann", "acme"), guest("bob", "umbra")
        bench.write("MEMORY.md", "- The door code is heron.\n")
        bench.write("orgs/acme/MEMORY.md", "- The door code is otter.\n")
        await bench.memory.save(bob, "The door code is lynx.")
        for reader, own in ((OWNER, "heron"), (ann, "otter"), (bob, "lynx")):
            text = await bench.text("door code", reader)
            assert [word for word in ("heron", "otter", "lynx") if word in text] == [own]
        for path in ("MEMORY.md", "orgs/acme/MEMORY.md", "orgs/umbra/../../MEMORY.md"):
            with pytest.raises(ClawError):
                await bench.memory.get(bob, path)

    async def test_agents_are_kept_apart(self, bench: MemoryBench) -> None:
        other = owner_of("b")
        await bench.memory.save(OWNER, "The door code is heron.")
        await bench.memory.save(other, "The door code is otter.")
        for reader, own in ((OWNER, "heron"), (other, "otter")):
            text = await bench.text("door code", reader)
            assert [word for word in ("heron", "otter") if word in text] == [own]

    async def test_deleting_the_index_loses_nothing(self, bench: MemoryBench) -> None:
        assert "walnuts" in await bench.text("walnuts")
        await bench.host.stop()
        shutil.rmtree(bench.host.paths.cache / "memory")
        await bench.start()
        assert "walnuts" in await bench.text("walnuts")

    async def test_a_restart_sees_what_changed_meanwhile(self, bench: MemoryBench) -> None:
        await bench.search("walnuts")
        await bench.host.stop()
        (bench.claw.workspace / "memory/2025-03-01.md").unlink()
        bench.write("MEMORY.md", "- Allergic to hazelnuts.\n")
        await bench.start()
        assert "walnuts" not in await bench.text("walnuts")
        assert "hazelnuts" in await bench.text("hazelnuts")
        assert "bicycle" in await bench.text("bicycle")
