import asyncio
import json
import re

import pytest

from openclaw_canvas.folder import MAX_BYTES, CanvasFolder

CANVAS = "/__openclaw__/canvas/"


async def test_the_tool_is_small_and_its_skill_is_offered(canvas, model):
    await canvas.tool("hide")
    (schema,) = [t for t in model.requests[0].body["tools"] if t["function"]["name"] == "canvas"]
    assert len(json.dumps(schema)) <= 900
    assert "A2UI forms" in model.requests[0].system


@pytest.mark.parametrize(
    "url", ["图 表/", "canvas/图 表", "/图%20表/index.html", CANVAS + "图 表/?a=1"]
)
async def test_a_page_is_found_however_it_is_named(canvas, url):
    canvas.write("图 表/index.html", "chart")
    assert "Shown" in await canvas.tool("present", url=url)
    assert await canvas.client.next_event("canvas") == {"agentId": "main", "visible": True}
    _, state = await canvas.stage()
    assert (await canvas.get(state["files"] + state["page"])).body.endswith(b"chart")


async def test_mistakes_say_what_to_do(canvas):
    assert "Write it, or pass html" in await canvas.tool("present", url="absent.html")
    assert "only on a node" in await canvas.tool("navigate", url="https://example.test/")
    assert "only on a node" in await canvas.tool("snapshot")
    assert "Leave out `node`" in await canvas.tool("present", node="Kitchen", html="hi")


async def test_files_have_their_types_ranges_and_a_limit(canvas):
    canvas.write("app.MJS", "0123456789")
    canvas.write("folder/index.html", "inner")
    with (canvas.folder / "huge.mp4").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    part = await canvas.get(CANVAS + "app.MJS", canvas.bearer | {"Range": "bytes=2-4"})
    assert (part.status, part.body, part.headers["Content-Range"]) == (206, b"234", "bytes 2-4/10")
    assert part.content_type == "text/javascript"
    assert (await canvas.get(CANVAS + "folder", canvas.bearer)).url.path == CANVAS + "folder/"
    assert b"32 MiB" in (await canvas.get(CANVAS + "huge.mp4", canvas.bearer)).body


async def test_files_are_watched_only_while_somebody_looks(idle_canvas, clock, monkeypatch):
    canvas = await idle_canvas.start(clock=clock)
    looks, look = [], CanvasFolder.poll_revision
    monkeypatch.setattr(
        CanvasFolder, "poll_revision", lambda folder: looks.append(1) or look(folder)
    )
    canvas.write("index.html", "<!DOCTYPE html><p>one")
    page = (await canvas.get((await canvas.link())["base"] + CANVAS)).body.decode()
    source = re.fullmatch(r'<!DOCTYPE html><script src="(.+)"></script><p>one', page)[1]
    await clock.advance(5)
    assert not looks

    socket = await canvas.socket(source)
    assert await socket.receive_str() == source.partition("?")[2]
    canvas.write("index.html", "<!DOCTYPE html><p>longer")
    await clock.expire(0.4)
    assert await socket.receive_str() != source.partition("?")[2]

    await socket.close()
    while any(task.get_name() == "canvas viewer" for task in asyncio.all_tasks()):
        await asyncio.sleep(0)
    looks.clear()
    await clock.advance(5)
    await canvas.link()
    assert not looks


async def test_another_folder_and_no_reloading(idle_canvas, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/index.html").write_text("elsewhere")
    settings = {"root": str(tmp_path / "site"), "liveReload": False}
    canvas = await idle_canvas.start({"canvasHost": settings})
    page = await canvas.get((await canvas.link())["base"] + CANVAS)
    assert page.body.endswith(b'.js"></script>elsewhere')  # With no revision to watch.
