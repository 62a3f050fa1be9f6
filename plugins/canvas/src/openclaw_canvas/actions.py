"""What the `canvas` tool does, beside the chat and on a node."""

from __future__ import annotations

import asyncio
import base64
import json
from typing import TYPE_CHECKING, Any, NamedTuple

from openclaw import ClawError, Image, ToolContext, ToolError, did_you_mean
from openclaw_canvas.a2ui import messages
from openclaw_canvas.addresses import file_name, inside, is_web_address
from openclaw_canvas.links import Link
from openclaw_canvas.screen import Screen
from openclaw_canvas.service import CANVAS, SHOWN, CanvasEvent
from openclaw_commons.pictures import picture_type
from openclaw_nodes.api import NODES, NodeInfo

if TYPE_CHECKING:
    from openclaw_canvas.tool import Action


class Request(NamedTuple):
    action: Action
    url: str
    html: str | None
    jsonl: str | None
    script: str | None


async def perform(context: ToolContext, request: Request, node: str | None) -> Any:
    # Also when the owner has listed the tool for guests: there is only the owner's canvas.
    if context.run.caller.is_guest:
        raise ToolError("The canvas is the owner's alone.")
    try:
        context.host.services[CANVAS].check_enabled()
        if node:
            return await OnNode(context, request, *await _find_node(context, node)).perform()
        return await BesideChat(context, request).perform()
    except ClawError as error:
        raise ToolError(str(error)) from None


class Place:
    def __init__(self, context: ToolContext, request: Request, node_id: str | None = None) -> None:
        self._host, self._run, self._request = context.host, context.run, request
        self._canvas = context.host.services[CANVAS]
        self._screen: Screen = self._canvas.screen(agent_id=self._run.agent_id, node_id=node_id)

    async def _present(self) -> str:
        """Return the page's address in the folder."""
        url, html = self._request.url, self._request.html
        folder = self._canvas.folder(self._run.agent_id)
        if (address := inside(url.removeprefix(f"{folder.path}/"))) is None:
            raise ClawError(
                f"url must name a file in {folder.path}, such as index.html, and not a hidden "
                "one. A web address can be opened only on a node, and without html."
            )
        name = file_name(address)
        if html is not None:
            await asyncio.to_thread(folder.write, name, html)
        elif await asyncio.to_thread(folder.is_file, f"{name}/index.html"):
            address = inside(f"/{name}/") or ""
        elif not await asyncio.to_thread(folder.is_file, name):
            raise ClawError(f"There is no file {folder.path / name}. Write it, or pass html.")
        await self._screen.change(lambda board: board.presented(address))
        return address

    async def _push(self) -> tuple[list[messages.Message], list[str]]:
        """Return the messages, and what the model should know of the result."""
        run = self._run
        conversation = {
            "agentId": run.agent_id,
            "sessionKey": run.session_key,
            # A press is the owner's own message, so its answer is not for a group to read.
            "replyTo": run.reply_to.to_json() if run.reply_to and not run.caller.in_group else None,
        }
        try:
            read = await asyncio.to_thread(messages.read, self._request.jsonl or "")
            board = await self._screen.change(lambda board: board.pushed(read, conversation))
        except ClawError as error:
            raise ClawError(
                f"Nothing was applied. Mend this and send it all again:\n{error}"
            ) from None
        return read, board.notes()


class BesideChat(Place):
    async def perform(self) -> str:
        notes: list[str] = []
        match self._request.action:
            case "present" | "navigate":
                await self._present()
            case "a2ui_push":
                _, notes = await self._push()
            case "a2ui_reset":
                await self._screen.change(lambda board: board.cleared())
                return "The A2UI surfaces are gone."
            case "hide":
                self._tell_pages(visible=False)
                return "Hidden."
            case action:
                raise ClawError(f"{action} works only on a node; name one in `node`.")
        self._tell_pages(visible=True)
        if chat := self._run.reply_to:
            notes.append(f"It cannot be seen in {chat.channel}.")
        return "\n".join(["Shown beside the chat in the web page.", *notes])

    def _tell_pages(self, *, visible: bool) -> None:
        if not self._run.is_unattended:  # A scheduled job does not cover what someone is reading.
            event = CanvasEvent(agent_id=self._run.agent_id, visible=visible)
            self._host.events.publish(SHOWN, event)


