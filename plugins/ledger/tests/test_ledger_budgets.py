"""Every model call counts, and a spent budget stops them."""

import asyncio
import json
from datetime import datetime
from itertools import count

import pytest

from openclaw import (
    CONVERSATIONS,
    Address,
    Attachment,
    Caller,
    ConfigError,
    Inbound,
    ModelRefused,
    ModelRequest,
    RpcError,
    Text,
    UserMessage,
)
from openclaw_models.api import MODELS
from openclaw_testkit import Answer, Failure, FakeClock, Raw

OWNER = Caller(user_id="owner", source_channel="cron", is_owner=True)
COLLEAGUE = Caller(user_id="ann", source_channel="webchat", is_remote_session=True)
IDS = count()


def reporting(tokens, text="ok"):
    """A reply that claims this many tokens, or with None says nothing of its usage."""
    chunk = {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": "stop"}]}
    if tokens:
        chunk["usage"] = {"prompt_tokens": tokens - 1, "completion_tokens": 1}
    return Raw([f"data: {json.dumps(chunk)}\n\n", "data: [DONE]\n\n"])


async def run(host, text="go", caller=OWNER, **fields):
    conversations = host.services[CONVERSATIONS]
    message = Inbound(id=f"m{next(IDS)}", caller=caller, text=text, **fields)
    await conversations.submit(message)
    return await conversations.wait(caller, message.id)


async def ask_with_no_run(host, purpose, **more):
    models = host.services[MODELS]
    request = ModelRequest("Be brief.", [UserMessage(content=(Text(text="hi"),))])
    stream = models.stream([models.resolve("scripted/test")], request, purpose=purpose, **more)
    return [each async for each in stream]


async def test_by_default_unattended_work_stops_at_two_million_with_one_notice(
    claw, model, telegram
):
    host = await claw.start()
    job = {"is_unattended": True, "reply_to": Address(channel="telegram", to="11")}
    model.add(reporting(1_999_999, "NO_REPLY"), reporting(1, "NO_REPLY"))
    outcomes = [await run(host, session_key=f"job{n}", **job) for n in range(4)]
    assert [each.is_refused for each in outcomes] == [False, False, True, True]
    with pytest.raises(ModelRefused):
        await ask_with_no_run(host, "dreaming")
    await telegram.until_text("2,000,000 of 2,000,000 tokens")
    await host.stop()

    host = await claw.start()
    assert (await run(host, **job)).is_refused
    assert len(model.requests) == 2
    model.add("Still here.")
    telegram.say(11, "and a conversation?")
    await telegram.until_text("Still here.")

    notice, _ = telegram.sent
    assert "budgets.unattended.tokens" in notice.text and "starts afresh at 00:00" in notice.text


@pytest.mark.parametrize("budget", ["off", {"tokens": "off"}])
async def test_the_default_ceiling_can_be_lifted(claw, model, budget):
    host = await claw.start(model.config, {"budgets": {"unattended": budget}})
    model.add(reporting(3_000_000))
    for session in "ab":
        assert (await run(host, session_key=session, is_unattended=True)).status == "ok"


async def test_the_owner_is_told_the_setting_and_a_guest_only_until_when(claw, model, telegram):
    host = await claw.start({"budgets": {"gateway": {"tokens": 0}}})
    telegram.say(22, "hello")
    refusal = await telegram.until_text("Not answered")
    notice = await telegram.until_text("budgets.gateway.tokens")
    assert (refusal.chat, notice.chat) == (22, 11)
    assert "starts afresh at" in refusal.text and "gateway" not in refusal.text

    claw.configure({"budgets": {"agents": {"main": {"usd": 0}}}})
    await host.refresh_config()
    telegram.say(11, "hello")
    await telegram.until_text("budgets.agents.main.usd")
    telegram.say(11, "/help")
    await telegram.until_text("/compact")
    assert len(telegram.sent) == 4 and not model.requests


async def test_a_refusal_is_neither_retried_nor_failed_over(claw, model):
    choice = {"model": {"primary": "scripted/test", "fallbacks": ["scripted/other"]}}
    config = {"agents": {"defaults": choice}, "budgets": {"gateway": {"tokens": 500}}}
    await claw.start(model.config, config)
    client = await claw.connect()
    model.add(Answer(calls=[("read", {"path": "SOUL.md"})]))

    with pytest.raises(RpcError, match=r"of 500 tokens\. It starts afresh"):
        await client.ask("read it")

    assert len(model.requests) == 1 and len(claw.hooks.of("before_model_call")) == 2
    assert (await client.next_event("ledger.budget"))["setting"] == "budgets.gateway.tokens"


async def test_compaction_counts_and_is_refused_too(claw, model):
    host = await claw.start(model.config, {"budgets": {"gateway": {"tokens": 1000}}})
    model.respond = lambda request: reporting(1000 if "You summarise" in request.system else 1)
    for text in ("word " * 100, "more", "/compact"):
        assert (await run(host, text)).status == "ok"
    asked = len(model.requests)

    assert (await run(host)).is_refused
    assert (await run(host, "/compact")).is_refused
    assert len(model.requests) == asked


async def test_a_sub_agent_of_unattended_work_and_its_report_are_unattended(claw, model):
    host = await claw.start(model.config)
    model.add(Answer(calls=[("sessions_spawn", {"task": "dig"})]))
    await run(host, is_unattended=True)
    await claw.hooks.wait_for("agent_end", 3)

    usage = await (await claw.connect()).call("ledger.usage")
    assert usage["unattended"] == usage["total"] and usage["total"]["calls"] == 4


async def test_a_chain_of_reports_from_unattended_work_stops_at_its_budget(claw, model):
    host = await claw.start(model.config)
    client = await claw.connect()

    def respond(request):
        if "You are a sub-agent" in request.system:
            return reporting(700_000)
        spawn = Answer(calls=[("sessions_spawn", {"task": "dig"})])
        return reporting(1) if request.messages[-1].role == "tool" else spawn

    model.respond = respond
    await run(host, is_unattended=True)

    await client.next_event("chat", lambda chat: "budgets.unattended" in str(chat))
    assert sum("You are a sub-agent" in each.system for each in model.requests) == 3
    usage = await client.call("ledger.usage")
    assert usage["unattended"] == usage["total"]


async def test_unattended_work_is_not_steered_into_a_run_that_somebody_waits_for(claw, model):
    host = await claw.start(model.config)
    conversations, hold = host.services[CONVERSATIONS], asyncio.Event()
    model.add(Answer(calls=[("read", {"path": "SOUL.md"})], hold=hold))
    await conversations.submit(Inbound(id="asked", caller=OWNER, text="hi"))
    await conversations.submit(Inbound(id="job", caller=OWNER, text="dig", is_unattended=True))
    hold.set()

    assert (await conversations.wait(OWNER, "job")).merged_into is None
    assert (await (await claw.connect()).call("ledger.usage"))["unattended"]["calls"] == 1


async def test_a_call_with_no_run_is_charged_to_its_caller(claw, model):
    budgets = {"unattended": {"tokens": 0}, "accounts": {"*": {"tokens": 1}}}
    host = await claw.start(model.config, {"budgets": budgets})
    ann, bob = (Caller(user_id=n, source_channel="web", has_account=True) for n in ("ann", "bob"))

    for caller in (ann, bob, OWNER, OWNER):
        await ask_with_no_run(host, "routing", caller=caller)
    with pytest.raises(ModelRefused, match="the account ann"):
        await ask_with_no_run(host, "routing", caller=ann)


async def test_one_agents_budget_leaves_the_others_alone(claw, model, priced):
    agents = {"list": [{"id": "main"}, {"id": "work"}]}
    host = await claw.start({"agents": agents, "budgets": {"agents": {"Work": {"usd": 1.5}}}})
    model.respond = lambda request: reporting(1000)

    outcomes = [await run(host, agent_id=each) for each in ("work", "work", "main", "work")]

    assert [each.is_refused for each in outcomes] == [False, False, False, True]
    assert "$2.00 of $1.50" in outcomes[-1].error


async def test_a_model_with_no_known_price_is_not_free(claw, model):
    host = await claw.start(model.config, {"budgets": {"gateway": {"usd": 1}}})
    model.add(reporting(99_999), reporting(1))

    outcomes = [await run(host) for _ in range(3)]

    assert [each.is_refused for each in outcomes] == [False, False, True]
    assert "100,000 tokens of unknown cost" in outcomes[-1].error


async def test_nor_is_a_server_that_reports_no_usage(claw, model):
    host = await claw.start(model.config, {"budgets": {"gateway": {"tokens": 500}}})
    model.add(reporting(None))
    assert [(await run(host)).is_refused for _ in range(2)] == [False, True]
    total = (await (await claw.connect()).call("ledger.usage"))["total"]
    assert total["tokens"] == pytest.approx(model.requests[0].tokens, rel=0.25)


async def test_nor_is_a_reply_that_breaks_off(claw, model):
    host = await claw.start(model.config, {"budgets": {"unattended": {"tokens": 500}}})
    model.respond = lambda request: Answer("word " * 80, error=Failure(400, "the moon is wrong"))

    outcomes = [await run(host, is_unattended=True) for _ in range(2)]

    assert [each.is_refused for each in outcomes] == [False, True]
    story = await (await claw.connect()).call("ledger.why", id=outcomes[0].run_id)
    [call] = [each for each in story["steps"] if each["stage"] == "model"]
    assert call["data"]["output"] == 100 and "the moon is wrong" in call["text"]


async def test_the_day_ends_at_the_users_midnight_also_when_the_clocks_change(claw, model):
    clock = FakeClock(datetime.fromisoformat("2027-03-14T00:30-05:00").timestamp())
    zone = {"agents": {"defaults": {"userTimezone": "America/New_York"}}}
    host = await claw.start(
        model.config, zone, {"budgets": {"gateway": {"tokens": 1}}}, clock=clock
    )
    await run(host)
    assert "00:00 EDT on Mon 15 Mar, in 22 h 30 min" in (await run(host)).error
    await host.stop()

    clock = FakeClock(datetime.fromisoformat("2027-03-14T23:59:58-04:00").timestamp())
    host = await claw.start(clock=clock)
    assert (await run(host)).is_refused
    await clock.advance(2)
    assert (await run(host)).status == "ok"


async def test_a_damaged_ledger_lifts_no_budget_and_stops_nothing_else(claw, model):
    claw.configure(model.config, {"budgets": {"agents": {"mian": {}}}})
    (file := claw.paths.data / "ledger.sqlite").write_bytes(b"not a database" * 100)
    host = await claw.start()

    assert (await run(host)).status == "ok"
    job = await run(host, session_key="job", is_unattended=True)
    assert job.is_refused and "claw doctor --fix" in job.error and len(model.requests) == 1
    typo, damage = await host.registry.checks["budgets"].run(host)
    assert "main" in typo.fix and "claw doctor --fix" in damage.fix

    file.unlink()
    assert (await run(host, session_key="job", is_unattended=True)).status == "ok"


async def test_a_guest_is_not_told_where_the_damaged_ledger_is(claw, model):
    claw.configure(model.config, {"budgets": {"gateway": {"tokens": 10**6}}})
    (claw.paths.data / "ledger.sqlite").write_bytes(b"not a database" * 100)

    outcome = await run(await claw.start(), caller=COLLEAGUE, session_key="hers")

    assert outcome.is_refused and "ledger.sqlite" not in outcome.error


@pytest.mark.parametrize("usd", ["$5", "inf"])
async def test_a_budget_that_makes_no_sense_names_its_key(claw, usd):
    with pytest.raises(ConfigError, match=r"budgets\.gateway\.usd"):
        await claw.start({"budgets": {"gateway": {"usd": usd}}})


@pytest.mark.parametrize("caller", [OWNER, COLLEAGUE], ids=["owner", "colleague"])
async def test_a_spent_budget_stops_a_transcription(claw, model, caller):
    entry = {"provider": "scripted", "model": "whisper-1"}
    audio = {"tools": {"media": {"audio": {"models": [entry]}}}}
    host = await claw.start(model.config, audio, {"budgets": {"gateway": {"tokens": 0}}})
    note = Attachment(name="note.ogg", mime_type="audio/ogg", data="T2dnUw==")

    assert (await run(host, caller=caller, session_key="voice", attachments=(note,))).is_refused

    story = await (await claw.connect()).call("ledger.why")
    [failure] = [each["text"] for each in story["steps"] if each["stage"] == "transcription"]
    assert "budget" in failure


async def test_a_real_scheduled_job_meets_the_ceiling(claw, model, settled):
    await claw.start(model.config)
    client = await claw.connect()
    model.add(reporting(2_000_000))
    for words, fate in (("first job", "answered"), ("second job", "over-budget")):
        job = await client.call(
            "cron.add",
            name=words,
            schedule={"kind": "every", "everyMs": 86_400_000},
            sessionTarget="isolated",
            payload={"kind": "agentTurn", "message": words},
        )
        await client.call("cron.run", id=job["id"])
        assert (await settled(client, words))["fate"] == fate
    assert len(model.requests) == 1
