import os
from pathlib import Path

import pytest

from openclaw_memory_core.api import Reader
from openclaw_testkit.contracts import MemoryBackendContract
from openclaw_testkit.memory import MemoryBench


def using(model):
    search = {"provider": "local", "model": str(model)}
    return {"agents": {"defaults": {"memorySearch": search}}}


@pytest.fixture
def folder():
    folder = Path(os.environ.get("CLAW_TEST_MODELS", ""), "all-MiniLM-L6-v2")
    if not folder.is_dir():
        reason = "CLAW_TEST_MODELS does not name a folder that .ci/models has prepared"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return folder


@pytest.mark.heavy("real model")
class TestSqliteWithTheRealModel(MemoryBackendContract):
    backend = "sqlite"

    @pytest.fixture
    def config(self, folder):
        return using(folder)

    async def test_a_question_finds_a_note_that_shares_no_word(self, bench):
        bench.write("MEMORY.md", "- Our puppy answers to Biscuit.\n")
        assert (await bench.search("What is my dog called?"))[0].path == "MEMORY.md"

    async def test_the_end_of_a_long_line_counts(self, bench):
        padding = "and so on, " * 45
        bench.write("memory/pet.md", padding + "our puppy barks and chews bones")
        bench.write("memory/tax.md", padding + "the invoice and taxes are overdue")
        for query, wanted in (("dog", ["pet", "tax"]), ("accounting", ["tax", "pet"])):
            found = [Path(hit.path).stem for hit in await bench.search(query)]
            assert next(name for name in found if name in wanted) == wanted[0]


@pytest.mark.heavy("real model")
async def test_a_model_in_the_hubs_cache_is_used_by_name_offline(claw, folder, tmp_path):
    repository = tmp_path / "hub/models--Xenova--all-MiniLM-L6-v2"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs/main").write_text("0" * 40)
    (repository / "snapshots").mkdir()
    (repository / "snapshots" / ("0" * 40)).symlink_to(folder.resolve())
    claw.env |= {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    claw.configure({"agents": {"defaults": {"memorySearch": {"provider": "local"}}}})
    MemoryBench(claw, "sqlite").write("MEMORY.md", "Our puppy answers to Biscuit.")

    assert (await claw.run("memory", "index")).code == 0
    assert "Biscuit" in (await claw.run("memory", "search", "dog")).stdout


async def test_a_folder_without_a_model_leaves_keywords_and_says_why(claw, tmp_path):
    bench = MemoryBench(claw, "sqlite")
    bench.write("MEMORY.md", "walnuts")
    await bench.start(using(tmp_path))

    found = await bench.memory.search(Reader.owner(), "walnuts")

    assert found.results and "needs tokenizer.json" in found.degraded
