import asyncio
import json

import pytest

from openclaw_messaging.api import write_state


async def test_a_cancelled_write_has_ended_when_its_task_has(tmp_path):
    writing = asyncio.create_task(write_state(tmp_path / "state.json", {"last": 7}))
    await asyncio.sleep(0)

    writing.cancel()
    with pytest.raises(asyncio.CancelledError):
        await writing

    assert json.loads((tmp_path / "state.json").read_text()) == {"version": 1, "last": 7}
