"""Starts and stops the plugin's services. Each one looks up only those that it uses."""

from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, nullcontext
from typing import Any, TypeVar

from openclaw import CONVERSATIONS, Host, Service, ServiceKey
from openclaw_approvals.api import APPROVALS
from openclaw_commons.tasks import cancel_and_wait
from openclaw_gateway.api import NODE_JOINED, NODE_LEFT
from openclaw_nodes.attachments.stored import STORED_FILES, StoredFiles
from openclaw_nodes.hub.directory import DIRECTORY, NodeDirectory
from openclaw_nodes.hub.invoke_cache import INVOKE_CACHE, InvokeCache
from openclaw_nodes.hub.nodes import HUB_NODES, HubNodes
from openclaw_nodes.hub.rights import OWNER
from openclaw_nodes.interface import NODES, UPLINK, Nodes
from openclaw_nodes.remote.conversations import RemoteConversations
from openclaw_nodes.remote.reply_guard import REPLY_GUARD, RemoteReplyGuard
from openclaw_nodes.remote.runs import RUNS, RemoteRuns
from openclaw_nodes.routing import CHOOSER, NodeChooser, fallback
from openclaw_nodes.spending import SPENDING, NodeSpending
from openclaw_nodes.store import STORE, open_store
from openclaw_router.api import SWITCHBOARD, NodeIndex, routers_by_caller

T = TypeVar("T")

SWEEP_SECONDS = 3600


@asynccontextmanager
async def _open_directory(host: Host) -> AsyncIterator[NodeDirectory]:
    store = host.services[STORE]
    keys, ids = await store.session_keys(OWNER), await store.run_ids(OWNER)
    index = NodeIndex(fallback(host, has_candidates=False), session_keys=keys, run_ids=ids)
    directory = NodeDirectory(host, index)
    with ExitStack() as cleanups:
        cleanups.callback(host.events.subscribe(NODE_JOINED, directory.join))
        cleanups.callback(host.events.subscribe(NODE_LEFT, directory.leave))
        yield directory


@asynccontextmanager
async def _open_runs(host: Host) -> AsyncIterator[RemoteRuns]:
    runs, store = RemoteRuns(host), host.services[STORE]
    expiring = (host.services[STORED_FILES], runs, host.services[REPLY_GUARD])

    async def sweep_hourly() -> None:
        await store.in_use.wait()
        while True:
            for each in expiring:
                await each.sweep()
            await host.clock.sleep(SWEEP_SECONDS)

    sweeping = host.tasks.supervise("node sweep", sweep_hourly)
    try:
        await runs.recover()
        yield runs
    finally:
        await cancel_and_wait(sweeping, *runs.tasks)  # They stay stored, and go on after a start.


def _nodes(host: Host) -> Nodes:
    return host.services.optional(UPLINK) or host.services[HUB_NODES]


def _plain(key: ServiceKey[T], make: Callable[[Host], T], *after: ServiceKey[Any]) -> Service[T]:
    """Return a service that has nothing to start or clean up."""
    return Service(key, lambda host: nullcontext(make(host)), after=after)


SERVICES: tuple[Service[Any], ...] = (
    Service(STORE, open_store, after=(CONVERSATIONS, APPROVALS, UPLINK)),
    Service(DIRECTORY, _open_directory, after=(STORE,)),
    _plain(INVOKE_CACHE, InvokeCache),
    _plain(STORED_FILES, StoredFiles, STORE),
    _plain(REPLY_GUARD, RemoteReplyGuard, STORE),
    _plain(CHOOSER, NodeChooser, DIRECTORY),
    _plain(HUB_NODES, HubNodes, DIRECTORY, STORED_FILES),
    _plain(NODES, _nodes, HUB_NODES),
    _plain(SPENDING, NodeSpending, NODES),
    Service(RUNS, _open_runs, after=(SPENDING, REPLY_GUARD)),
    _plain(
        SWITCHBOARD, lambda host: routers_by_caller(host, RemoteConversations(host)), RUNS, CHOOSER
    ),
)
