"""What a start asks of the store does not read everything that is stored."""

from openclaw import Caller, SessionQuery
from openclaw_agent.sessions.store import MIGRATIONS, AgentStore
from openclaw_commons.database import Database

FILL = """
    WITH RECURSIVE numbers(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM numbers WHERE n < 1000)
    INSERT INTO {} FROM numbers
"""


async def test_the_sweep_and_an_agents_count_pass_over_other_rows(tmp_path):
    file, steps = tmp_path / "agent.sqlite", []
    async with Database(file, MIGRATIONS[:1]) as database:
        for rows in (
            "sessions SELECT n, n, json_object('agentId', iif(n = 1, 'rare', 'main'))",
            "inbox SELECT n, n, n, 'owner', n, NULL, json_object('endedAt', n)",
        ):
            await database.execute(FILL.format(rows))

    async with Database(file, MIGRATIONS) as database:
        store, owner = (
            AgentStore(database),
            Caller(user_id="o", is_owner=True, source_channel="cli"),
        )
        await database.read(lambda each: each.set_progress_handler(lambda: steps.append(1), 1))

        assert await store.forget_before(3) == 2
        assert await store.search(owner, SessionQuery(agent_id="rare", limit=0), 0) == ([], 1)

    assert 0 < len(steps) < 1000
