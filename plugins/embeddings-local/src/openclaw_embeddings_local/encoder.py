"""A sentence encoder on ONNX Runtime. Everything here blocks."""

import json
import os
import re
from collections.abc import Sequence

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from tokenizers import Tokenizer, Truncation

from openclaw import ClawError, describe_error
from openclaw_embeddings_local.files import ModelFiles

MAX_TOKENS = 512


class OnnxEncoder:
    """A loaded model and its tokenizer."""

    def __init__(self, name: str, files: ModelFiles) -> None:
        tokenizer = Tokenizer.from_file(files.tokenizer)
        # Some tokenizer files cut and pad every text to 128 tokens.
        tokenizer.padding, tokenizer.truncation = None, Truncation(MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(max((os.cpu_count() or 1) // 2, 1), 4)
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            str(files.graph), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [each.name for each in self._session.get_inputs()]
        pooling = json.loads(files.pooling.read_bytes()) if files.pooling else {}
        self._takes_first_token = bool(pooling.get("pooling_mode_cls_token"))
        # The E5 family was trained with these, and its files do not say so.
        is_e5 = re.search(r"\be5-(small|base|large)[^/\\]*$", name.lower())
        self._prefixes = ("passage: ", "query: ") if is_e5 else ("", "")

    def encode(self, texts: Sequence[str], *, is_query: bool) -> list[list[float]]:
        """Encode one text at a time: in a quantised model, a vector depends on its batch."""
        try:
            return [self._encode(self._prefixes[is_query] + text) for text in texts]
        except Exception as error:
            raise ClawError(f"the local model failed: {describe_error(error)}") from None

    def _encode(self, text: str) -> list[float]:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
        states = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        if states.ndim == 2:
            states = states[0] if self._takes_first_token else states.mean(axis=0)
        vector: list[float] = (states / np.linalg.norm(states)).tolist()
        return vector
