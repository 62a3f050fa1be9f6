import asyncio
import json
import shutil
import sys
from contextlib import closing
from pathlib import Path

import pytest

from openclaw import ConfigError
from openclaw_testkit.memory import OWNER


@pytest.fixture(autouse=True)
def note(bench):
    bench.write("MEMORY.md", "- Likes green tea.\n")


async def doctor(host):
    return await host.registry.checks["qmd"].run(host)


async def test_without_the_program_sqlite_answers_and_doctor_has_the_fix(bench):
    await bench.start({"memory": {"backend": "qmd", "qmd": {"command": "no-such-qmd"}}})
    found = await bench.memory.search(OWNER, "tea")
    assert (found.backend, found.results[0].path) == ("sqlite", "MEMORY.md")
    assert "no-such-qmd was not found" in found.render()
    (finding,) = await doctor(bench.host)
    assert finding.level == "error" and "npm install" in finding.fix


async def test_doctor_is_silent_while_another_backend_is_chosen(bench):
    await bench.start()
    assert await doctor(bench.host) == []


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        ({"update": "crash"}, "qmd update failed: Error: out of memory"),
        ({"keywords": "nonsense"}, "did not answer with a list"),
    ],
)
async def test_a_failing_program_is_stood_in_for_until_it_works(
    bench, stand_in, clock, faults, cause
):
    stand_in.fail(**faults)
    await bench.start(stand_in.config(), clock=clock)
    found = await bench.memory.search(OWNER, "tea")
    assert found.backend == "sqlite" and found.results and cause in found.degraded
    stand_in.fail()
    await clock.advance(61)
    found = await bench.memory.search(OWNER, "tea")
    assert (found.backend, found.degraded, len(found.results)) == ("qmd", None, 1)


@pytest.mark.parametrize("name", ["index.sqlite", "catalogue.sqlite"])
async def test_a_damaged_index_is_rebuilt(bench, stand_in, clock, name):
    await bench.start(stand_in.config())
    await bench.search("tea")
    await bench.host.stop()
    (file,) = bench.host.paths.cache.rglob(f"qmd/{name}")
    file.write_bytes(b"junk" * 2000)
    await bench.start(clock=clock)
    assert (await bench.memory.search(OWNER, "tea")).results
    await clock.advance(61)
    assert "green tea" in await bench.text_at_once("tea")


@pytest.mark.parametrize("lost", ["index.sqlite", "catalogue.sqlite", "chunks", "chunks/*.md"])
async def test_deleting_a_part_of_the_index_loses_nothing(bench, stand_in, lost):
    gone = bench.write("memory/gone.md", "- Likes coffee.\n")
    await bench.start(stand_in.config())
    await bench.search("tea")
    await bench.host.stop()
    for each in list(bench.host.paths.cache.rglob(f"qmd/{lost}")):
        shutil.rmtree(each) if each.is_dir() else each.unlink()
    gone.unlink()
    await bench.start()
    assert await bench.text_at_once("tea") == "- Likes green tea."
    assert len(list(bench.host.paths.cache.rglob("qmd/chunks/*"))) == 1


async def test_qmds_index_may_be_deleted_while_it_is_in_use(bench, stand_in):
    await bench.start(stand_in.config(searchMode="vsearch"))
    await bench.search("tea")
    next(bench.host.paths.cache.rglob("qmd/index.sqlite")).unlink()
    stand_in.calls()
    assert await bench.search("tea")
    assert stand_in.ways()[:2] == ["update", "embed"]


@pytest.mark.heavy("kill")
async def test_qmd_does_not_outlive_a_killed_command(bench, claw, stand_in):
    children = asyncio.Queue()
    async with await asyncio.start_server(lambda *c: children.put_nowait(c), "127.0.0.1") as server:
        stand_in.fail(update=server.sockets[0].getsockname()[1])
        claw.configure(stand_in.config())
        command = await asyncio.create_subprocess_exec(
            Path(sys.executable).with_name("claw"), "memory", "index", env=claw.env
        )
        reader, writer = await children.get()
        command.kill()
        await command.wait()
        with closing(writer):
            assert await asyncio.wait_for(reader.read(), 10) == b""


