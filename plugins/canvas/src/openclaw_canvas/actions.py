"""What the `canvas` tool does, beside the chat and on a node."""

import asyncio
import base64
import json
from typing import Any, NamedTuple

from openclaw import ClawError, Image, ToolContext, ToolError, did_you_mean
from openclaw_canvas.a2ui import messages
from openclaw_canvas.addresses import file_name, folder_address, is_web_address
from openclaw_canvas.links import AccessLink
from openclaw_canvas.screen import CanvasScreen
from openclaw_canvas.service import CANVAS, CANVAS_EVENTS, CanvasEvent
from openclaw_commons.pictures import picture_type
from openclaw_nodes.api import NODES, NodeInfo


class CanvasCall(NamedTuple):
    """The arguments of one tool call."""

    action: str
    url: str
    html: str | None
    jsonl: str | None
    script: str | None


async def perform(context: ToolContext, call: CanvasCall, node: str | None) -> Any:
    # Also when the owner has listed the tool for guests: there is only the owner's canvas.
    if context.run.caller.is_guest:
        raise ToolError("The canvas is the owner's alone.")
    try:
        context.host.services[CANVAS].check_enabled()
        if node:
            return await _NodeTarget(context, call, *await _find_node(context, node)).perform()
        return await _ChatTarget(context, call).perform()
    except ClawError as error:
        raise ToolError(str(error)) from None


class _Target:
    """The steps that are the same beside the chat and on a node."""

    def __init__(self, context: ToolContext, call: CanvasCall, node_id: str | None = None) -> None:
        self._host, self._run, self._call = context.host, context.run, call
        self._canvas = context.host.services[CANVAS]
        self._screen: CanvasScreen = self._canvas.screen(
            agent_id=self._run.agent_id, node_id=node_id
        )

    async def _present(self) -> str:
        """Save or find the page, put it on the screen, and return its address in the folder."""
        url, html = self._call.url, self._call.html
        folder = self._canvas.folder(self._run.agent_id)
        if (address := folder_address(url.removeprefix(f"{folder.path}/"))) is None:
            raise ClawError(
                f"url must name a file in {folder.path}, such as index.html, and not a hidden "
                "one. A web address can be opened only on a node, and without html."
            )
        name = file_name(address)
        if html is not None:
            await asyncio.to_thread(folder.write, name, html)
        elif await asyncio.to_thread(folder.is_file, f"{name}/index.html"):
            address = folder_address(f"/{name}/") or ""
        elif not await asyncio.to_thread(folder.is_file, name):
            raise ClawError(f"There is no file {folder.path / name}. Write it, or pass html.")
        await self._screen.change(lambda state: state.with_page(address))
        return address

    async def _push(self) -> tuple[list[messages.A2uiMessage], list[str]]:
        """Apply A2UI messages. Return them, and notes on the result for the model."""
        run = self._run
        conversation = {
            "agentId": run.agent_id,
            "sessionKey": run.session_key,
            # A press is the owner's own message, so its answer is not for a group to read.
            "replyTo": run.reply_to.to_json() if run.reply_to and not run.caller.in_group else None,
        }
        try:
            parsed = await asyncio.to_thread(messages.parse_jsonl, self._call.jsonl or "")
            state = await self._screen.change(
                lambda state: state.with_messages(parsed, conversation)
            )
        except ClawError as error:
            raise ClawError(
                f"Nothing was applied. Mend this and send it all again:\n{error}"
            ) from None
        return parsed, state.notes()


