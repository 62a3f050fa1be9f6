"""`claw cron` and a real `claw up`, on the real clock."""

import asyncio

import pytest

from openclaw_testkit import Answer


async def test_a_job_from_the_terminal(claw, model):
    model.respond = lambda request: "Sunny.\x1b[2J"
    claw.env["TZ"] = "Asia/Tokyo"
    claw.configure(model.config)
    await claw.up()
    client = await claw.connect()

    added = await claw.run("cron", "add", "--cron", "0 7 * * *", "--name", "Wetter", "Forecast?")
    edited = await claw.run("cron", "edit", "wetter", "--tools", "", "--message", "Rain?", "--json")
    await claw.run("cron", "run", "wetter")
    await client.next_event("cron", lambda event: event["action"] == "finished")
    off, runs = await asyncio.gather(
        claw.run("cron", "disable", "wetter"), claw.run("cron", "runs", "wetter")
    )
    listed, unknown, bad = await asyncio.gather(
        claw.run("cron", "list"),
        claw.run("cron", "rm", "Weter"),
        claw.run("cron", "add", "--cron", "7am", "Hi"),
    )
    await claw.run("cron", "rm", edited.json()["id"])

    assert added.stdout.endswith("07:00 JST.\n"), added
    assert "Rain?" in model.requests[0].last and model.requests[0].tools == []
    assert "is off" in off.stdout and "Sunny.\\u001b[2J" in runs.stdout
    assert listed.stdout.splitlines()[1].split()[-2:] == ["off", "ok"]
    assert unknown.code == 1 and "Wetter" in unknown.stderr
    assert bad.code == 1 and "five cron fields" in bad.stderr
    assert (await client.call("cron.status"))["jobs"] == 0


async def test_a_time_of_day_is_in_the_zone_of_the_jobs_agent(claw):
    claw.env["TZ"] = "UTC"
    await claw.start({"agents": {"list": [{"id": "main"}, {"id": "far", "userTimezone": "Japan"}]}})

    added = await claw.run("cron", "add", "--agent", "far", "--at", "17:30", "Tea")
    edited = await claw.run("cron", "edit", "tea", "--at", "18:30")
    empty = await claw.run("cron", "add", "--at", "1h", "")

    assert added.stdout.endswith("17:30 JST.\n") and edited.stdout.endswith("18:30 JST.\n")
    assert empty.code == 2 and "MESSAGE is empty" in empty.stderr


@pytest.mark.heavy("kill")
async def test_a_reminder_arrives_once_through_two_crashes(bench, claw, model, telegram):
    bench.with_telegram()
    call = ("cron", {"action": "add", "at": "5s", "message": "Remind them of the pizza"})
    model.add(Answer(calls=[call]), "I will.", Answer(hold=asyncio.Event()), "Pizza time!", "Hi.")
    daemon = await claw.up()
    client = await claw.connect()

    telegram.say(bench.OWNER, "Remind me in five seconds")
    await telegram.until_text("I will.")
    while (await client.call("channels.status"))["channelAccounts"]["telegram"][0]["waiting"]:
        await asyncio.sleep(0.02)  # A crash before a send is noted may repeat it.
    await daemon.kill()
    if len(model.requests) < 3:  # On a slow machine it has come due already.
        daemon = await claw.up()
        await model.wait_for(3)
        await daemon.kill()
    await claw.up()
    await telegram.until_text("Pizza time!")
    telegram.say(bench.OWNER, "Hello")
    await telegram.until_text("Hi.")

    assert [each.text for each in telegram.sent] == ["I will.", "Pizza time!", "Hi."]
    client = await claw.connect()
    assert [each["status"] for each in (await client.call("cron.runs"))["entries"]] == ["ok"]
