"""What the suites share."""

from collections.abc import Mapping
from typing import Any, TypeVar

import pytest

from openclaw import Host

T = TypeVar("T")


class Contract:
    """The base class of the contract suites."""

    pytestmark = pytest.mark.asyncio

    @pytest.fixture
    def config(self) -> Mapping[str, Any]:
        """Override it to add to the host's config, to start a server, or to prepare `claw`."""
        return {}


def registered(host: Host, registry: Mapping[str, T], name: str) -> T:
    """Return the implementation under test, or fail with what may explain its absence."""
    if name not in registry:
        pytest.fail(
            f"No plugin registered {name!r}, only {sorted(registry)}. Is yours installed? "
            f"Plugins that failed to load: {dict(host.plugins.failures) or 'none'}",
            pytrace=False,
        )
    return registry[name]
