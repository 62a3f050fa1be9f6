"""The doctor's own checks. They also work on a host whose config could not be loaded."""

from __future__ import annotations

import asyncio
import os
import shlex
from contextlib import suppress

from openclaw import Check, ClawError, Finding, Host, did_you_mean, lazy_imports
from openclaw_admin import privacy
from openclaw_admin.config_names import unknown_names

with lazy_imports():
    from openclaw_admin.store_checks import check_stores


async def _config(host: Host) -> list[Finding]:
    if error := host.config.error:
        fix = "Edit the file or use `claw config set`. A variable can be set in the .env beside it."
        return [Finding("error", line, fix) for line in str(error).splitlines()]
    fix = "Correct or remove the key, or install the plugin that reads it."
    warnings = [Finding("warning", warning, fix) for warning in host.config.warnings]
    fix = "Correct the name, or install the plugin that has it."
    warnings += [Finding("warning", warning, fix) for warning in unknown_names(host)]
    return warnings or [Finding("ok", "the config is valid")]


async def _plugins(host: Host) -> list[Finding]:
    findings = [
        Finding(
            "error",
            f"plugin {info.id} is disabled: {info.reason}",
            f"Mend, update or remove {info.source}, or add {info.id} to plugins.deny.",
        )
        for info in host.plugins
        if info.state == "failed" and info.id not in host.plugins.switched_off
    ]
    try:
        host.plugins.check_required()
    except ClawError as error:
        fix = "Get it running, or take it out of plugins.required. Until then nothing starts."
        findings.append(Finding("error", str(error), fix))
    installed = [info.id for info in host.plugins]
    for key in () if host.config.error else ("allow", "deny", "entries"):
        for name in map(str, host.config.value(f"plugins.{key}") or ()):
            if name not in installed:
                message = f"plugins.{key} names {name!r}, which is not installed."
                fix = "Correct or remove the name, or install the plugin."
                findings.append(Finding("warning", message + did_you_mean(name, installed), fix))
    for info in () if host.config.error else host.plugins:
        key, hooks = f'plugins.entries["{info.id}"].hooks.timeouts', ("import", *info.hooks)
        for name in (info.state == "enabled" and host.config.value(key)) or ():
            if name not in hooks:
                message = f"plugins.entries.{info.id}.hooks.timeouts: it has no hook {name!r}."
                fix = f"Choose from: {', '.join(hooks)}."
                findings.append(Finding("warning", message + did_you_mean(name, hooks), fix))
    enabled = sum(info.state == "enabled" for info in host.plugins)
    return findings or [Finding("ok", f"{enabled} plugins are enabled")]


async def _permissions(host: Host) -> list[Finding]:
    if os.name != "posix":  # Elsewhere mode bits say nothing about who has access.
        return []
    paths = host.paths
    findings = []
    for path in (paths.state, paths.config, paths.state / ".env"):
        with suppress(OSError):
            mode = path.stat().st_mode
            fix = f"chmod {700 if path.is_dir() else 600} {shlex.quote(str(path))}"
            if mode & 0o002:
                findings.append(Finding("error", f"any user may change {path}", fix))
            elif mode & 0o077:
                findings.append(Finding("warning", f"{path} is open to other users", fix))

    async def make_private() -> str:
        await asyncio.to_thread(privacy.make_private, paths)
        return "claw's own files are closed to other users"

    for number, path in enumerate(await asyncio.to_thread(privacy.exposed_paths, paths)):
        fix = "Run `claw doctor --fix`, or start the gateway."
        repair = None if number else make_private
        findings.append(Finding("warning", f"{path} is open to other users", fix, repair))
    if paths.state.exists() and not (paths.state.is_dir() and os.access(paths.state, os.W_OK)):
        fix = "Make it a folder of your own, or choose another with OPENCLAW_STATE_DIR."
        findings.append(Finding("error", f"nothing can be saved in {paths.state}", fix))
    return findings or [Finding("ok", f"{paths.state} is private")]


CHECKS = (
    Check("config", _config),
    Check("plugins", _plugins),
    Check("permissions", _permissions),
    Check("stores", check_stores),
)
