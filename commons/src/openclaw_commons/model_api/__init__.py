"""What providers that speak HTTP share. Importing this package imports no HTTP library."""

from __future__ import annotations

from functools import cached_property

from openclaw import Host, lazy_imports

with lazy_imports():
    from openclaw_commons.model_api.transport import HttpPool


class HttpProvider:
    """A base for a `Provider`, which costs nothing until its first request."""

    def __init__(self, host: Host) -> None:
        self._host = host

    @cached_property
    def transport(self) -> HttpPool:
        transport = HttpPool(self._host)
        self._host.on_stop(transport.close)
        return transport
