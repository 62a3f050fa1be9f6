"""`claw why` and `claw usage`. With no gateway to ask, they read its record themselves."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

import click

from openclaw import ClawError, Config, ConfigError, Paths, Value
from openclaw_client import api as gateway
from openclaw_commons.console import echo, echo_json, echo_table, json_option
from openclaw_commons.per_agent import user_zone
from openclaw_commons.text import one_line
from openclaw_ledger.days import Calendar
from openclaw_ledger.formatting import format_cost
from openclaw_ledger.lookup import NOT_FOUND, find_recent, find_story
from openclaw_ledger.protocol import (
    Line,
    Recent,
    RecentParams,
    Report,
    Story,
    UsageParams,
    WhyParams,
)
from openclaw_ledger.records import OWNER
from openclaw_ledger.settings import Budgets, LedgerSettings
from openclaw_ledger.store import LedgerStore, has_store, open_store
from openclaw_ledger.usage_report import usage_report

M = TypeVar("M", bound=Value)

ASK_SECONDS = 15
GROUPS = ("day", "agent", "channel", "model", "account", "node")


@click.command()
@click.argument("message", nargs=-1)
@click.option("--list", "as_list", is_flag=True, help="List the latest that match, one a line.")
@click.option("--limit", type=click.IntRange(1, 200), default=20, help="How many to list.")
@json_option
def why(message: tuple[str, ...], as_list: bool, limit: int, as_json: bool) -> None:
    """Tell what became of a message, and why.

    MESSAGE is the id of a message or a run, a sender, a session key, or some of its first words.
    Without it, the last message that a person sent.
    """
    if len(search := " ".join(message)) > 256:
        raise click.UsageError("Give an id or a few words, 256 characters at most.")
    _, calendar = _read_config()
    found: Recent | Story
    if as_list:
        many = RecentParams(search=search, limit=limit)
        found = _ask("ledger.recent", many, Recent, lambda store: find_recent(store, OWNER, many))
    else:
        one = WhyParams(search=search)
        found = _ask("ledger.why", one, Story, lambda store: find_story(store, OWNER, one))
    if as_json:
        echo_json(found.model_dump(mode="json"))
    elif isinstance(found, Story):
        _print_story(found, calendar)
    elif found.messages:
        echo_table(
            (
                f"{calendar.local(each.at / 1000):%b %d %H:%M}",
                each.fate,
                each.id,
                one_line(each.text or "", 50),
            )
            for each in reversed(found.messages)
        )
    else:
        echo(f"No message on record matches. {NOT_FOUND}")


@click.command()
@click.option("--days", type=click.IntRange(1, 400), default=7, help="How many, today included.")
@click.option("--by", "groups", type=click.Choice(GROUPS), multiple=True, help="Only this table.")
@json_option
def usage(days: int, groups: tuple[str, ...], as_json: bool) -> None:
    """Show the tokens and money spent, and how today's budgets stand."""
    budgets, calendar = _read_config()
    report = _ask(
        "ledger.usage",
        UsageParams(days=days),
        Report,
        lambda store: usage_report(store, OWNER, days, budgets, calendar, time.time()),
    )
    if as_json:
        echo_json(report.model_dump(mode="json"))
        return
    span = "today" if days == 1 else f"in the last {days} days"
    if report.total.calls:
        echo(f"Spent {span}, by the clock of {report.time_zone}:\n")
        echo_table(_rows(report, groups))
    else:
        echo(f"Nothing was spent {span}.")
    if unpriced := report.total.unpriced_tokens:
        echo(f"\n{unpriced:,} tokens have no known price. A model's `cost` in the config sets one.")
    if report.budgets:
        echo("\nBudgets today:")
        rows = (
            (each.title, each.figures + " - SPENT" * each.is_spent, each.setting)
            for each in report.budgets
        )
        echo_table(rows, indent="  ")


def _print_story(story: Story, calendar: Calendar) -> None:
    fate = story.fate.replace("-", " ").capitalize()
    echo(f"{story.cause}\n" if story.cause.startswith(fate) else f"{fate}. {story.cause}\n")
    about = {
        "Message": story.id,
        "From": f"{story.sender}, by {story.channel}" if story.sender else None,
        "Text": story.text,
        "Session": story.session_key,
        "Came": f"{calendar.local(story.at / 1000):%a %Y-%m-%d %H:%M:%S %Z}",
    }
    if story.tokens:
        cost = format_cost(story.cost, story.unpriced_tokens)
        about["Spent"] = f"{story.tokens:,} tokens, cost {cost}"
    echo_table(((name, value) for name, value in about.items() if value), indent="  ")
    echo("")
    steps = ((f"{calendar.local(e.at / 1000):%H:%M:%S}", e.stage, e.text) for e in story.steps)
    echo_table(steps, indent="  ")


def _rows(report: Report, asked: Iterable[str]) -> list[list[str]]:
    tables: dict[str, list[Line]] = {
        each: [line for line in getattr(report, f"{each}s") if line.calls] for each in GROUPS
    }
    usual = [*GROUPS[:4], *["account"] * (len(report.accounts) > 1), *["node"] * bool(report.nodes)]
    rows = []
    for group in asked or usual:
        rows.append([group.capitalize(), "Calls", "Tokens in", "Cached", "Out", "Cost"])
        rows += [_row(line.name or "(none)", line) for line in tables[group]]
        rows.append([""] * 6)
    rows.append(_row("In all", report.total))
    if report.unattended.calls:
        rows.append(_row("  unattended", report.unattended))
    widths = [max(len(row[column]) for row in rows) for column in range(1, 5)]
    return [[row[0], *map(str.rjust, row[1:5], widths), row[5]] for row in rows]


def _row(name: str, line: Line) -> list[str]:
    counts = (line.calls, line.tokens - line.output, line.cache_read, line.output)
    return [name, *(f"{each:,}" for each in counts), format_cost(line.cost, line.unpriced_tokens)]


def _read_config() -> tuple[Budgets, Calendar]:
    try:
        config = Config.read(LedgerSettings)
        return config.get(LedgerSettings).budgets, Calendar(user_zone(config))
    except ConfigError as error:  # It may be the very reason why the gateway is down.
        echo(
            f"The config cannot be read, so its time zone and budgets are left out: {error}",
            err=True,
        )
        return Budgets(), Calendar(None)


def _ask(
    method: str, params: Value, result: type[M], read: Callable[[LedgerStore], Awaitable[M]]
) -> M:
    """Call the gateway's method, or `read` the store if the gateway does not answer."""

    async def ask() -> M:
        try:
            async with asyncio.timeout(ASK_SECONDS), gateway.connect() as client:
                return result.model_validate(await client.call(method, params.to_json()))
        except gateway.NoGateway:
            trouble = "No gateway is running"
        except (gateway.Disconnected, ConfigError, TimeoutError) as error:
            trouble = f"The gateway could not be asked ({str(error) or 'it does not answer'})"
        if not await has_store(paths := Paths()):
            raise ClawError(f"{trouble}, and nothing is on record yet. Start one: claw up")
        echo(f"{trouble}. This is from the record on disk.", err=True)
        async with open_store(paths) as store:
            return await read(store)

    return asyncio.run(ask())
