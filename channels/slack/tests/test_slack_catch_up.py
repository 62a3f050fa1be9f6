import asyncio
import json
import re

import pytest

from openclaw import ChannelError
from openclaw_channel_slack import catch_up, history
from openclaw_testkit import eventually
from openclaw_testkit.clock import FakeClock

HOUR = 3600


@pytest.fixture
def clock(slack):
    return FakeClock(slack.epoch)


@pytest.fixture
def checkpoint(slack, tmp_path):
    """The account last received an hour ago."""

    class CheckpointFile:
        path = tmp_path / "received.json"
        start = slack.epoch - HOUR

        def write(self, until, bot="B0BOT"):
            self.path.write_text(json.dumps({"version": 1, "bot": bot, "until": until}))

        def until(self):
            return json.loads(self.path.read_text())["until"]

        async def moved(self):
            await eventually(lambda: self.until() == slack.epoch - catch_up.MARGIN_SECONDS)

    CheckpointFile().write(CheckpointFile.start)
    return CheckpointFile()


def miss(slack, seconds_ago, text, **more):
    event = slack.event(0, text, **more) | {"ts": f"{slack.epoch - seconds_ago}.000100"}
    slack.keep(event)
    return event["ts"]


def texts(account):
    return list(dict.fromkeys(message.text for message in account.received))


def count(slack, method):
    return sum(name == method for name, _ in slack.calls)


async def test_a_gateway_answers_what_slack_gave_up_on_once_and_in_order(claw, model, slack):
    model.respond = lambda request: "re " + re.findall(r"errand\d", request.last)[-1]
    section = {**slack.config, "allowFrom": [slack.owner], "streaming": "off"}
    claw.configure(model.config, {"channels": {"slack": section}})

    async def start():
        host = await claw.start(clock=FakeClock(slack.epoch))
        await eventually(lambda: slack.sockets)
        return host

    async def stop_after(host, answer):
        await eventually(lambda: answer in [post.text for post in slack.posts()])
        await eventually(lambda: not slack.unacknowledged)
        await host.stop()
        await eventually(lambda: not slack.sockets)

    slack.epoch -= 2 * HOUR
    miss(slack, 5, "errand0, from before the first connection")
    host = await start()
    await slack.announce(slack.event(1, "errand1"))
    await stop_after(host, "re errand1")
    assert not count(slack, "conversations.history")

    slack.epoch += HOUR
    await slack.announce(slack.event(1, "errand2"))
    await slack.announce(slack.event(2, "let me in", slack.stranger))
    for _ in range(4):
        await slack.retry()
    assert not slack.unacknowledged
    slack.epoch += HOUR
    await slack.announce(slack.event(1, "errand3"))
    await stop_after(await start(), "re errand3")

    host = await start()
    await slack.announce(slack.event(2, "errand4"))
    await stop_after(host, "re errand4")
    heard = re.findall(r"errand\d", " ".join(request.last for request in model.requests))
    assert heard == ["errand1", "errand2", "errand3", "errand4"]
    assert {post.chat for post in slack.posts()} == {slack.owner}


async def test_pages_and_threads_come_oldest_first(slack, connect, clock, checkpoint):
    slack.page_size = 2
    slack.chats |= {"D0X": "im", "G0SECRET": "private_channel"}
    here = {"channel": slack.group}
    old = miss(slack, 2 * HOUR, "old", **here)
    miss(slack, HOUR + 9, "old reply", thread_ts=old, **here)
    for number in range(6):
        thread = {"thread_ts": old} if number % 2 else {}
        miss(slack, 60 - number, str(number), **here, **thread)
    miss(slack, 9, "third direct chat", channel="D0X")
    miss(slack, 9, "before the invitation", channel="G0SECRET")
    miss(slack, 8, "joined", channel="G0SECRET", user=slack.bot, subtype="channel_join")
    miss(slack, 7, "private", channel="G0SECRET")
    account = await connect(clock=clock)
    await checkpoint.moved()
    assert [m.text for m in account.received] == ["third direct chat", "private", *"012345"]
    assert [m.thread_id for m in account.received[2:]] == [None, old] * 3
    assert {(m.is_backlog, m.team_id) for m in account.received} == {(True, slack.team)}


