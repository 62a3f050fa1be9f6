"""An agent's model registry."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from openclaw import ClawError, Host, Settings, explain_invalid
from openclaw_models.servers import NO_KEY, ModelServer, find_servers
from openclaw_models.settings import ProviderEntry, ProviderId
from openclaw_models.watched_file import WatchedFile

FILE_NAME = "claw-models.json"
MAX_BYTES = 2**20


class _File(Settings):
    version: Literal[1]
    providers: dict[ProviderId, ProviderEntry]


class ModelRegistry(WatchedFile[Mapping[str, ProviderEntry]]):
    """The providers in an agent's `claw-models.json`, which no other agent may use."""

    _PROBLEM = "{file} cannot be used: {error}"

    def __init__(self, host: Host, folder: Path) -> None:
        super().__init__(host, folder / FILE_NAME)
        self.servers: Mapping[str, ModelServer] = {}
        """Replaced by another object whenever the content changes."""

    def _apply(self, entries: Mapping[str, ProviderEntry]) -> None:
        servers = find_servers(self._host, entries)
        for name, entry in entries.items():
            for value in entry.headers.values():
                self._host.secrets.add(value.get_secret_value())
            if entry.api_key and entry.api_key.get_secret_value().lower() != NO_KEY:
                raise ClawError(f"it takes no key; store that with `claw auth add {name}`.")
            if problem := servers[name].problem:
                raise ClawError(problem.removeprefix("models."))
        self.servers = {name: servers[name] for name in entries}

    def _read(self) -> Mapping[str, ProviderEntry]:
        try:
            if self.file.stat().st_size > MAX_BYTES:
                raise ClawError("it is larger than 1 MiB.")
            text = self.file.read_text("utf-8-sig")
            if "${" in text:
                raise ClawError("${VARIABLE} works only in the config.")
            return _File.model_validate_json(text, extra="forbid").providers
        except FileNotFoundError:
            return {}
        except ValidationError as error:
            raise ClawError(explain_invalid(error)) from None
        except UnicodeDecodeError:
            raise ClawError("it must be saved again as UTF-8.") from None
        except OSError as error:
            raise ClawError(f"{error.strerror}.") from None
