"""The child process: llama.cpp's server on a loopback port, until its input is closed."""

import json
import os
import secrets
import sys
import threading
import time
from http.client import HTTPConnection

import xllamacpp  # type: ignore[import-untyped]


def main(file: str, window: int, threads: int | None) -> None:
    threading.Thread(target=_exit_when_stdin_closes, daemon=True).start()
    params, key = xllamacpp.CommonParams(), secrets.token_urlsafe()
    params.model.path, params.n_ctx, params.n_parallel = file, window, 1
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.ui = params.endpoint_slots = params.warmup = False
    params.verbosity = 1  # Errors alone.
    params.cache_ram_mib = 0  # Or it keeps up to 8 GB of earlier conversations.
    params.cache_type_k = params.cache_type_v = xllamacpp.ggml_type.GGML_TYPE_Q8_0
    if threads:
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    server = xllamacpp.Server(params)
    while not _has_loaded(server.listening_address):
        time.sleep(0.1)
    print(json.dumps({"url": server.listening_address, "key": key}), flush=True)
    threading.Event().wait()


def _has_loaded(url: str) -> bool:
    connection = HTTPConnection(url.removeprefix("http://"))
    connection.request("GET", "/health")
    return connection.getresponse().status == 200


def _exit_when_stdin_closes() -> None:
    """Exit with the gateway: stdin closes however that ends, even if it is killed."""
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main(**json.loads(sys.stdin.readline()))
