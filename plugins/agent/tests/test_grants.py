"""What an "allow always" covers, without a model or a run."""

from pathlib import Path

import pytest

from openclaw import RUN_EVENTS, Ask, Caller, Run, ToolCall
from openclaw_agent.gate.approvals import require_approval
from openclaw_agent.sessions.store import open_store
from openclaw_approvals.api import APPROVAL_REQUESTED, APPROVALS
from openclaw_router.api import RunEventPublisher

OWNER = Caller(user_id="owner", is_owner=True, source_channel="cli")
GUEST = Caller(user_id="telegram:2", source_channel="telegram")
ASK = Ask("It is checked.")


@pytest.fixture
async def is_asked(claw):
    """Make a call, and return whether the owner was asked. They allow it always, if they can."""
    host, questions = await claw.start(), []

    def answer(approval):
        questions.append(approval)
        may_stand = "allow-always" in approval.request.allowed_decisions
        decision = "allow-always" if may_stand else "allow-once"
        host.services[APPROVALS].resolve(OWNER, approval.id, decision)

    async def is_asked(ask=ASK, *, caller=OWNER, agent="main", tool="write", path="x"):
        questions.clear()
        session = {"agent_id": agent, "session_key": f"agent:{agent}:main", "session_id": "s"}
        run = Run(id="r", caller=caller, text="", workspace=Path(), **session)
        call = ToolCall(id="c", name=tool, arguments={"path": path})
        await require_approval(host, store, RunEventPublisher(host, RUN_EVENTS, run), call, [ask])
        return bool(questions)

    host.events.subscribe(APPROVAL_REQUESTED, answer)
    async with open_store(host.paths) as store:
        yield is_asked


async def test_a_grant_covers_only_the_same_call_by_the_same_agents_owner(is_asked):
    assert await is_asked()
    assert not await is_asked()

    assert await is_asked(path="y")
    assert await is_asked(tool="edit")
    assert await is_asked(agent="work")
    assert await is_asked(Ask("Another reason."))
    assert await is_asked(caller=GUEST)
    assert await is_asked(Ask(ASK.reason, every_time=True))


async def test_a_guests_call_and_an_every_time_question_leave_no_grant(is_asked):
    assert await is_asked(caller=GUEST)
    assert await is_asked(Ask(ASK.reason, every_time=True))

    assert await is_asked()


async def test_a_question_can_say_what_its_grant_covers(is_asked):
    assert await is_asked(Ask("One.", remember="folder a"), path="a/1")

    assert not await is_asked(Ask("Two.", remember="folder a"), path="a/2")
    assert await is_asked(Ask("One.", remember="folder b"), path="a/1")
