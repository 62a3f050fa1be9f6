"""`claw doctor`: run every plugin's checks, and their repairs."""

from __future__ import annotations

import asyncio
import sys
import textwrap
from collections.abc import Awaitable, Callable, Sequence

import click

from openclaw import Check, ClawError, ConfigError, DeadlineExceeded, Finding, Host, describe_error
from openclaw_admin import gateway
from openclaw_admin.checks import CHECKS
from openclaw_admin.hosts import quiet_host
from openclaw_commons.console import echo_json, inert, json_option

MAX_REPAIR_ROUNDS = 3

_Found = dict[str, Sequence[Finding]]
_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}
_NOT_RUN = Finding(
    "warning", "the other plugins' checks need a valid config", "Mend it, then run this again."
)


@click.command("doctor")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 3600, min_open=True),
    default=20,
    show_default=True,
    help="Seconds that a check may take.",
)
@click.option("--fix", is_flag=True, help="Repair what can be. A damaged file is kept.")
@json_option
def doctor_command(timeout: float, fix: bool, as_json: bool) -> None:
    """Look for problems, and say how to fix them. The exit status is 1 if there is an error."""
    sys.exit(0 if asyncio.run(_diagnose(timeout, fix=fix, as_json=as_json)) else 1)


async def _diagnose(seconds: float, *, fix: bool, as_json: bool) -> bool:
    host = quiet_host()
    try:
        try:
            await host.load()
            checks, is_loaded = tuple(host.registry.checks.values()), True
        except ConfigError:
            checks, is_loaded = CHECKS, False
        found = await _run_all(host, checks, seconds)
        if fix:
            found = await _repair_all(host, checks, seconds, found)
        if not is_loaded:
            found["config"] = [*found["config"], _NOT_RUN]
        rows = [
            {
                "check": check,
                "level": finding.level,
                "message": host.secrets.redact(finding.message),
                "fix": host.secrets.redact(finding.fix),
            }
            for check, findings in found.items()
            for finding in findings
        ]
        is_healthy = all(row["level"] != "error" for row in rows)
        if as_json:
            echo_json({"ok": is_healthy, "findings": rows})
        else:
            _print(rows)
        return is_healthy
    finally:
        await host.stop()


async def _repair_all(host: Host, checks: Sequence[Check], seconds: float, found: _Found) -> _Found:
    """Return what is still found after the repairs, and last what they did."""
    outcomes: list[Finding] = []
    tried: set[str] = set()
    for _ in range(MAX_REPAIR_ROUNDS):
        due = {
            each.message: each.repair
            for findings in found.values()
            for each in findings
            if each.repair and each.message not in tried
        }
        if not due:
            break
        tried |= due.keys()
        try:
            with gateway.while_stopped(host.paths):
                outcomes += [await _repair(problem, repair) for problem, repair in due.items()]
        except (ClawError, OSError) as error:
            outcomes.append(_not_repaired("the repairs cannot begin", error))
            break
        found = await _run_all(host, checks, seconds)
    return found | {"--fix": outcomes}


async def _repair(problem: str, repair: Callable[[], Awaitable[str]]) -> Finding:
    try:
        return Finding("ok", str(await repair()))
    except (Exception, SystemExit) as error:
        return _not_repaired(f"{problem}, and the repair failed", error)


def _not_repaired(what: str, error: BaseException) -> Finding:
    return Finding("error", f"{what}: {describe_error(error)}", "Then run this again.")


async def _run_all(host: Host, checks: Sequence[Check], seconds: float) -> _Found:
    findings = await asyncio.gather(*(_run(host, check, seconds) for check in checks))
    return {check.name: found for check, found in zip(checks, findings, strict=True)}


async def _run(host: Host, check: Check, seconds: float) -> Sequence[Finding]:
    """Run one check. If it fails, that is its finding."""

    def failure(what: str) -> list[Finding]:
        owner = host.registry.checks.owners.get(check.name, "admin")
        fix = f"Run it again. If it persists, report it to the author of the {owner} plugin."
        return [Finding("error", f"the check {what}", fix)]

    async def attempt() -> Sequence[Finding]:
        try:
            findings = list(await check.run(host))
            if not all(isinstance(each, Finding) and each.level in _COLOURS for each in findings):
                raise TypeError("it must return a list of Finding")
        except ClawError as error:
            return [Finding("error", str(error), "Mend this, then run the check again.")]
        except (Exception, SystemExit) as error:
            return failure(f"crashed: {describe_error(error)}")
        return findings

    try:
        return await host.tasks.run(check.name, attempt, seconds)
    except (DeadlineExceeded, RuntimeError):  # The second: it awaited something cancelled.
        return failure(f"did not finish within {seconds:g} s")


def _print(rows: Sequence[dict[str, str]]) -> None:
    for row in rows:
        text = f"{row['check']}: {row['message']}" + (f"\nFix: {row['fix']}" if row["fix"] else "")
        label = click.style(row["level"].ljust(8), fg=_COLOURS[row["level"]])
        click.echo(label + textwrap.indent(inert(text), " " * 8).lstrip())
    levels = [row["level"] for row in rows]
    click.echo(f"\nErrors: {levels.count('error')}. Warnings: {levels.count('warning')}.")
