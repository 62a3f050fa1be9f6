import asyncio
import re

from openclaw_testkit import eventually
from openclaw_testkit.model import Answer


async def start(claw, model, slack, *more, **keys):
    section = {**slack.config, "allowFrom": [slack.owner], "groupPolicy": "open", **keys}
    return await claw.start(model.config, {"channels": {"slack": section}}, *more)


def texts(slack):
    return [post.text for post in slack.posts()]


async def test_a_mention_that_comes_twice_gets_one_draft_in_its_thread(claw, model, slack):
    hold = asyncio.Event()
    model.add(Answer("At noon.", hold=hold), "next")
    await start(claw, model, slack)
    place = {"channel": slack.group, "thread_ts": slack.ts(1)}
    await slack.announce(slack.event(2, f"<@{slack.bot}> when?", **place))
    [draft] = await eventually(lambda: list(slack.messages))
    hold.set()
    await eventually(lambda: "chat.update" in dict(slack.calls))
    await slack.announce(slack.event(3, f"<@{slack.bot}> and then?", **place))
    await eventually(lambda: "next" in texts(slack))
    assert texts(slack) == ["At noon.", "next"] and len(model.requests) == 2
    assert next(iter(slack.messages)) == draft
    assert {message["thread_ts"] for message in slack.messages.values()} == {slack.ts(1)}


async def test_two_workspaces_reach_their_own_agents(claw, model, slack, other_slack):
    model.respond = lambda request: "re " + re.findall(r"from \w+ desk", request.last)[-1]
    match = {"channel": "slack", "accountId": "*", "teamId": other_slack.team}
    routing = {
        "agents": {"list": [{"id": "main", "default": True}, {"id": "office"}]},
        "bindings": [{"agentId": "office", "match": match}],
    }
    await start(claw, model, slack, routing, accounts={"work": other_slack.config})
    for fake, name in ((slack, "home"), (other_slack, "work")):
        await fake.announce(fake.event(1, f"from {name} desk"))
        await eventually(fake.posts)
        assert texts(fake) == [f"re from {name} desk"]
    listed = await (await claw.connect()).call("sessions.list")
    assert {each["key"].split(":")[1] for each in listed["sessions"]} == {"main", "office"}


async def test_an_owners_press_approves_a_command(claw, model, slack):
    model.add(Answer(calls=[("exec", {"command": "echo pressed$((6*7))"})]), "ran")
    await start(claw, model, slack)
    await slack.announce(slack.event(1, "run it"))
    asking = await eventually(lambda: [k for k, m in slack.messages.items() if m["blocks"][1:]])
    await slack.press(asking[0], 0)
    await eventually(lambda: "ran" in texts(slack))
    assert b"pressed42" in model.requests[1].raw


async def test_a_newcomer_adds_it_and_pairs(claw, model, slack):
    claw.configure(model.config, {"channels": {"slack": {"apiRoot": slack.url("/api")}}})
    added = await claw.run("channels", "add", "slack", stdin="\n".join(slack.secrets) + "\n")
    assert added.code == 0 and "From a manifest" in added.stdout, added.stderr
    await claw.up()
    await slack.announce(slack.event(1, "hello"))
    [offer] = await eventually(slack.posts)
    approved = await claw.run(*offer.code.split()[1:], "--owner")
    assert approved.code == 0, approved.stderr
    await slack.announce(slack.event(2, "hello again"))
    await eventually(lambda: "ok" in texts(slack))


async def test_a_proxy_that_cannot_work_is_named_and_not_repeated(claw):
    result = await claw.run("config", "set", "channels.slack.proxy", "socks5://u:secret@127.0.0.1")
    assert result.code and "proxy: expected" in result.stderr and "secret" not in result.stderr
