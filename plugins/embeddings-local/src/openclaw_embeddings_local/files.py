"""Finding a model's files, in a folder or on the Hugging Face hub. Everything here blocks."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from openclaw import ClawError, Paths, lazy_imports

with lazy_imports():
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")


class ModelFiles(NamedTuple):
    """Where a model's files are."""

    graph: Path
    tokenizer: Path
    pooling: Path | None


def find_model(paths: Paths, name: str) -> ModelFiles:
    folder = paths.resolve(name)
    if folder.is_dir():
        found = _gather(lambda file: folder / file if (folder / file).is_file() else None)
    elif re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        found = _from_hub(name)
    else:
        raise ClawError(f"{folder} is no folder, and a model on the hub is named as owner/model")
    if not found:
        raise ClawError("it needs tokenizer.json and an ONNX file such as onnx/model.onnx")
    return found


def _gather(fetch: Callable[[str], Path | None]) -> ModelFiles | None:
    if not (tokenizer := fetch("tokenizer.json")):
        return None
    graph = next(filter(None, map(fetch, GRAPHS)), None)
    return ModelFiles(graph, tokenizer, fetch("1_Pooling/config.json")) if graph else None


def _from_hub(name: str) -> ModelFiles | None:
    """Download a model. Once it is in the hub's cache, the network is never asked again."""

    def cached(file: str) -> Path | None:
        path = try_to_load_from_cache(name, file)
        return Path(path) if isinstance(path, str) else None

    def download(file: str) -> Path | None:
        try:
            return Path(hf_hub_download(name, file))
        except errors.EntryNotFoundError:
            if file == "tokenizer.json":
                raise ClawError(
                    "the Hugging Face hub cannot be reached, or has no such model;"
                    " memorySearch.model may also name a folder"
                ) from None
            return None

    return _gather(cached) or _gather(download)
