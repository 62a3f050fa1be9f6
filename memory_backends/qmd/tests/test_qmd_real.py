import pytest

from openclaw import CONVERSATIONS, ClawError, Inbound
from openclaw_memory_core.api import Reader
from openclaw_testkit.contracts import MemoryBackendContract
from openclaw_testkit.memory import OWNER

pytestmark = [pytest.mark.heavy("real model"), pytest.mark.timeout(300)]


class TestContract(MemoryBackendContract):
    backend = "qmd"

    @pytest.fixture
    def config(self, real_qmd):
        return real_qmd


async def test_a_chunk_with_most_words_beats_many_with_one(bench, real_qmd):
    for number, word in enumerate(["garden", "water", "tomato"] * 30):
        bench.write(f"memory/note-{number}.md", f"- {word} {word} {number}\n")
    for number in range(100):
        bench.write(f"memory/other-{number}.md", f"- Nothing much happened, {number}.\n")
    bench.write("MEMORY.md", "- Mum says to water the tomatoes in the garden at dusk.\n")
    bench.write("memory/code.md", "- Learning C++ at the Café.\n")
    await bench.start(real_qmd)
    assert (await bench.search("How often should I water garden tomatoes?"))[0].path == "MEMORY.md"
    assert [hit.path for hit in await bench.search("c++")] == ["memory/code.md"]


async def test_folders_and_another_agents_conversations(bench, claw, model, real_qmd, tmp_path):
    (tmp_path / "Papers").mkdir()
    (tmp_path / "Papers/House Guide.md").write_text("filler line\n" * 200 + "Bleed the boiler.\n")
    # qmd would take this for its config, since it lies above the index.
    (claw.paths.home / ".qmd").mkdir()
    (claw.paths.home / ".qmd/index.yml").write_text("collections: {}\n")
    family = {"path": str(claw.paths.state / "agents/family/sessions")}
    extras = {"qmd": {"extraCollections": [{"path": str(tmp_path / "Papers")}, family]}}
    agents = [{"id": "main", "memorySearch": extras}, {"id": "family"}]
    await bench.start(model.config, real_qmd, {"agents": {"list": agents}})
    model.add("Noted.")
    talk, text = bench.host.services[CONVERSATIONS], "The boiler man comes on Tuesday."
    await talk.submit(Inbound(id="1", caller=OWNER.caller, text=text, session_key="agent:family:x"))
    session_id = (await talk.wait(OWNER.caller, "1")).session_id

    hits = {hit.path: hit for hit in await bench.search("Who sees to the boiler?")}
    assert hits.keys() == {"qmd/Papers/House Guide.md", f"qmd/sessions-family/{session_id}.md"}
    for path, hit in hits.items():
        lines = (await bench.memory.get(OWNER, path)).split("\n")
        assert "boiler" in hit.text == "\n".join(lines[hit.start_line - 1 : hit.end_line])
    assert not await bench.search("boiler", Reader.owner("family"))

    await talk.delete(OWNER.caller, "agent:family:x", transcript=True)
    assert "Tuesday" not in await bench.text("boiler")
    assert not list(claw.paths.home.rglob("*.gguf*"))


async def test_a_mode_whose_models_are_missing_uses_keywords(bench, claw, real_qmd, tmp_path):
    for role in ("EMBED", "GENERATE", "RERANK"):
        claw.env[f"QMD_{role}_MODEL"] = str(tmp_path / "absent.gguf")
    bench.write("MEMORY.md", "- Likes green tea.\n")
    await bench.start(real_qmd, {"memory": {"qmd": {"searchMode": "query"}}})
    with pytest.raises(ClawError, match="qmd embed failed"):
        await bench.memory.index(OWNER)
    found = await bench.memory.search(OWNER, "tea")
    assert (found.backend, found.results[0].path) == ("qmd", "MEMORY.md")
    assert found.degraded.startswith("keywords only: qmd embed failed")
    ready, *faults = await bench.host.registry.checks["qmd"].run(bench.host)
    assert ready.level == "ok" and "QMD_EMBED_MODEL" in faults[0].message
