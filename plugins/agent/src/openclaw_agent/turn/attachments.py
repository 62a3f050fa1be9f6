"""Images go to the model. Other files go to the workspace, and the model is told where."""

from __future__ import annotations

import base64
import binascii
import re
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from openclaw import Attachment, ClawError, Image, Inbound, Text, write_atomically
from openclaw_commons.private import make_folder

MAX_ATTACHMENTS = 20
MAX_TOTAL_BYTES = 25 * 1024 * 1024
MAX_INLINE_IMAGE_BYTES = 5 * 1024 * 1024
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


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
        except (binascii.Error, ValueError):
            raise ClawError(f"the attachment {each.name!r} is not valid base64") from None


def unpack(message: Inbound, workspace: Path) -> list[Text | Image]:
    """This blocks. Done twice, as after a crash, it writes the same files again."""
    folder = Path("attachments", sha256(message.id.encode()).hexdigest()[:8])
    blocks: list[Text | Image] = []
    for number, each in enumerate(message.attachments, 1):
        if each.mime_type in IMAGE_TYPES and 0 < len(each.data) <= MAX_INLINE_IMAGE_BYTES:
            blocks.append(Image(data=each.data, mime_type=each.mime_type))
            continue
        relative = folder / (f"{number}-" + re.sub(r"[^\w.-]", "_", each.name or "file"))
        target = (workspace / relative).resolve()
        if not target.is_relative_to(workspace.resolve()):
            raise ClawError("the workspace's attachments folder leads out of the workspace")
        make_folder(target.parent)
        write_atomically(target, base64.b64decode(each.data))
        blocks.append(Text(text=f"[An attached file is saved at {relative.as_posix()}]"))
    return blocks
