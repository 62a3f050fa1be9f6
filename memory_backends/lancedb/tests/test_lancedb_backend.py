import pytest

from openclaw import ClawError
from openclaw_testkit.contracts import MemoryBackendContract
from openclaw_testkit.embeddings import FakeEmbeddings
from openclaw_testkit.memory import OWNER, MemoryBench

LANCEDB = {"memory": {"backend": "lancedb"}}


@pytest.fixture
async def server():
    async with FakeEmbeddings() as server:
        server.synonyms["automobile"] = "car"
        yield server


class TestKeywords(MemoryBackendContract):
    backend = "lancedb"


class TestHybrid(MemoryBackendContract):
    backend = "lancedb"

    @pytest.fixture
    def config(self, server):
        return LANCEDB | server.config()


@pytest.fixture
async def bench(claw, server):
    bench = MemoryBench(claw, "lancedb")
    bench.write("memory/car.md", "- The car is at the garage.\n")
    bench.write("memory/tea.md", "- Ann drinks green tea.\n")
    await bench.start(LANCEDB, server.config())
    return bench


def files_of(bench):
    return [file for file in (bench.host.paths.cache / "memory").rglob("*") if file.is_file()]


async def test_meaning_is_lost_with_the_embedder_and_returns_with_it(bench, server, monkeypatch):
    monkeypatch.setattr("openclaw_commons.hybrid.CATCH_UP_SECONDS", 45)  # It is real time.
    assert "garage" in await bench.text("automobile")
    server.is_down = True
    bench.write("memory/rent.md", "- Rent a car in Porto.\n")
    found = await bench.memory.search(OWNER, "Porto")
    assert found.backend == "lancedb" and "keywords only" in found.degraded
    assert "Porto" in found.results[0].text
    with pytest.raises(ClawError, match="503"):
        await bench.memory.index(OWNER)
    server.is_down = False
    assert "Porto" in await bench.text_at_once("automobile")


async def test_a_new_model_is_taken_up_in_the_background(bench, server):
    for number in range(150):
        bench.write(f"memory/{number}.md", f"- Entry {number}.\n")
    await bench.search("car")
    server.dimensions = 128
    server.batches_may_pass.clear()
    bench.claw.configure(server.config(model="another"))
    await bench.host.refresh_config()
    found = await bench.memory.search(OWNER, "garage")
    assert found.degraded == "0 of 152 chunks are embedded so far"
    assert "garage" in found.results[0].text
    (status,) = await bench.memory.status(OWNER)
    assert status["progress"] == {"task": "embedding", "done": 0, "total": 152}
    server.batches_may_pass.set()
    assert "garage" in await bench.text("automobile")
    (status,) = await bench.memory.status(OWNER)
    assert (status["progress"], status["embedded"]) == (None, 152)
    assert len(list(bench.host.paths.cache.rglob("vectors-*.lance"))) == 1


async def test_only_new_text_is_embedded_even_after_a_restart(bench, server):
    await bench.search("tea")
    await bench.host.stop()
    server.requests.clear()
    (bench.claw.workspace / "memory/car.md").rename(bench.claw.workspace / "memory/moved.md")
    bench.write("memory/tea.md", "- Ann drinks black tea.\n")
    await bench.start()
    assert (await bench.search("automobile"))[0].path == "memory/moved.md"
    assert [r.texts for r in server.requests] == [["- Ann drinks black tea."], ["automobile"]]


async def test_vectors_of_another_size_say_what_to_do(bench, server):
    await bench.search("tea")
    server.dimensions = 32
    assert "index --force" in (await bench.memory.search(OWNER, "tea")).degraded
    await bench.memory.index(OWNER, rebuild=True)
    assert "garage" in await bench.text("automobile")


async def test_a_path_is_never_a_filter(bench):
    file = bench.write("memory/x') OR ('1'='1 %_ 猫.md", "- The ferry leaves at nine.\n")
    assert (await bench.search("ferry"))[0].path == f"memory/{file.name}"
    file.unlink()
    assert "ferry" not in await bench.text("ferry")
    assert "garage" in await bench.text("garage")


async def test_the_folder_stays_bounded(bench, monkeypatch):
    monkeypatch.setattr("openclaw_memory_lancedb.tables.MAX_VERSIONS", 8)
    monkeypatch.setattr("openclaw_memory_lancedb.tables.KEPT_VERSIONS", 2)
    counts = []
    for number in range(30):
        bench.write("memory/tea.md", f"- Ann drinks tea number {number}.\n")
        await bench.memory.index(OWNER)
        counts.append(len(files_of(bench)))
    assert max(counts[20:]) < 1.3 * max(counts[:10])
    assert "number 29" in await bench.text("tea")


@pytest.mark.parametrize("part", ["data", "_versions", "_indices"])
async def test_a_damaged_index_is_rebuilt(bench, part):
    await bench.search("tea")
    await bench.host.stop()
    damaged = [file for file in files_of(bench) if part in file.parts[-3:]]
    assert damaged
    for file in damaged:
        file.write_bytes(b"rubbish")
    await bench.start()
    assert "garage" in (await bench.memory.search(OWNER, "garage")).results[0].text
    assert "garage" in await bench.text("automobile")


async def test_a_command_indexes_beside_a_running_host(bench):
    await bench.search("tea")
    bench.write("memory/rent.md", "- Rent a car in Porto.\n")
    done = await bench.claw.run("memory", "index")
    assert done.code == 0, done.stderr
    assert "Porto" in await bench.text("automobile")
