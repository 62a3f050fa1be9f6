"""The canvas's state while the host runs."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from openclaw import ClawError, Host, ServiceKey, Topic, Value, lazy_imports
from openclaw_canvas.folder import CanvasFolder
from openclaw_canvas.links import AccessLink, AccessLinks
from openclaw_canvas.settings import CanvasSettings
from openclaw_commons.roster import Roster
from openclaw_gateway.api import DISMISSED, NODE_LEFT, SurfaceUrls

with lazy_imports():  # It brings A2UI's models and a Markdown parser.
    from openclaw_canvas.screen import CanvasScreen


class CanvasEvent(Value):
    """An agent wants its canvas opened or closed beside the chat."""

    agent_id: str
    visible: bool


CANVAS_EVENTS = Topic("canvas", CanvasEvent, scope="operator.read")


class CanvasService:
    """Holds the access links, each agent's folder, and each screen."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.links = AccessLinks(host.clock)
        self._folders: dict[Path, CanvasFolder] = {}
        self._screens: dict[str, CanvasScreen] = {}

    @property
    def settings(self) -> CanvasSettings:
        return self.host.config.get(CanvasSettings)

    def check_enabled(self) -> None:
        if not self.settings.enabled:
            raise ClawError("the canvas is off; canvasHost.enabled turns it on")

    def agent_id(self, name: str | None) -> str:
        return self.host.config.get(Roster).home(self.host.paths, name).id

    def folder(self, agent_id: str | None) -> CanvasFolder:
        paths, root = self.host.paths, self.settings.root
        workspace = self.host.config.get(Roster).home(paths, agent_id).workspace
        path = paths.resolve(root) if root.startswith("~") else workspace / root
        return self._folders.setdefault(path, CanvasFolder(path, workspace))

    def screen(self, *, agent_id: str | None = None, node_id: str | None = None) -> CanvasScreen:
        name = f"node-{node_id}" if node_id else f"agent-{self.agent_id(agent_id)}"
        if name not in self._screens:
            self._screens[name] = CanvasScreen(self.host.paths.data / "canvas" / f"{name}.json")
        return self._screens[name]

    def screen_of(self, link: AccessLink) -> CanvasScreen:
        return self.screen(agent_id=link.agent_id, node_id=link.node_id)

    async def aclose(self) -> None:
        for screen in list(self._screens.values()):
            await screen.save()


CANVAS = ServiceKey[CanvasService]("canvas")


@asynccontextmanager
async def open_canvas(host: Host) -> AsyncIterator[CanvasService]:
    canvas = CanvasService(host)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(canvas.aclose)
        stack.callback(host.events.subscribe(DISMISSED, canvas.links.revoke))
        stack.callback(host.events.subscribe(NODE_LEFT, canvas.links.mark_node_offline))
        yield canvas


@asynccontextmanager
async def open_surface_urls(host: Host) -> AsyncIterator[SurfaceUrls]:
    """Provide what the gateway calls to give a connecting node its canvas address."""
    canvas = host.services[CANVAS]
    yield (
        lambda node, origin: (
            canvas.links.issue_for_node(node, origin) if canvas.settings.enabled else {}
        )
    )
