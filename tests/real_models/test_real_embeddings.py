"""Real LanceDB with real Ollama embeddings."""

import pytest

from openclaw import ClawError, EmbedderOptions
from openclaw_testkit.contracts import MemoryBackendContract

pytestmark = pytest.mark.heavy("real model")


class TestLanceDBWithOllama(MemoryBackendContract):
    backend = "lancedb"

    @pytest.fixture
    def config(self, claw, ollama, ollama_embedder):
        claw.env["OLLAMA_HOST"] = ollama
        search = {"provider": "ollama", "model": ollama_embedder}
        return {"memory": {"backend": "lancedb"}, "agents": {"defaults": {"memorySearch": search}}}

    async def test_a_note_is_found_by_its_meaning(self, bench):
        bench.write("memory/health.md", "- The physician prescribed antibiotics.\n")
        assert (await bench.search("doctor medicine"))[0].path == "memory/health.md"

    async def test_a_text_longer_than_the_models_window_is_cut(self, bench, ollama_embedder):
        source = bench.host.registry.embedders["ollama"]
        embedder = source.create(bench.host, EmbedderOptions(model=ollama_embedder))
        vectors = await embedder.embed(["word " * 9000, "猫" * 9000, ""], is_query=False)
        assert [len(each) for each in vectors] == [384] * 3

    async def test_a_model_that_was_not_pulled_says_so(self, bench):
        source = bench.host.registry.embedders["ollama"]
        embedder = source.create(bench.host, EmbedderOptions(model="absent"))
        with pytest.raises(ClawError, match=r"ollama/absent: HTTP 404.*pull"):
            await embedder.embed(["tea"], is_query=True)