async def test_it_is_bounded(slack, connect, clock, checkpoint, caplog):
    checkpoint.write(0)
    slack.chats |= {f"D{number}": "im" for number in range(60)}
    miss(slack, 25 * HOUR, "too old", user="U0BOB")
    for number in range(500):
        miss(slack, HOUR - number, str(number))
    account = await connect(clock=clock)
    await checkpoint.moved()
    assert texts(account) == [str(number) for number in range(300, 500)]
    assert count(slack, "conversations.history") == history.MAX_CHATS + 2
    assert "too much was missed in D0ANN" in caplog.text and "only 50 chats" in caplog.text


@pytest.mark.parametrize(("wait", "order"), [(30, ["missed", "live"]), (90, ["live", "missed"])])
async def test_a_rate_limit_holds_a_live_message_only_so_long(
    slack, connect, clock, checkpoint, wait, order
):
    miss(slack, 900, "missed")
    slack.troubles["conversations.history"] = [wait]
    sleep, limited = clock.sleep, asyncio.Event()
    clock.sleep = lambda seconds: (seconds == wait and limited.set()) or sleep(seconds)
    account = await connect(clock=clock)
    await limited.wait()
    await slack.announce(slack.event(1, "live"))
    await eventually(lambda: account.beats > 1)
    await clock.advance(wait - 1)
    await account.got(wait > catch_up.HOLD_SECONDS)
    assert count(slack, "conversations.history") == 1 and checkpoint.until() == checkpoint.start
    await clock.advance(1)
    await checkpoint.moved()
    assert texts(account) == order


@pytest.mark.parametrize("fault", ["im:read", "im:history", "outage"])
async def test_a_failure_spares_the_rest_and_is_tried_again(
    slack, connect, clock, checkpoint, caplog, fault
):
    slack.scopes.discard(fault)
    slack.troubles["conversations.history"] = [None] * (fault == "outage")
    miss(slack, 900, "direct")
    miss(slack, 900, "channel", channel=slack.group)
    account = await connect(clock=clock)
    await account.got(1)
    await slack.announce(slack.event(1, "live", "U0BOB"))
    await eventually(lambda: not slack.unacknowledged)
    assert texts(account) == ["channel", "live"] and checkpoint.until() == checkpoint.start
    assert ("HTTP 503" if fault == "outage" else f"add the scope {fault}") in caplog.text
    slack.scopes.add(fault)
    await clock.expire(catch_up.FIRST_RETRY_SECONDS)
    await checkpoint.moved()
    assert texts(account) == ["channel", "live", "direct"]


async def test_the_record_follows_the_socket_but_not_across_a_sleep(
    slack, connect, clock, checkpoint
):
    account = await connect(clock=clock)
    await checkpoint.moved()
    await clock.until_timer(catch_up.SAVE_SECONDS)
    await clock.advance(30)
    await slack.sockets[0].ping()
    await eventually(lambda: account.beats > 1)
    await clock.expire(30)
    await eventually(lambda: checkpoint.until() == slack.epoch - 90)
    await clock.advance(HOUR)
    await slack.sockets[0].ping()
    with pytest.raises(ChannelError, match="nothing was heard"):
        await account.task
    assert checkpoint.until() == slack.epoch - 90


@pytest.mark.parametrize("text", ["{", '{"version": 1, "bot": "B0OTHER", "until": 1}'])
async def test_a_damaged_or_foreign_record_starts_afresh(slack, connect, clock, checkpoint, text):
    checkpoint.path.write_text(text)
    miss(slack, 900, "not ours to answer")
    account = await connect(clock=clock)
    await eventually(lambda: checkpoint.path.read_text() != text)
    assert checkpoint.until() == slack.epoch and not account.received
