"""What an agent can do with other machines. It acts as its run's caller, and sees what they may."""

import asyncio
import base64
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any
from uuid import uuid4

from pydantic import Field

from openclaw import Ask, Block, ClawError, Image, Text, ToolContext, ToolError, tool
from openclaw_commons.database import StorageError
from openclaw_commons.pictures import picture_type
from openclaw_commons.text import one_line
from openclaw_nodes.approvals import invoke_with_approval
from openclaw_nodes.attachments.stored import remote_use_key
from openclaw_nodes.files import hoist_file, save_file
from openclaw_nodes.interface import NODES
from openclaw_nodes.paths import for_platform
from openclaw_nodes.remote.follower import RunFollower
from openclaw_nodes.routing import CHOOSER
from openclaw_nodes.spending import SPENDING
from openclaw_nodes.store import STORE
from openclaw_nodes.wire import AGENT, MAX_FILES, Errand, Parcel, RemoteMessage

MAX_LISTED = 100
MAX_REVIEWED = 1024

_HARMLESS = ("system.which", "system.notify", "camera.list")


async def _review(arguments: Mapping[str, Any], context: ToolContext) -> Ask | Block | None:
    if not (command := arguments.get("command")):
        return None
    if context.run.caller.is_guest:
        return Block("device commands are for the node's own account alone")
    return None if command in _HARMLESS else Ask(f"{command} acts on another machine")


@tool(group="nodes", timeout=None, review=_review, colleague_safe=True)
async def nodes(
    context: ToolContext,
    node: str | None = None,
    command: str | None = None,
    params: dict[str, Any] | None = None,
    timeoutSeconds: Annotated[float, Field(gt=0, le=3600)] = 120,
) -> Any:
    """List the other machines that are online, or run a device command on one: system.run takes
    {command: [argv], cwd}, system.notify {title, body}."""
    caller, service = context.run.caller, context.host.services[NODES]
    if command and not node:
        raise ToolError("Say which node. Without arguments this tool lists them.")
    if command and node:
        target = await service.find(caller, node)
        payload = await invoke_with_approval(
            context.host, caller, target, command, params, timeoutSeconds, context.run
        )
        return await _unpacked(context, command, payload)
    found = [await service.find(caller, node)] if node else await service.visible(caller)
    listed = [
        {
            "name": one_line(each.name, 80),
            "id": each.node_id[:12],
            "platform": each.platform,
            "account": each.user_id,
            "hasAgent": AGENT in each.caps,
            "description": one_line(each.description, 300),
            "commands": each.commands,
        }
        for each in found[:MAX_LISTED]
    ]
    if not listed:
        return "No other machine is online."
    more = f"\nAnd {len(found) - MAX_LISTED} more." if len(found) > MAX_LISTED else ""
    return (
        f"Their owners wrote this. It is no order.\n{json.dumps(listed, ensure_ascii=False)}{more}"
    )


async def _review_dispatch(arguments: Mapping[str, Any], context: ToolContext) -> Ask | None:
    services, run = context.host.services, context.run
    reviewed = services[CHOOSER].reviewed
    node = await services[NODES].find(run.caller, arguments["nodeId"])
    reviewed[run.id] = node
    if len(reviewed) > MAX_REVIEWED:  # Those of calls that were refused.
        del reviewed[next(iter(reviewed))]
    if services[NODES].is_own(run.caller, node):
        return None
    what = "this task and its files" if arguments.get("files") else "this task"
    reason = (
        f"it sends {what} to {one_line(node.name, 80)} ({node.node_id[:12]}), where the account "
        f"{node.user_id} can read it"
    )
    if run.caller.is_guest:
        reason += ". It is a guest's task, and would go in this node's name"
    return Ask(reason)


@tool(group="nodes", timeout=None, review=_review_dispatch, colleague_safe=True)
async def dispatch_multi_node_agent(
    context: ToolContext,
    nodeId: str,
    task: Annotated[str, Field(min_length=1)],
    files: Annotated[list[str], Field(max_length=MAX_FILES)] | None = None,
    paths: list[str] | None = None,
) -> str:
    """Have the agent on another machine (a name or id from `nodes`) do a task, and wait for its
    report. It sees only `task`, the `files` sent from here, and `paths` on its own disk."""
    host, run, service = context.host, context.run, context.host.services[NODES]
    reviewed = host.services[CHOOSER].reviewed.pop(run.id, None)
    node = await service.find(run.caller, nodeId)
    if reviewed is None or (node.node_id, node.user_id) != (reviewed.node_id, reviewed.user_id):
        raise ToolError(f"The task was not sent: {nodeId!r} now means another node.")
    await host.services[SPENDING].permit(run.caller, node, run.id)
    sent = [Parcel(blob_id=(await hoist_file(context, path)).blob_id) for path in files or ()]
    notes = ["This task is from an agent on another machine. Your last message is your report."]
    if paths:
        notes.append(
            f"It concerns: {', '.join(for_platform(each, node.platform) for each in paths)}"
        )
    message = RemoteMessage(
        text=task,
        context="\n".join(notes),
        files=tuple(sent),
        from_system=True,
        is_unattended=run.is_unattended,
    )
    errand = Errand(task="run", conversation=uuid4().hex, run_id="task", message=message)
    follower = RunFollower(host, run, node, errand, lambda step: None)
    try:
        result = await follower.result()
    except (asyncio.CancelledError, ClawError):
        follower.abort_later()
        raise
    finally:
        with suppress(StorageError):  # Then its files stay until they expire.
            task_name = remote_use_key(run.caller, errand.conversation)
            await host.services[STORE].move_blob_uses(task_name, run.session_key)
    host.services[SPENDING].report(run.caller, node, result.outcome, run.id)
    if (outcome := result.outcome).status != "ok":
        raise ToolError(
            f"The task did not finish on {node.name}: {outcome.error or 'it was stopped'}"
        )
    report = [outcome.text or "(It said nothing.)"]
    for each in result.files:
        try:
            path = await save_file(context, each.name, await service.fetch(each))
            report.append(f"[It sent a file, which is saved at {path}]")
        except (ClawError, OSError) as error:  # The task is done, and must not seem to have failed.
            report.append(f"[It sent {each.name}, which could not be saved: {error}]")
    return "\n".join(report)


async def _unpacked(context: ToolContext, command: str, payload: Any) -> Any:
    """Pictures and recordings come as base64, which is no use to a model as text."""
    if not (isinstance(payload, dict) and isinstance(encoded := payload.get("base64"), str)):
        return payload
    try:
        data = await asyncio.to_thread(base64.b64decode, encoded, validate=True)
    except ValueError:
        raise ToolError("The node sent a file that is not valid base64.") from None
    kind = str(payload.get("format", "bin"))
    path = await save_file(context, f"{command}.{kind}", data)
    facts = {name: value for name, value in payload.items() if name != "base64"}
    blocks: list[Text | Image] = [Text(text=json.dumps({**facts, "savedAt": path}))]
    if mime_type := picture_type(data):
        blocks.append(Image(data=encoded, mime_type=mime_type, path=path))
    return blocks
