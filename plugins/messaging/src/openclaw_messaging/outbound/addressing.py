"""Checking the chat and the files that a client or a model names."""

import mimetypes
from collections.abc import Sequence
from pathlib import Path

from openclaw import Address, ClawError, Upload
from openclaw_commons.confinement import is_in_state
from openclaw_messaging.accounts import ChannelAccount, pick_account

MAX_TEXT_CHARS = 200_000
MAX_FILES = 10


def parse_address(
    accounts: Sequence[ChannelAccount],
    to: str,
    channel: str | None,
    account_id: str | None,
    thread_id: str | None,
) -> tuple[ChannelAccount, Address]:
    account = pick_account(accounts, channel or _channel_of(accounts, to), account_id)
    if not account.settings.enabled:
        raise ClawError(f"{account.name} is disabled in the config")
    chat, _, thread = to.partition(f":{account.channel.thread_word}:")
    if not (chat := account.normalise(chat)):
        raise ClawError("name the chat to send to")
    return account, account.address(chat, thread_id or thread or None)


def _channel_of(accounts: Sequence[ChannelAccount], to: str) -> str:
    names = sorted({each.channel.name for each in accounts if each.settings.enabled})
    if not names:
        raise ClawError("no channel is set up; run `claw channels add`")
    # `telegram:1234` names its channel, and so does the domain of `1234@s.whatsapp.net`.
    hints = {to.partition(":")[0], *to.partition("@")[2].split(".")}
    if len(fitting := [name for name in names if name in hints] or names) > 1:
        raise ClawError(f"say which channel: {', '.join(names)}")
    return fitting[0]


def read_upload(account: ChannelAccount, workspace: Path, state: Path, named: str) -> Upload:
    """Read a file that is inside the workspace once every link is followed. This blocks."""
    if "://" in named:
        raise ClawError("only files in the workspace can be sent; download it there first")
    try:
        path = (workspace / named).resolve(strict=True)
        if named.startswith("~") or not path.is_relative_to(workspace.resolve()):
            raise FileNotFoundError
        if is_in_state(path, workspace.resolve(), state):
            raise FileNotFoundError
    except (OSError, RuntimeError, ValueError):
        raise ClawError(f"{named!r} is not a file inside the workspace") from None
    return read_approved_file(account, path)


def read_approved_file(account: ChannelAccount, path: Path) -> Upload:
    """Read a file whose resolved path has been checked, unless it is a link by now. This blocks."""
    limit = int(account.settings.media_max_mb * 2**20)
    try:
        if path.resolve() != path or not path.is_file():
            raise FileNotFoundError
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except (OSError, RuntimeError, ValueError):
        raise ClawError(f"{path.name!r} is not a file inside the workspace") from None
    if len(data) > limit:
        raise ClawError(f"{path.name!r} is over {account.settings.media_max_mb:g} MB (mediaMaxMb)")
    return Upload(path.name, mimetypes.guess_type(path.name)[0] or "application/octet-stream", data)
