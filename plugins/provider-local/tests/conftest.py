"""A model hub on loopback, and a model that is tiny but that llama.cpp really runs."""

import asyncio
import hashlib
import json

import numpy as np
import pytest
from aiohttp import web
from gguf.vocab import bytes_to_unicode

from openclaw_provider_local.choices import CHOICES

TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@pytest.fixture(scope="session")
def tiny_model():
    """Files shaped like SmolLM2's. Its weights are set so that it says `{"reply":"hi"}`."""
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    answer = '{"reply":"hi"}'
    tokens = [*special, *bytes_to_unicode().values(), "hi", answer]
    width, size = 64, len(tokens)
    # Every token leads to the answer, and the answer to the end.
    embedding, head = np.zeros((size, width)), np.zeros((size, width))
    embedding[:-1, 0] = embedding[-1, 1] = head[-1, 0] = head[2, 1] = 1
    tensors = {"model.embed_tokens": embedding, "lm_head": head, "model.norm": np.ones(width)}
    for name in ("input_layernorm", "post_attention_layernorm"):
        tensors[f"model.layers.0.{name}"] = np.ones(width)
    for name in ("q", "k", "v", "o", "gate", "up", "down"):
        part = "mlp" if len(name) > 1 else "self_attn"
        tensors[f"model.layers.0.{part}.{name}_proj"] = np.zeros((width, width))
    header, data = {}, b""
    for name, values in tensors.items():
        start, data = len(data), data + values.astype("<f2").tobytes()
        places = [start, len(data)]
        header[f"{name}.weight"] = {"dtype": "F16", "shape": values.shape, "data_offsets": places}
    listing = json.dumps(header).encode()
    documents = {
        "config.json": {
            "model_type": "llama",
            "vocab_size": size,
            "hidden_size": width,
            "intermediate_size": width,
            "num_hidden_layers": 1,
            "num_attention_heads": 1,
            "num_key_value_heads": 1,
            "max_position_embeddings": 8192,
            "rms_norm_eps": 1e-5,
            "rope_theta": 130000,
            "eos_token_id": 2,
        },
        "tokenizer.json": {
            "added_tokens": [{"id": n, "content": text} for n, text in enumerate(special)],
            "pre_tokenizer": {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]},
            "model": {"vocab": {text: n for n, text in enumerate(tokens)}, "merges": ["h i"]},
        },
        "tokenizer_config.json": {"chat_template": TEMPLATE},
    }
    files = {name: json.dumps(document).encode() for name, document in documents.items()}
    return files | {"model.safetensors": len(listing).to_bytes(8, "little") + listing + data}


class FakeHuggingFace:
    """As the real one does, it redirects a large file to storage that takes ranges."""

    def __init__(self, files):
        self.repositories = {CHOICES[-1].repository: files}
        self.requests = []
        self.downloads = []
        """Where each download of a large file began."""
        self.status = None
        self.faults = []
        """For the next downloads of a large file: `break`, `hold` or `damage`."""
        self.holding, self.release = asyncio.Event(), asyncio.Event()

    async def resolve(self, request):
        self.requests.append(request.path)
        repository, name = request.match_info["repository"], request.match_info["name"]
        if self.status or repository not in self.repositories:
            return web.Response(status=self.status or 403)
        data = self.repositories[repository][name]
        if name.endswith(".json"):
            return web.Response(body=data, headers={"ETag": f'"{hashlib.sha1(data).hexdigest()}"'})
        etag = f'"{hashlib.sha256(data).hexdigest()}"'
        raise web.HTTPFound(f"/storage/{repository}/{name}", headers={"X-Linked-Etag": etag})

    async def storage(self, request):
        data = self.repositories[request.match_info["repository"]][request.match_info["name"]]
        headers = {"ETag": f'"{"0" * 64}"'}
        if request.method == "HEAD":
            return web.Response(body=data, headers=headers)
        start, fault = request.http_range.start or 0, self.faults.pop(0) if self.faults else None
        self.downloads.append(start)
        rest = bytes(len(data) - start) if fault == "damage" else data[start:]
        response = web.StreamResponse(status=206, headers=headers)
        response.content_length = len(rest)
        await response.prepare(request)
        await response.write(rest[: len(rest) // 2])
        if fault in ("break", "hold"):
            self.holding.set()
            await self.release.wait()
        if fault == "break":
            request.transport.close()
        else:
            await response.write(rest[len(rest) // 2 :])
        return response


@pytest.fixture
async def hub(claw, tiny_model):
    """The built-in model is on, with an empty cache, and this is its hub."""
    hub, app = FakeHuggingFace(tiny_model), web.Application()
    app.router.add_get("/{repository:[^/]+/[^/]+}/resolve/main/{name}", hub.resolve)
    app.router.add_get("/storage/{repository:[^/]+/[^/]+}/{name}", hub.storage)
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    del claw.env["OPENCLAW_BUILTIN_MODEL"]
    claw.env["HF_ENDPOINT"] = f"http://127.0.0.1:{runner.addresses[0][1]}"
    claw.configure({"builtinModel": {"threads": 1}})
    yield hub
    hub.release.set()
    await runner.cleanup()
