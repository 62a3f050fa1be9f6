"""Every way in reaches the router, and a local chat never reaches nodes."""

import re
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from openclaw import CONVERSATIONS, Caller, ClawError, Inbound
from openclaw_router.api import STICKY, LocalMessage, NodeIndex, routers_by_caller
from openclaw_testkit import eventually

ROOT = Path(__file__).parents[2]
SUBMIT = "openclaw_router.inbound", "submit"


@contextmanager
def calls_into(package):
    """Collect the module and name of each of a package's functions that runs, and its caller's."""
    calls = []

    def note(frame, event, _):
        if event == "call" and (module := frame.f_globals.get("__name__", "")).startswith(package):
            caller = frame.f_back and frame.f_back.f_globals["__name__"].partition(".")[0]
            calls.append(((module, frame.f_code.co_qualname), caller))

    sys.setprofile(note)
    try:
        yield calls
    finally:
        sys.setprofile(None)


def submitters(calls):
    return {caller for function, caller in calls if function == SUBMIT}


@pytest.mark.parametrize("has_used_a_node", [False, True])
async def test_a_local_chat_makes_no_call_into_nodes(
    claw, fleet, brain, send, reply, has_used_a_node
):
    await claw.start(brain("hub"))
    me = await claw.connect()
    if has_used_a_node:
        office = await fleet.join("office", brain("office"))
        away = await send(me, "far", "away", targetNodeId="office")
        await reply(me, away)
        await office.claw.aclose()
        await claw.aclose()
        await claw.start(brain("hub"))
        me = await claw.connect()
        again = await send(me, "far", "elsewhere", idempotencyKey=away["runId"])
        assert (again["status"], again["routing"]) == ("ok", away["routing"])
    await me.ask("This loads the agent's tools.", sessionKey="first")

    with calls_into("openclaw_nodes") as calls:
        first = await send(me, "hello", "notes")
        assert "hello" in await reply(me, first)
        second = await send(me, "again", "notes")
        await me.call("agent.wait", runId=second["runId"])
        assert len((await me.call("chat.history", sessionKey="notes"))["messages"]) == 4
        await me.call("sessions.patch", key="notes", label="Notes")
        await me.call("chat.abort", sessionKey="notes")

    assert not calls
    assert first["routing"]["reason"] == "no agent node is online"
    assert second["routing"]["tier"] == "sticky"


async def test_clients_jobs_and_a_hubs_requests_enter_at_the_router(claw, fleet, brain, model, do):
    await claw.start(brain("hub"))
    await fleet.join("office", brain("office"))
    me = await claw.connect()

    with calls_into("openclaw_router") as calls:
        await me.ask("hello", sessionKey="away", targetNodeId="office")
        await me.ask(do("cron", action="add", at="1s", message="stretch"), targetNodeId="gateway")
        await eventually(lambda: "openclaw_scheduler" in submitters(calls))

    assert submitters(calls) == {"openclaw_gateway", "openclaw_node_host", "openclaw_scheduler"}


def packages_with(pattern):
    sources = ROOT.glob("*/*/src/**/*.py")
    found = (each for each in sources if re.search(pattern, each.read_text(encoding="utf-8")))
    return {each.relative_to(ROOT).parts[3] for each in found}


def test_no_package_goes_round_the_router():
    assert packages_with(r"(?i)(conversations\]?|conversations_for\(.*\))\.submit\(") == {
        "openclaw_router"
    }
    assert packages_with(r'(guard|implemented)\("message_sending"|= "message_sending"') == {
        "openclaw_router"
    }
    assert packages_with(r"(?<!class )\bRunEvent\(") == {"openclaw_router"}


async def test_an_account_never_reaches_the_hosts_agent_whatever_nodes_answer(claw, brain):
    class KeepsEverything:
        index = NodeIndex(fallback=STICKY)

        async def receipt(self, caller, run_id):
            return None

        async def submit(self, incoming):
            return LocalMessage(incoming.message, STICKY)

    host = await claw.start(brain("hub"))
    ann = Caller(user_id="ann", has_account=True, source_channel="webchat")
    router = routers_by_caller(host, KeepsEverything())(ann)

    with pytest.raises(ClawError, match="no agent of its own that you may use"):
        await router.submit(Inbound(id="1", caller=ann, text="hello", session_key="notes"))
    assert await host.services[CONVERSATIONS].receipt(ann, "1") is None
