"""The `web.panels` method, which tells the page which panels to load."""

import asyncio
from typing import Literal

from openclaw import MethodCall, Value
from openclaw_webchat.api import Panel


class PanelListParams(Value):
    pass


class PanelRow(Value):
    name: str
    title: dict[str, str]
    place: Literal["control", "beside-chat"]
    icon: str
    has_style: bool


class PanelList(Value):
    panels: tuple[PanelRow, ...]


async def list_panels(call: MethodCall, params: PanelListParams) -> PanelList:
    panels = call.host.registry.extensions.of(Panel)
    shown = [panel for panel in panels if panel.for_accounts or call.caller.is_owner]
    return await asyncio.to_thread(lambda: PanelList(panels=tuple(map(_row, shown))))


def _row(panel: Panel) -> PanelRow:
    has_style = (panel.folder / "panel.css").is_file()
    return PanelRow(**vars(panel), has_style=has_style)
