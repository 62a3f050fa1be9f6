"""A run's files: those that come with its messages, and those that its reply names."""

import asyncio
import base64
import re
from collections.abc import Sequence
from pathlib import Path

from openclaw import Attachment, ClawError, Image, Inbound, Run, Text, ToolCall
from openclaw_agent.gate.gate import ToolGate
from openclaw_agent.pictures.fitting import PictureFitter
from openclaw_agent.replies.shaping import file_line
from openclaw_agent.turn.state import RunState
from openclaw_commons.attachments import save_attachment
from openclaw_commons.pictures import picture_type
from openclaw_commons.text import one_line

MAX_ATTACHMENTS = 20
MAX_TOTAL_BYTES = 25 * 1024 * 1024
MAX_REPLY_FILES = 10
SHARING_TOOL = "share_file"

_USUAL_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/heic")


def check(attachments: Sequence[Attachment]) -> None:
    """Refuse, before the message is accepted, what could not be used afterwards. This blocks."""
    if len(attachments) > MAX_ATTACHMENTS:
        raise ClawError(f"a message may have {MAX_ATTACHMENTS} attachments at most")
    if sum(len(each.data) for each in attachments) * 3 // 4 > MAX_TOTAL_BYTES:
        raise ClawError("a message's attachments may come to 25 MiB at most")
    for each in attachments:
        if re.search(r"[/\\]|^\.+$", each.name) or len(each.name.encode()) > 200:
            raise ClawError("an attachment's name must be a plain file name of up to 200 bytes")
        try:
            base64.b64decode(each.data, validate=True)
        except ValueError:
            raise ClawError(f"the attachment {each.name!r} is not valid base64") from None


async def unpack(
    message: Inbound, run: Run, fitter: PictureFitter
) -> tuple[list[Text | Image], list[str]]:
    """Save the attachments, and return what the model is shown and what the sender is told."""
    saved = await asyncio.to_thread(_save, message, run)
    fitted = iter(await fitter.fit([picture for _, picture in saved if picture is not None]))
    blocks: list[Text | Image] = []
    notices = []
    for path, picture in saved:
        if picture is None:
            blocks.append(Text(text=f"[An attached file is saved at {path}]"))
            continue
        blocks += (result := next(fitted)).blocks(path)
        if result.problem:
            name = path.rpartition("/")[2].partition("-")[2]
            notices.append(f"Note: the model cannot be shown `{name}`: {result.problem}.")
    return blocks, notices


def _save(message: Inbound, run: Run) -> list[tuple[str, bytes | None]]:
    """Return each file's path, and a picture's bytes. After a crash it writes the same again."""
    saved = []
    for number, each in enumerate(message.attachments, 1):
        name = f"{number}-" + re.sub(r"[^\w.-]", "_", each.name or "file")
        data = base64.b64decode(each.data)
        # What only claims to be a picture goes the same way, so that its sender learns of it.
        is_picture = picture_type(data) or each.mime_type in _USUAL_PICTURES
        saved.append((save_attachment(run, message.id, name, data), data if is_picture else None))
    return saved


async def attach_files(state: RunState, named: Sequence[str], gate: ToolGate) -> None:
    """Resolve `MEDIA:` lines: a chat gets the file, a remote caller a link, and others a path."""
    run, files, lines = state.run, [], []
    seen = set[Path]()
    for name in named[:MAX_REPLY_FILES]:
        try:
            if (path := await gate.readable_file(name)) in seen:
                continue
            seen.add(path)
            if run.reply_to:
                files.append(path)
            elif run.caller.hops and SHARING_TOOL in gate.tools:
                call = ToolCall(id="media", name=SHARING_TOOL, arguments={"path": name})
                if (result := await gate.run(call, may_ask=False)).is_error:
                    raise ClawError(result.text)
            else:
                lines.append(file_line(name))  # As the history has it.
                if not (run.caller.is_guest or Path(name).is_absolute()):
                    lines.append(file_line(str(path), "Full path"))
        except ClawError as error:
            lines.append(f"Note: a file was not sent. {one_line(str(error), 300)}")
    if len(named) > MAX_REPLY_FILES:
        lines.append(f"Note: only the first {MAX_REPLY_FILES} files go with a reply.")
    state.files, state.file_lines = files, lines  # Only now: a run that is stopped sends none.
