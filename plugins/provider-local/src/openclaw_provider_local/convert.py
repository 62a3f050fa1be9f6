"""A worker process that makes an 8-bit GGUF file of SmolLM2's safetensors.

llama.cpp's own converter needs PyTorch. This one holds a single tensor in memory at a time.
"""

import json
import os
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from openclaw import ClawError
from openclaw_commons.private import make_folder
from openclaw_commons.workers import serve

Json = dict[str, Any]

_Q8, _F32 = gguf.GGMLQuantizationType.Q8_0, gguf.GGMLQuantizationType.F32
_STORED_AS = {"BF16": gguf.GGMLQuantizationType.BF16, "F16": gguf.GGMLQuantizationType.F16}


def convert(_: bytes, source: str, target: str) -> None:
    folder, draft = Path(source), Path(f"{target}.part")
    config = json.loads((folder / "config.json").read_bytes())
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    splitters = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", ())
    is_smollm = [each["type"] for each in splitters] == ["Digits", "ByteLevel"]
    if config.get("model_type") != "llama" or not is_smollm:
        raise ClawError(f"only SmolLM2 is read from safetensors. Get a GGUF file of {folder.name}")
    make_folder(draft.parent)
    writer = gguf.GGUFWriter(draft, "llama")
    _add_sizes(writer, config)
    _add_tokenizer(writer, tokenizer, config["vocab_size"])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)
    _write(writer, folder, config)
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    draft.replace(target)


def _add_sizes(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, tokenizer: Json, size: int) -> None:
    added = {each["id"]: each["content"] for each in tokenizer["added_tokens"]}
    tokens = {number: text for text, number in tokenizer["model"]["vocab"].items()} | added
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([tokens[number] for number in range(size)])
    writer.add_token_types([kinds.CONTROL if n in added else kinds.NORMAL for n in range(size)])


def _write(writer: gguf.GGUFWriter, folder: Path, config: Json) -> None:
    tensors: dict[str, LocalTensor] = {}
    for file in sorted(folder.glob("*.safetensors")):
        tensors |= SafetensorsLocal(file).tensors
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    kinds = {name: _Q8 if len(tensor.shape) == 2 else _F32 for name, tensor in tensors.items()}
    for name, tensor in tensors.items():
        size = int(np.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kinds[name])))
        known_as = names.get_name(name, try_suffixes=[".weight"]) or name
        writer.add_tensor_info(known_as, tensor.shape, np.dtype(np.float32), size, kinds[name])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in tensors.items():
        values = _read(tensor)
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring rows of a head, and Transformers its two halves.
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2)
        writer.write_tensor_data(gguf.quantize(values.reshape(tensor.shape), kinds[name]))
    writer.close()


def _read(tensor: LocalTensor) -> NDArray[Any]:
    rows = tensor.mmap_bytes().reshape(*tensor.shape[:-1], -1)
    return gguf.dequantize(np.asarray(rows), _STORED_AS.get(tensor.dtype, _F32))


if __name__ == "__main__":
    serve(convert)
