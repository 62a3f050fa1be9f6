"""The command that joins a node, as `claw up` and `claw devices invite` print it."""

from __future__ import annotations

from collections.abc import Iterable

from openclaw_gateway.plaintext import is_on_this_machine


def for_other_machines(urls: Iterable[str]) -> str | None:
    """Return the likeliest of the gateway's addresses."""
    return next((url for url in urls if url.startswith("ws") and not is_on_this_machine(url)), None)


def join_command(url: str, fingerprint: str | None, code: str) -> str:
    address = f'"{url}"' if "[" in url else url  # Shells take brackets for a pattern.
    pin = f" --tls-fingerprint sha256:{fingerprint}" if fingerprint else ""
    return f"claw node --gateway {address}{pin} --code {code}"
