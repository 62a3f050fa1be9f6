"""What `claw doctor` says of the built-in model. Nothing is downloaded."""

import asyncio

from openclaw import ClawError, Finding, Host
from openclaw_provider_local import files
from openclaw_provider_local.settings import LocalSettings


async def check_builtin_model(host: Host) -> list[Finding]:
    settings = host.config.get(LocalSettings).builtin_model
    try:
        model = await asyncio.to_thread(files.find, host.paths, settings)
    except ClawError as error:
        return [Finding("error", str(error), "Correct or remove builtinModel.path.")]
    if model is None:
        return [Finding("ok", "It is not downloaded. That is done only where no other is found.")]
    return [Finding("ok", f"It is {model.name}, at {model.source or model.gguf}.")]
