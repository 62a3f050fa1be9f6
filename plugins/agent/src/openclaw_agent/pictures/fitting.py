"""Converts pictures to what models accept, once, as they enter a conversation."""

from __future__ import annotations

import asyncio
import base64
import logging
from collections.abc import Sequence
from uuid import uuid4

from openclaw import ClawError, Host, Image, Run, Text, Value, describe_error, lazy_imports
from openclaw_commons.attachments import save_attachment
from openclaw_commons.pictures import MAX_PICTURE_BYTES, picture_type

with lazy_imports():
    from openclaw_commons.workers import run_worker

log = logging.getLogger(__name__)

MAX_IN_RESULT = 20
MAX_WORKERS = 2
WORKER_SECONDS = 60


class FittedPicture(Value):
    """A picture as a model takes it, or the `problem` that keeps it from one."""

    image: Image | None = None
    problem: str = ""
    size: tuple[int, int] = (0, 0)
    shown_size: tuple[int, int] = (0, 0)

    def blocks(self, path: str | None) -> list[Text | Image]:
        """Return the picture, and notes of what became of its original."""
        blocks = [self.image or Text(text=f"[A picture cannot be shown: {self.problem}.]")]
        if self.size != self.shown_size:
            sizes = "{}x{} to {}x{}".format(*self.size, *self.shown_size)
            blocks.append(Text(text=f"[The picture was scaled from {sizes}.]"))
        if path:
            blocks.append(Text(text=f"[The picture's file is saved at {path}]"))
        return blocks


class PictureFitter:
    """Converts pictures in child processes, so that a hostile file cannot exhaust or crash us."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._workers = asyncio.Semaphore(MAX_WORKERS)

    async def fit(self, pictures: Sequence[bytes]) -> list[FittedPicture]:
        if not pictures:
            return []
        if sum(map(len, pictures)) > MAX_PICTURE_BYTES:
            problem = f"it is over {MAX_PICTURE_BYTES >> 20} MiB"
        else:
            try:
                return await self._in_worker(pictures)
            except (ClawError, OSError) as error:  # TimeoutError is an OSError.
                log.warning("a picture could not be converted: %s", describe_error(error))
                problem = "converting it failed or took too long"
        if len(pictures) == 1:
            return [FittedPicture(problem=problem)]
        return [fitted for each in pictures for fitted in await self.fit([each])]

    async def fit_blocks(
        self, blocks: Sequence[Text | Image], run: Run
    ) -> tuple[Text | Image, ...]:
        """Return a message's content with its pictures converted, and save their originals."""
        images = [block for block in blocks if isinstance(block, Image)]
        if not images:
            return tuple(blocks)
        originals = await asyncio.to_thread(lambda: [_decoded(each) for each in images])
        fitted = await self.fit(originals[:MAX_IN_RESULT])
        excess = FittedPicture(problem=f"only the first {MAX_IN_RESULT} are")
        fitted += [excess] * (len(images) - len(fitted))
        paths = await asyncio.to_thread(_save, run, images, originals)
        replacements = map(FittedPicture.blocks, fitted, paths)
        parts = (next(replacements) if isinstance(each, Image) else [each] for each in blocks)
        return tuple(block for part in parts for block in part)

    async def _in_worker(self, pictures: Sequence[bytes]) -> list[FittedPicture]:
        module, options = "openclaw_agent.pictures.convert", {"sizes": [*map(len, pictures)]}
        async with self._workers, self._host.clock.timeout(WORKER_SECONDS):
            answers = await run_worker(self._host, module, b"".join(pictures), options)
        return [FittedPicture.model_validate(each) for each in answers]


def _decoded(image: Image) -> bytes:
    try:
        return base64.b64decode(image.data)
    except ValueError:
        return b""


def _save(run: Run, images: Sequence[Image], originals: Sequence[bytes]) -> list[str | None]:
    batch = uuid4().hex
    paths = [each.path for each in images]
    for index, data in enumerate(originals):
        if not paths[index] and (kind := picture_type(data)):
            name = f"{index + 1}-picture.{kind.removeprefix('image/')}"
            try:
                paths[index] = save_attachment(run, batch, name, data)
            except (ClawError, OSError) as error:  # The tool has run, and must not seem to fail.
                log.warning("a tool's picture could not be saved: %s", describe_error(error))
    return paths