class _ChatTarget(_Target):
    """Performs a call on the canvas beside the web chat."""

    async def perform(self) -> str:
        notes: list[str] = []
        match self._call.action:
            case "present" | "navigate":
                await self._present()
            case "a2ui_push":
                _, notes = await self._push()
            case "a2ui_reset":
                await self._screen.change(lambda state: state.without_surfaces())
                return "The A2UI surfaces are gone."
            case "hide":
                self._publish_visibility(visible=False)
                return "Hidden."
            case action:
                raise ClawError(f"{action} works only on a node; name one in `node`.")
        self._publish_visibility(visible=True)
        if chat := self._run.reply_to:
            notes.append(f"It cannot be seen in {chat.channel}.")
        return "\n".join(["Shown beside the chat in the web page.", *notes])

    def _publish_visibility(self, *, visible: bool) -> None:
        if not self._run.is_unattended:  # A scheduled job does not cover what someone is reading.
            event = CanvasEvent(agent_id=self._run.agent_id, visible=visible)
            self._host.events.publish(CANVAS_EVENTS, event)


class _NodeTarget(_Target):
    """Performs a call on a node.

    A native app has all the commands. `claw node` only opens a tab, which follows the screen.
    """

    def __init__(
        self, context: ToolContext, call: CanvasCall, node: NodeInfo, link: AccessLink
    ) -> None:
        super().__init__(context, call, node.node_id)
        self._node, self._link = node, self._canvas.links.renew(link)

    async def perform(self) -> Any:
        notes: list[str] = []
        match self._call.action:
            case "present" | "navigate":
                await self._show_page()
            case "a2ui_push":
                parsed, notes = await self._push()
                self._link.agent_id = self._run.agent_id
                if self._offers("a2ui.pushJSONL"):
                    jsonl = "\n".join(json.dumps(each.to_json()) for each in parsed)
                    await self._invoke("a2ui.pushJSONL", {"jsonl": jsonl})
                else:
                    await self._open_view()
            case "a2ui_reset":
                await self._screen.change(lambda state: state.without_surfaces())
                if self._offers("a2ui.reset"):
                    await self._invoke("a2ui.reset")
                return "The A2UI surfaces are gone."
            case "hide":
                await self._screen.change(lambda state: state.hidden())
                if self._offers("hide"):
                    await self._invoke("hide")
                return "Hidden."
            case "eval":
                if not self._call.script:
                    raise ClawError("eval needs javaScript.")
                return await self._invoke("eval", {"javaScript": self._call.script})
            case "snapshot":
                return [_image(await self._invoke("snapshot", {"format": "png", "maxWidth": 1280}))]
        return "\n".join([f"Shown on {self._node.display_name or 'the node'}.", *notes])

    async def _show_page(self) -> None:
        call, link = self._call, self._link
        is_move = call.action == "navigate" and self._offers("navigate")
        command = "navigate" if is_move else "present"
        if is_web_address(call.url) and call.html is None:
            await self._invoke(command, {"url": call.url})
            return
        address = await self._present()
        link.agent_id = self._run.agent_id
        if link.is_native:
            await self._invoke(command, {"url": link.origin + link.files + address})
        else:
            await self._open_view()

    async def _open_view(self) -> None:
        if not self._screen.viewers or self._offers("hide"):
            await self._invoke("present", {"url": self._link.origin + self._link.view})

    def _offers(self, command: str) -> bool:
        return f"canvas.{command}" in self._node.commands

    async def _invoke(self, command: str, params: Any = None) -> Any:
        if not self._offers(command):
            raise ClawError(f"This node does not offer canvas.{command}.")
        nodes = self._host.services[NODES]
        return await nodes.invoke(self._run.caller, self._node.node_id, f"canvas.{command}", params)


async def _find_node(context: ToolContext, name: str) -> tuple[NodeInfo, AccessLink]:
    links, nodes = context.host.services[CANVAS].links, context.host.services.get(NODES)
    capable = [
        (node, link)
        for node in (await nodes.visible(context.run.caller) if nodes else ())
        if node.connected and (link := links.of_node(node.node_id))
    ]
    found = [each for each in capable if each[0].node_id == name] or [
        each for each in capable if each[0].display_name.casefold() == name.casefold()
    ]
    if len(found) == 1:
        return found[0]
    if found:
        ids = ", ".join(node.node_id for node, _ in found)
        raise ClawError(f"Several nodes are named {name!r}. Give an id: {ids}")
    names = [node.display_name or node.node_id for node, _ in capable]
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
