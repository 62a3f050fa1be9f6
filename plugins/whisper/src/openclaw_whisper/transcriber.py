"""The gateway's side of local transcription."""

import asyncio
import re

from openclaw import ClawError, Host
from openclaw_commons.workers import run_worker
from openclaw_transcription.api import Recording, Transcriber

DEFAULT_MODEL = "Xenova/whisper-base"

_DOWNLOAD_VARIABLES = re.compile(r"HF_.*|XDG_CACHE_HOME|SSL_CERT_.*|.*_PROXY", re.IGNORECASE)


class Whisper(Transcriber):
    """Runs the model in a worker process, so that it takes no memory between recordings."""

    name = "whisper"

    def __init__(self) -> None:
        self._lock = asyncio.Lock()  # Two at once would be no faster, and take twice the memory.

    async def transcribe(self, host: Host, recording: Recording, model: str | None) -> str:
        name = model or DEFAULT_MODEL
        folder = host.paths.resolve(name)
        is_folder = await asyncio.to_thread(folder.is_dir)
        if not (is_folder or re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name)):
            raise ClawError(f"{folder} is no folder, and a model on the hub is named owner/model")
        options = {
            "name": name,
            "folder": str(folder) if is_folder else None,
            "language": recording.language,
        }
        env = {key: value for key, value in host.env.items() if _DOWNLOAD_VARIABLES.fullmatch(key)}
        async with self._lock:
            return str(
                await run_worker(host, f"{__package__}.worker", recording.data, options, env)
            )
