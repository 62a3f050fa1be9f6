"""The `APPROVALS` service: who may answer a question, and what becomes of it."""

import asyncio

import pytest

from openclaw import Caller, RpcError
from openclaw_approvals.api import APPROVAL_RESOLVED, APPROVALS, ApprovalRequest

OWNER = Caller(user_id="owner", is_owner=True, source_channel="cli")
PHONE = OWNER.replace(user_id="telegram:1", source_channel="telegram")
ANN = Caller(user_id="ann", has_account=True, source_channel="webchat")
REQUEST = ApprovalRequest(command="rm x")


@pytest.fixture
async def host(claw, clock):
    return await claw.start({"approvals": {"timeoutSeconds": 60}}, clock=clock)


@pytest.fixture
def approvals(host):
    return host.services[APPROVALS]


@pytest.fixture
def resolved(host):
    events = []
    host.events.subscribe(APPROVAL_RESOLVED, events.append)
    return events


async def test_the_first_answer_wins(approvals, resolved):
    id = approvals.open(REQUEST).id

    approvals.resolve(PHONE, id, "deny")
    with pytest.raises(RpcError, match="may have been answered"):
        approvals.resolve(OWNER, id, "allow-once")
    approvals.withdraw(id)

    assert await approvals.decision(id) == "deny"
    assert [(each.decision, each.resolved_by) for each in resolved] == [("deny", "telegram:1")]
    assert approvals.pending() == []


async def test_a_question_expires_with_no_decision_and_takes_no_late_answer(
    approvals, resolved, clock
):
    usual, short = approvals.open(REQUEST), approvals.open(REQUEST, seconds=5)
    assert usual.expires_at_ms - usual.created_at_ms == 60_000

    await clock.advance(59)
    assert approvals.pending() == [usual]
    await clock.advance(2)

    assert [(each.id, each.decision) for each in resolved] == [(short.id, None), (usual.id, None)]
    with pytest.raises(RpcError, match="expired"):
        approvals.resolve(OWNER, usual.id, "allow-once")
    assert await approvals.decision(usual.id) is None


async def test_only_the_account_that_is_asked_may_answer(approvals):
    owners, anns = approvals.open(REQUEST), approvals.open(REQUEST.replace(account="ann"))
    for caller, approval in [
        (Caller(user_id="telegram:2", source_channel="telegram"), owners),
        (OWNER.replace(may_approve=False), owners),
        (OWNER.replace(is_remote_session=True), owners),
        (ANN, owners),
        (OWNER, anns),
        (ANN.replace(user_id="bob"), anns),
        (ANN.replace(has_account=False), anns),
        (ANN.replace(is_remote_session=True), anns),
    ]:
        with pytest.raises(RpcError):
            approvals.resolve(caller, approval.id, "allow-once")
    assert approvals.pending() == [owners, anns]

    approvals.resolve(OWNER, owners.id, "allow-once")
    approvals.resolve(ANN, anns.id, "allow-always")

    assert await approvals.decision(owners.id) == "allow-once"
    assert await approvals.decision(anns.id) == "allow-always"


async def test_always_is_refused_where_it_was_not_offered(approvals):
    approval = approvals.open(REQUEST.replace(allowed_decisions=("allow-once", "deny")))

    with pytest.raises(RpcError, match="every time"):
        approvals.resolve(OWNER, approval.id, "allow-always")

    assert approvals.pending() == [approval]


async def test_a_waiter_that_gives_up_leaves_the_question_to_others(approvals):
    id = approvals.open(REQUEST).id
    leaving, staying = (asyncio.create_task(approvals.decision(id)) for _ in range(2))
    await asyncio.sleep(0)

    leaving.cancel()
    approvals.resolve(OWNER, id, "allow-once")

    assert await staying == "allow-once"


async def test_an_answered_id_cannot_be_used_for_another_question(approvals):
    approvals.resolve(OWNER, approvals.open(REQUEST, id="one").id, "allow-once")

    with pytest.raises(RpcError, match="already in use"):
        approvals.open(REQUEST.replace(command="rm y"), id="one")


async def test_one_account_cannot_crowd_out_another(approvals):
    anns = REQUEST.replace(account="ann")
    for _ in range(256):
        approvals.open(anns)

    with pytest.raises(RpcError, match="already waiting"):
        approvals.open(anns)
    assert approvals.open(REQUEST) in approvals.pending()
