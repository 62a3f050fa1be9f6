"""What every channel, provider, memory backend, routing tier and blob store must do.

Subclass a suite as `Test...`, name your implementation, and pytest runs its tests in a real host.
"""

import pytest

from openclaw import lazy_imports

pytest.register_assert_rewrite(
    *(
        f"{__name__}.{suite}"
        for suite in ("blob_store", "channel", "memory_backend", "provider", "routing_tier")
    )
)

with lazy_imports(export=True):  # One suite must not need another's extra.
    from openclaw_testkit.contracts.blob_store import BlobStoreContract
    from openclaw_testkit.contracts.channel import ChannelContract
    from openclaw_testkit.contracts.memory_backend import MemoryBackendContract
    from openclaw_testkit.contracts.provider import ProviderContract
    from openclaw_testkit.contracts.routing_tier import RoutingTierContract

__all__ = [
    "BlobStoreContract",
    "ChannelContract",
    "MemoryBackendContract",
    "ProviderContract",
    "RoutingTierContract",
]
