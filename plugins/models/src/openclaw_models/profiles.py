"""One agent's stored credentials, in a file that the gateway and `claw auth` both write."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Literal, Self

import filelock  # It loads its async locks, 28 modules, only once they are named.
from pydantic import Field, ValidationError

from openclaw import ClawError, Host, Value, explain_invalid, write_atomically
from openclaw_commons.private import make_folder
from openclaw_models.servers import ModelServer
from openclaw_models.watched_file import WatchedFile

FILE_NAME = "claw-credentials.json"
LOCK_SECONDS = 45.0


class AuthProfile(Value):
    """A stored API key, token or OAuth sign-in."""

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

    @classmethod
    def for_server(cls, server: ModelServer, now: int, **fields: Any) -> Self:
        return cls(provider=server.id, origin=server.origin, added_at=now, **fields)

    def how_to_replace(self, name: str) -> str:
        command = {"oauth": "login", "token": "add --token", "api_key": "add"}[self.type]
        label = name.partition(":")[2]
        option = "" if label == "default" else f" --name {label}"
        return f"Run `claw auth {command} {self.provider}{option}`."


class _File(Value):
    version: Literal[1]
    profiles: dict[str, AuthProfile]


class ProfileStore(WatchedFile[dict[str, AuthProfile]]):
    """The stored credentials of one agent, by name."""

    def __init__(self, host: Host, folder: Path) -> None:
        super().__init__(host, folder / FILE_NAME)
        self.profiles: Mapping[str, AuthProfile] = {}
        """Replaced by another object whenever the content changes."""

    @asynccontextmanager
    async def editing(self) -> AsyncIterator[dict[str, AuthProfile]]:
        """Yield the file's content under a lock, and write back any changes."""
        try:
            await asyncio.to_thread(make_folder, self.file.parent)
            lock = self.file.with_suffix(".lock")
            async with filelock.AsyncFileLock(lock, LOCK_SECONDS, mode=0o600):
                before = await asyncio.to_thread(self._read)
                profiles = dict(before)
                yield profiles
                async with self._lock:
                    self._apply(profiles)
                    self.problem = None
                    if profiles != before:
                        text = json.dumps(_File(version=1, profiles=profiles).to_json(), indent=2)
                        await asyncio.to_thread(write_atomically, self.file, text.encode())
        except filelock.Timeout:
            raise ClawError(f"{self.file} is in use by another process; try again") from None
        except OSError as error:
            raise ClawError(f"{self.file} cannot be written: {error.strerror}") from None

    def _apply(self, profiles: dict[str, AuthProfile]) -> None:
        for name, profile in profiles.items():
            self._host.secrets.add(profile.secret, slot=f"{self.file}:{name}")
            self._host.secrets.add(profile.refresh or "", slot=f"{self.file}:{name}:refresh")
        self.profiles = profiles

    def _read(self) -> dict[str, AuthProfile]:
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