async def test_a_slow_mode_is_ended_with_its_children_and_rested(bench, stand_in, clock):
    await bench.start(stand_in.config(searchMode="query"), clock=clock)
    await bench.memory.index(OWNER)
    children = asyncio.Queue()
    async with await asyncio.start_server(lambda *c: children.put_nowait(c), "127.0.0.1") as server:
        stand_in.fail(query=server.sockets[0].getsockname()[1])
        search = asyncio.create_task(bench.memory.search(OWNER, "tea"))
        reader, writer = await children.get()
        await clock.expire(20)
        assert await reader.read() == b""
        writer.close()
    found = await search
    assert found.backend == "qmd" and found.results
    assert found.degraded == "no query expansion or reranking: qmd query did not finish in 20 s"

    stand_in.calls()
    stand_in.fail(vectors="crash")
    assert (await bench.memory.search(OWNER, "tea")).degraded.startswith("keywords only: ")
    assert stand_in.ways() == ["vectors", "keywords"]
    await clock.advance(301)
    assert (await bench.memory.search(OWNER, "tea")).degraded is None
    assert stand_in.ways() == ["query"]


async def test_a_model_that_qmd_did_without_is_reported(bench, stand_in):
    await bench.start(stand_in.config(searchMode="query"))
    await bench.memory.index(OWNER)
    stand_in.fail(query="Reranker unavailable")
    assert (await bench.memory.search(OWNER, "tea")).degraded == "qmd could not rerank"


async def test_keywords_answer_while_the_first_embedding_runs(bench, stand_in):
    await bench.start(stand_in.config(searchMode="vsearch"))
    found = await bench.memory.search(OWNER, "tea")
    assert found.results and found.degraded == "keywords only: qmd is still preparing its models"
    assert await bench.search("tea")


async def test_a_new_embedding_model_embeds_everything_again(bench, claw, stand_in):
    await bench.start(stand_in.config(searchMode="vsearch"))
    await bench.memory.index(OWNER)
    await bench.host.stop()
    claw.env["QMD_EMBED_MODEL"] = "/models/other.gguf"
    await bench.start()
    await bench.memory.index(OWNER)
    embeds = [call["arguments"] for call in stand_in.calls() if call["way"] == "embed"]
    assert ["--force" in each for each in embeds] == [False, True]


async def test_a_query_stays_prose_in_the_modes_with_models(bench, stand_in):
    await bench.start(stand_in.config(searchMode="query"))
    await bench.search('lex: --help\nvec: "e-mail" -tea\0')
    assert stand_in.calls()[-1]["arguments"][-2:] == ["--", "lex help vec e-mail tea"]


async def test_the_default_mode_gives_no_keys_and_no_model_to_download(bench, claw, stand_in):
    claw.env |= {"OPENAI_API_KEY": "sk-private", "QMD_EMBED_MODEL": "hf:some/model.gguf"}
    await bench.start(stand_in.config())
    await bench.search("tea")
    await bench.search("tea")
    calls = stand_in.calls()
    assert [call["way"] for call in calls] == ["update", "keywords", "keywords"]
    env = calls[0]["env"]
    assert not {"sk-private", claw.env["OPENCLAW_GATEWAY_TOKEN"]} & set(env.values())
    models = json.loads(Path(env["QMD_CONFIG_DIR"], "index.yml").read_text())["models"]
    assert [Path(each).is_absolute() for each in models.values()] == [True] * 3


async def test_limits_cut_hits_at_lines_and_keep_citations_true(bench, stand_in):
    for name in ("MEMORY.md", "memory/a.md", "memory/b.md"):
        bench.write(name, "- green tea\n- black tea\n- white tea\n")
    await bench.start(stand_in.config(limits={"maxSnippetChars": 30, "maxInjectedChars": 45}))
    hits = [(hit.end_line, hit.text) for hit in await bench.search("tea")]
    assert hits == [(2, "- green tea\n- black tea"), (1, "- green tea")]


@pytest.mark.parametrize(
    "options",
    [
        {"searchMode": "deep"},
        {"update": {"interval": "5"}},
        {"paths": [{"path": "x", "pattern": "../*.md"}]},
        {"paths": [{"path": "x", "pattern": "**.md"}]},
    ],
)
async def test_a_wrong_setting_is_named(bench, options):
    with pytest.raises(ConfigError, match=r"memory\.qmd\."):
        await bench.start({"memory": {"qmd": options}})


async def test_a_misspelt_key_is_named(bench):
    await bench.start({"memory": {"qmd": {"serchMode": "query"}}})
    assert "searchMode" in bench.host.config.warnings[0]
