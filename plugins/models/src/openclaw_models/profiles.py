"""One agent's stored credentials, in a file that the gateway and `claw auth` both write."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from openclaw import ClawError, Host, Value, explain_invalid, write_atomically
from openclaw_commons.private import make_folder

log = logging.getLogger(__name__)

FILE_NAME = "claw-credentials.json"
LOCK_SECONDS = 45.0


class Profile(Value):
    type: Literal["api_key", "token", "oauth"]
    provider: str
    origin: str
    """The server that it was given for. It is sent to no other."""
    secret: str = Field(repr=False)
    added_at: int
    expires_at: int | None = None
    refresh: str | None = Field(default=None, repr=False)
    token_url: str | None = None
    client_id: str | None = None


class _File(Value):
    version: Literal[1]
    profiles: dict[str, Profile]


def stamp_of(file: Path) -> object:
    """Return something that changes when the file does, or None if there is no file."""
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size


class ProfileStore:
    def __init__(self, host: Host, folder: Path) -> None:
        self.file = folder / FILE_NAME
        self.profiles: Mapping[str, Profile] = {}
        """Replaced by another object whenever the content changes."""
        self.problem: str | None = None
        self._host = host
        self._stamp: object = None
        self._reading = asyncio.Lock()

    async def sync(self) -> None:
        """Take up what another process wrote. A damaged file leaves the last good content."""
        # Each model call looks, and the kernel answers from its cache: a thread would cost more.
        if stamp_of(self.file) == self._stamp:
            return
        async with self._reading:
            stamp = await asyncio.to_thread(stamp_of, self.file)
            try:
                self._take(await asyncio.to_thread(self._read))
            except ClawError as error:
                self.problem = str(error)
                log.error("%s", error)
            self._stamp = stamp

    @asynccontextmanager
    async def editing(self) -> AsyncIterator[dict[str, Profile]]:
        """Lend the file's present content, under a lock, and store the changes."""
        from filelock import AsyncFileLock, Timeout

        try:
            await asyncio.to_thread(make_folder, self.file.parent)
            async with AsyncFileLock(self.file.with_suffix(".lock"), LOCK_SECONDS, mode=0o600):
                before = await asyncio.to_thread(self._read)
                profiles = dict(before)
                yield profiles
                async with self._reading:
                    self._take(profiles)
                    if profiles != before:
                        text = json.dumps(_File(version=1, profiles=profiles).to_json(), indent=2)
                        await asyncio.to_thread(write_atomically, self.file, text.encode())
        except Timeout:
            raise ClawError(f"{self.file} is in use by another process; try again") from None
        except OSError as error:
            raise ClawError(f"{self.file} cannot be written: {error.strerror}") from None

    def _take(self, profiles: dict[str, Profile]) -> None:
        for name, profile in profiles.items():
            self._host.secrets.add(profile.secret, slot=f"{self.file}:{name}")
            self._host.secrets.add(profile.refresh or "", slot=f"{self.file}:{name}:refresh")
        self.profiles, self.problem = profiles, None

    def _read(self) -> dict[str, Profile]:
        try:
            return _File.model_validate_json(self.file.read_text("utf-8-sig")).profiles
        except FileNotFoundError:
            return {}
        except ValidationError as error:
            reason = explain_invalid(error)
        except (OSError, UnicodeDecodeError) as error:
            reason = getattr(error, "strerror", None) or "it is not UTF-8"
        raise ClawError(
            f"{self.file} cannot be read ({reason}). "
            "Mend it, or move it away and add the credentials again."
        )
