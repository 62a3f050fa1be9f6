"""Getting a model onto this machine."""

import asyncio
import logging
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import aiohttp

from openclaw import ACTIVITIES, Activity, ClawError, Host, ModelError, describe_error
from openclaw_commons.private import make_folder
from openclaw_commons.tasks import in_background
from openclaw_commons.workers import run_worker
from openclaw_provider_local import files
from openclaw_provider_local.choices import DESCRIPTION, GB, HubModel
from openclaw_provider_local.files import ModelFile
from openclaw_provider_local.huggingface import DownloadInterrupted, DownloadRefused, HubClient
from openclaw_provider_local.settings import BuiltinModel, LocalSettings

log = logging.getLogger(__name__)

RETRY_WAITS = (1, 5, 15, 30, 60)
"""Seconds before each further try of a download that gets no further."""
REPORT_SECONDS = 1.0
CONVERTED_SHARE = 0.55
"""Of the weights' size, what their quantised copy takes."""


class ModelInstaller:
    """Finds, downloads or converts the model, and publishes its progress."""

    def __init__(self, host: Host) -> None:
        self.waiting = 0
        """How many messages wait for the model."""
        self._host = host
        self._task: asyncio.Task[Path | ModelError] | None = None
        self._requested: tuple[str, str | None] | None = None
        self._activity: Activity | None = None
        self._skip_reasons = ""
        self._announced: Path | None = None

    def begin(self) -> asyncio.Task[Path | ModelError]:
        """Return the one task that finds or fetches the model. After a failure it is tried anew."""
        settings = self._host.config.get(LocalSettings).builtin_model
        requested, earlier = (settings.model, settings.path), self._task
        if earlier and not earlier.done() and requested == self._requested:
            return earlier
        self._requested = requested
        self._task = self._host.tasks.spawn("built-in model", self._install(settings, earlier))
        return self._task

    async def prefetch(self, is_wanted: Callable[[], bool]) -> None:
        """Begin before any message, and give up if the owner sets up another model meanwhile."""
        self.begin()
        while (task := self._task) and not task.done():
            if self.waiting or is_wanted():
                await asyncio.wait([task], timeout=REPORT_SECONDS)
                continue
            task.cancel()
            await asyncio.wait([task])
            await asyncio.to_thread(files.remove_unfinished, self._host.paths)
            text = "The built-in model is no longer needed, so its download was stopped."
            self._publish(Activity(id="model", text=text, state="done"))
            return

    async def _install(
        self, settings: BuiltinModel, earlier: asyncio.Task[Path | ModelError] | None
    ) -> Path | ModelError:
        if earlier and earlier.cancel():  # It is fetching a model that is no longer wanted.
            await asyncio.wait([earlier])
        self._activity, self._skip_reasons = None, ""
        try:
            async with in_background(self._publish_progress()):
                model = await asyncio.to_thread(files.find, self._host.paths, settings)
                model = model or await self._download_best(files.wanted(settings))
                if model.source:
                    await self._convert(model.name, model.source, model.gguf)
        except (ClawError, OSError) as error:
            reason = f"{self._skip_reasons}{describe_error(error).rstrip('.')}."
            advice = "The next message tries again. Or run `claw setup` to add another model."
            failure = f"The built-in model is not ready. {reason} {advice}"
            log.info("%s", failure)
            self._publish(Activity(id="model", text=failure, state="failed"))
            return ModelError("invalid", failure)
        if model.gguf != self._announced:
            self._announced = model.gguf
            text = f"{self._skip_reasons}The built-in model, {model.name}, is ready. {DESCRIPTION}"
            self._publish(Activity(id="model", text=text, state="done"))
        return model.gguf

    async def _download_best(self, choices: Sequence[HubModel]) -> ModelFile:
        free = await asyncio.to_thread(files.free_memory)
        least = min(each.memory for each in choices)  # The smallest are tried in any case.
        async with aiohttp.ClientSession() as session:
            for choice in choices:
                if choice.memory > max(free, least):
                    sizes = f"{_size(choice.memory)} of memory, and {_size(free)} is free"
                    self._skip_reasons += f"{choice.name} needs {sizes}. "
                    continue
                try:
                    return await self._download_with_retries(HubClient(self._host, session), choice)
                except DownloadRefused as error:
                    self._skip_reasons += f"The hub refused {choice.name} ({error}). "
        raise ClawError("No other is on the list")

    async def _download_with_retries(self, hub: HubClient, choice: HubModel) -> ModelFile:
        """Retry after network errors, which are no reason to settle for a weaker model."""
        waits, furthest = iter(RETRY_WAITS), 0
        while True:
            try:
                return await self._download(hub, choice)
            except DownloadInterrupted as error:
                done = (self._activity and self._activity.done) or 0
                if done > furthest:
                    waits, furthest = iter(RETRY_WAITS), done
                if (wait := next(waits, None)) is None:
                    raise ClawError(f"{choice.name} could not be downloaded: {error}") from None
                self._announce(f"Downloading {choice.name}: {error}. Trying again in {wait} s.")
            await self._host.clock.sleep(wait)

    async def _download(self, hub: HubClient, choice: HubModel) -> ModelFile:
        gguf = files.gguf_of(self._host.paths, choice)
        folder, is_gguf = gguf.with_suffix(""), len(choice.files) == 1
        wanted = [await hub.describe(choice.repository, name) for name in choice.files]
        total = sum(each.size for each in wanted)
        space = total * (1 if is_gguf else 1 + CONVERTED_SHARE)
        await asyncio.to_thread(_require_space, folder, space)
        self._announce(f"Downloading the built-in model, {choice.name} ({_size(total)}).", total)
        finished = 0
        for each in wanted:
            await hub.fetch(each, folder, partial(self._advance, finished))
            finished += each.size
        if is_gguf:
            await asyncio.to_thread((folder / wanted[0].name).replace, gguf)
        else:
            await self._convert(choice.name, folder, gguf)
        await asyncio.to_thread(files.remove_unfinished, self._host.paths)
        return ModelFile(choice.name, gguf)

    async def _convert(self, name: str, source: Path, gguf: Path) -> None:
        self._announce(f"Preparing {name} for this machine, which takes about a minute, once.")
        options = {"source": str(source), "target": str(gguf)}
        await run_worker(self._host, f"{__package__}.convert", b"", options)

    def _announce(self, text: str, total: int | None = None) -> None:
        text = f"{self._skip_reasons}{text} Messages wait until it is ready."
        log.info("%s", text)
        self._activity = Activity(id="model", text=text, total=total)
        self._publish(self._activity)

    def _advance(self, finished: int, done: int) -> None:
        assert self._activity
        self._activity = self._activity.replace(done=finished + done)

    async def _publish_progress(self) -> None:
        while True:
            await asyncio.sleep(REPORT_SECONDS)
            if self._activity:
                self._publish(self._activity)

    def _publish(self, activity: Activity) -> None:
        self._host.events.publish(ACTIVITIES, activity)


def _require_space(folder: Path, size: float) -> None:
    make_folder(folder)
    missing = size - sum(each.stat().st_size for each in folder.iterdir())
    if missing > (free := shutil.disk_usage(folder).free):
        raise ClawError(f"It needs {_size(missing)} in {folder.parent}, and {_size(free)} is free")


def _size(size: float) -> str:
    return f"{size / GB:.1f} GB" if size >= GB else f"{size / 1e6:.0f} MB"