class OnNode(Place):
    """A native app has all the commands. `claw node` only opens a tab, which then follows."""

    def __init__(self, context: ToolContext, request: Request, node: NodeInfo, link: Link) -> None:
        super().__init__(context, request, node.node_id)
        self._node, self._link = node, self._canvas.links.renew(link)

    async def perform(self) -> Any:
        notes: list[str] = []
        match self._request.action:
            case "present" | "navigate":
                await self._show_page()
            case "a2ui_push":
                read, notes = await self._push()
                self._link.agent_id = self._run.agent_id
                if self._has("a2ui.pushJSONL"):
                    jsonl = "\n".join(json.dumps(each.to_json()) for each in read)
                    await self._invoke("a2ui.pushJSONL", {"jsonl": jsonl})
                else:
                    await self._open_view()
            case "a2ui_reset":
                await self._screen.change(lambda board: board.cleared())
                if self._has("a2ui.reset"):
                    await self._invoke("a2ui.reset")
                return "The A2UI surfaces are gone."
            case "hide":
                await self._screen.change(lambda board: board.hidden())
                if self._has("hide"):
                    await self._invoke("hide")
                return "Hidden."
            case "eval":
                if not self._request.script:
                    raise ClawError("eval needs javaScript.")
                return await self._invoke("eval", {"javaScript": self._request.script})
            case "snapshot":
                return [_image(await self._invoke("snapshot", {"format": "png", "maxWidth": 1280}))]
        return "\n".join([f"Shown on {self._node.display_name or 'the node'}.", *notes])

    async def _show_page(self) -> None:
        request, link = self._request, self._link
        is_move = request.action == "navigate" and self._has("navigate")
        command = "navigate" if is_move else "present"
        if is_web_address(request.url) and request.html is None:
            await self._invoke(command, {"url": request.url})
            return
        address = await self._present()
        link.agent_id = self._run.agent_id
        if link.is_native:
            await self._invoke(command, {"url": link.origin + link.files + address})
        else:
            await self._open_view()

    async def _open_view(self) -> None:
        if not self._screen.viewers or self._has("hide"):
            await self._invoke("present", {"url": self._link.origin + self._link.view})

    def _has(self, command: str) -> bool:
        return f"canvas.{command}" in self._node.commands

    async def _invoke(self, command: str, params: Any = None) -> Any:
        if not self._has(command):
            raise ClawError(f"This node does not offer canvas.{command}.")
        nodes = self._host.services[NODES]
        return await nodes.invoke(self._run.caller, self._node.node_id, f"canvas.{command}", params)


async def _find_node(context: ToolContext, name: str) -> tuple[NodeInfo, Link]:
    links, nodes = context.host.services[CANVAS].links, context.host.services.get(NODES)
    able = [
        (node, link)
        for node in (await nodes.visible(context.run.caller) if nodes else ())
        if node.connected and (link := links.of_node(node.node_id))
    ]
    found = [each for each in able if each[0].node_id == name] or [
        each for each in able if each[0].display_name.casefold() == name.casefold()
    ]
    if len(found) == 1:
        return found[0]
    if found:
        ids = ", ".join(node.node_id for node, _ in found)
        raise ClawError(f"Several nodes are named {name!r}. Give an id: {ids}")
    names = [node.display_name or node.node_id for node, _ in able]
    hint = did_you_mean(name, names) or (f" These can: {', '.join(names)}." if names else "")
    raise ClawError(
        f"No node {name!r} of the owner's is online and can show a canvas.{hint} "
        "Leave out `node` to show it beside the chat."
    )


def _image(payload: Any) -> Image:
    try:
        start = base64.b64decode(payload["base64"][:64], validate=True)
    except (ValueError, LookupError, TypeError):
        start = b""
    if kind := picture_type(start):
        return Image(data=payload["base64"], mime_type=kind)
    raise ClawError("The node's snapshot is not a picture.")
