"""The contract suite for routing tiers."""

import asyncio
from collections.abc import Mapping
from typing import Any, ClassVar

import pytest
import pytest_asyncio

from openclaw import Caller, Host, RoutingCandidate, RoutingChoice, RoutingQuery, RoutingTier
from openclaw_testkit.contracts.base import Contract, registered
from openclaw_testkit.scratch import Scratch

ANN = Caller(user_id="ann", source_channel="test", has_account=True)


def bystanders(count: int, prefix: str = "spare") -> list[RoutingCandidate]:
    """Somebody else's nodes, which say nothing of themselves and connected before any other."""
    return [
        RoutingCandidate(node_id=f"{prefix}{n}", user_id="bo", connected_at_ms=-1 - n)
        for n in range(count)
    ]


class RoutingBench:
    """A running host and the routing tier under test."""

    def __init__(self, host: Host, tier: RoutingTier) -> None:
        self.host, self.tier = host, tier

    async def choose(
        self, text: str, *nodes: RoutingCandidate, may_use_gateway: bool = False
    ) -> RoutingChoice:
        """Ask the tier, and insist on a verdict that the gateway can use and explain."""
        choice = await self.tier.choose(self.host, RoutingQuery(text, ANN, nodes, may_use_gateway))
        assert isinstance(choice, RoutingChoice), "to pass, return a RoutingChoice with no node_id"
        assert choice.node_id in {None, *(each.node_id for each in nodes)}
        assert 0 <= choice.confidence <= 1
        assert choice.reason.strip(), "people are shown why a tier chose or passed"
        return choice


class RoutingTierContract(Contract):
    """The tests that every routing tier must pass.

    Subclass it as `Test...`, with the name of the `tier` and a fixture named `example`.
    """

    tier: ClassVar[str]

    @pytest.fixture
    def example(self) -> tuple[str, RoutingCandidate]:
        """A message, and a node that the tier chooses for it over nodes with no description."""
        raise NotImplementedError("give the class a fixture `example`: (message, RoutingCandidate)")

    @pytest_asyncio.fixture
    async def bench(self, claw: Scratch, config: Mapping[str, Any]) -> RoutingBench:
        host = await claw.start(config)
        return RoutingBench(host, registered(host, host.registry.routing_tiers, self.tier))

    async def test_its_name_and_time_limit_are_usable(self, bench: RoutingBench) -> None:
        assert bench.tier.name not in ("manual", "sticky", "gateway")
        assert bench.tier.timeout is None or bench.tier.timeout > 0

    async def test_the_example_is_chosen_wherever_it_stands(
        self, bench: RoutingBench, example: tuple[str, RoutingCandidate]
    ) -> None:
        (text, node), (a, b) = example, bystanders(2)
        for nodes in ((node,), (node, a), (a, node), (a, node, b), (*bystanders(1000), node)):
            assert (await bench.choose(text, *nodes)).node_id == node.node_id

    async def test_a_node_that_left_is_neither_chosen_nor_named(
        self, bench: RoutingBench, example: tuple[str, RoutingCandidate]
    ) -> None:
        text, node = example[0], example[1].replace(node_id="private-7391")
        await bench.choose(text, node, *bystanders(1))
        assert node.node_id not in (await bench.choose(text, *bystanders(2))).reason

    async def test_a_node_that_came_is_seen(
        self, bench: RoutingBench, example: tuple[str, RoutingCandidate]
    ) -> None:
        text, node = example
        await bench.choose(text, *bystanders(2))
        assert (await bench.choose(text, node, *bystanders(1))).node_id == node.node_id

    async def test_queries_at_once_are_kept_apart(
        self, bench: RoutingBench, example: tuple[str, RoutingCandidate]
    ) -> None:
        text, node = example
        ids = [f"node{n}" for n in range(4)]
        asked = (bench.choose(text, node.replace(node_id=id), *bystanders(1, id)) for id in ids)
        assert [choice.node_id for choice in await asyncio.gather(*asked)] == ids

    async def test_any_message_gets_a_verdict(
        self, bench: RoutingBench, example: tuple[str, RoutingCandidate]
    ) -> None:
        for text in ("", " \n", "?!", "([*\\", "帮我 🙂", "a\0b\ud800", "word " * 100_000):
            for may_use_gateway in (False, True):
                await bench.choose(text, example[1], may_use_gateway=may_use_gateway)

    async def test_any_description_gets_a_verdict(
        self, bench: RoutingBench, example: tuple[str, RoutingCandidate]
    ) -> None:
        for words in ("", "([*\\", '{"a": %s} {0}', "书房电脑 🙂", "long " * 2000):
            node = RoutingCandidate(node_id="odd", display_name=words[:100], description=words)
            await bench.choose(example[0], node)
