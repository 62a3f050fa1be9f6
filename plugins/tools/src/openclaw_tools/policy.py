"""Work out what a command would run, and whether the owner must approve it first."""

import asyncio
import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from openclaw import Ask, Block, ToolContext, ToolError
from openclaw_approvals.api import Allowlist, NotAllowlisted
from openclaw_commons.confinement import locate
from openclaw_commons.environment import without_secrets
from openclaw_tools.api import EXEC_ENV
from openclaw_tools.job import ExecPlan
from openclaw_tools.jobs import JOBS
from openclaw_tools.settings import ExecPolicy, ToolSettings

MAX_COMMAND_BYTES = 100_000  # Linux refuses an argument of 128 KiB.
IS_WINDOWS = sys.platform == "win32"


def policy_of(context: ToolContext) -> ExecPolicy:
    return context.host.config.get(ToolSettings).exec_policy(context.run.agent_id)


async def prepare(
    context: ToolContext, command: str, workdir: str | None, given: Mapping[str, str]
) -> ExecPlan:
    host, run, policy = context.host, context.run, policy_of(context)
    if not command.strip() or "\0" in command:
        raise ToolError("The command is empty or holds a NUL character.")
    if len(command.encode(errors="replace")) > MAX_COMMAND_BYTES:
        raise ToolError(f"The command is over {MAX_COMMAND_BYTES} bytes. Write it to a file.")
    extra = None if run.caller.is_guest else host.services.get(EXEC_ENV)
    added = await extra.variables(run) if extra else {}
    env = {**added, **without_secrets(host, host.services[JOBS].dotenv), **given}

    def resolve() -> ExecPlan:
        workspace = run.workspace.resolve()
        folder = locate(workdir or ".", workspace, host.paths.home)
        if not folder.is_dir():
            raise ToolError(f"The workdir {workdir or workspace} is not a folder.")
        line, miss = command, None
        if given:
            miss = "it sets environment variables"
        elif IS_WINDOWS:
            miss = "the allow-list does not apply on Windows"
        elif not policy.allowlist:
            miss = "no program is allow-listed"
        elif policy.security == "allowlist":
            search_path = env.get("PATH", "/usr/bin:/bin")
            allowlist = Allowlist(policy.allowlist, search_path, folder, workspace, host.paths.home)
            try:
                line = allowlist.pin(command)
            except NotAllowlisted as reason:
                miss = str(reason)
        return ExecPlan(command, _shell_argv(line), folder, env, miss)

    try:
        return await asyncio.to_thread(resolve)
    except (OSError, ValueError) as error:
        raise ToolError(f"The command cannot be run: {error}") from None


def _shell_argv(command: str) -> list[str]:
    """Choose the shell without PATH, which may lead into the workspace. This blocks."""
    if IS_WINDOWS:
        utf8 = "[Console]::OutputEncoding = [Text.UTF8Encoding]::new(); "
        return ["powershell.exe", "-NoProfile", "-NonInteractive", "-Command", utf8 + command]
    # Under sshd, bash would read ~/.bashrc, which is where many people export their keys.
    shell = ["/bin/bash", "--norc"] if Path("/bin/bash").exists() else ["/bin/sh"]
    return [*shell, "-c", "--", command]


async def review_exec(arguments: Mapping[str, Any], context: ToolContext) -> Ask | Block | None:
    command, env = arguments["command"], arguments.get("env") or {}
    try:
        plan = await prepare(context, command, arguments.get("workdir"), env)
    except ToolError as error:
        return Block(str(error))
    return _verdict(context, plan, env=dict(sorted(env.items())))


async def review_process(arguments: Mapping[str, Any], context: ToolContext) -> Ask | Block | None:
    """Review input like its job's command, since to a shell or a REPL it is more commands."""
    if arguments["action"] != "write" or not arguments.get("data"):
        return None
    try:
        job = context.host.services[JOBS].find(context.run, arguments.get("sessionId"))
    except ToolError as error:
        return Block(str(error))
    verdict = _verdict(context, job.plan, input=arguments["data"])
    if isinstance(verdict, Ask):
        return Ask(f"input for {job.title}: {verdict.reason}", verdict.remember, verdict.every_time)
    return verdict


def _verdict(context: ToolContext, plan: ExecPlan, **details: object) -> Ask | Block | None:
    policy = policy_of(context)
    if policy.security == "deny":
        return Block("commands are switched off (tools.exec.security is deny)")
    if context.run.caller.is_guest:
        return Ask("a guest wants to run this command", every_time=True)
    if policy.ask == "always":
        return Ask("every command needs approval (tools.exec.ask is always)", every_time=True)
    if policy.security == "full" or not plan.miss:
        return None
    if policy.ask == "off":
        return Block(f"{plan.miss} (see tools.exec.allowlist)")
    what = {"command": plan.command, "workdir": str(plan.workdir), **details}
    return Ask(plan.miss, remember=json.dumps(what, ensure_ascii=False))
