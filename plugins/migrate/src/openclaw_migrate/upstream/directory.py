"""Upstream's state directory."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

import json5
from dotenv import dotenv_values

from openclaw import ClawError, Paths
from openclaw_migrate.file_names import UPSTREAM_CONFIG
from openclaw_migrate.upstream.files import ConfigReader, Json, as_dict, as_list, read_if_exists
from openclaw_migrate.upstream.store import UpstreamStore, open_store

_SHARED_DATABASE = "state/openclaw.sqlite"
_AGENT_DATABASE = "openclaw-agent.sqlite"


class UpstreamDirectory(ExitStack):
    """Reads records from SQLite if upstream has moved to it, and else from the JSON files."""

    def __init__(self, root: Path, config_file: Path | None, env: Mapping[str, str]) -> None:
        super().__init__()
        self.root = root
        self.is_sqlite = (root / _SHARED_DATABASE).is_file()
        self._home = Paths(env).home
        self._opened: dict[Path, UpstreamStore] = {}
        file = config_file or root / UPSTREAM_CONFIG
        indexes = root.glob("agents/*/sessions/sessions.json")
        if not (config_file or file.exists() or self.is_sqlite or any(indexes)):
            raise ClawError(
                f"{root} has no {UPSTREAM_CONFIG}, so it is not upstream's state directory. "
                "Name the right one: `claw import DIRECTORY`"
            )
        more = filter(None, env.get("OPENCLAW_INCLUDE_ROOTS", "").split(os.pathsep))
        reader = ConfigReader([file.parent, *map(Path, more)])
        config = reader.load(file) if config_file or file.exists() else {}
        if not isinstance(config, dict):
            raise ClawError(f"{file}: a config is an object, as in {{ gateway: {{}} }}")
        self.config: Json = config
        self.config_files = reader.files

    def variables(self) -> dict[str, str]:
        """Return the variables of `.env` and of the config's `env`."""
        section = as_dict(self.config.get("env"))
        try:
            saved = dotenv_values(self.root / ".env", encoding="utf-8-sig", interpolate=False)
        except UnicodeDecodeError:
            raise ClawError(f"{self.root / '.env'}: this is not UTF-8; save it as UTF-8") from None
        found = section | as_dict(section.get("vars")) | saved
        return {name: value for name, value in found.items() if value and isinstance(value, str)}

    def find(self, configured: str) -> Path:
        """Resolve a path from the config, which may date from before the directory was moved."""
        written = self.root / re.sub(r"^~(?=[/\\]|$)", lambda _: str(self._home), configured)
        if not (within := re.search(r"/(\.openclaw[^/]*)/(.+)", configured.replace("\\", "/"))):
            return written
        is_another_profile = self.root.name.startswith(".openclaw") and self.root.name != within[1]
        moved = self.root / within[2]
        has_moved = moved.exists() and not (is_another_profile and written.exists())
        return moved if has_moved else written

    def shared_store(self) -> UpstreamStore | None:
        return self._open(self.root / _SHARED_DATABASE) if self.is_sqlite else None

    def agent_ids(self) -> list[str]:
        return sorted(each.name for each in self.root.glob("agents/*") if each.is_dir())

    def agent_dir(self, agent_id: str) -> Path:
        agents = as_dict(self.config.get("agents"))
        listed = {str(as_dict(e).get("id")).lower(): e for e in as_list(agents.get("list"))}
        own = as_dict((listed | as_dict(agents.get("entries"))).get(agent_id)).get("agentDir")
        return self.find(str(own)) if own else self.root / "agents" / agent_id / "agent"

    def agent_store(self, agent_id: str) -> UpstreamStore | None:
        folders = (self.root / "agents" / agent_id / "agent", self.agent_dir(agent_id))
        files = (folder / _AGENT_DATABASE for folder in folders)
        return next((self._open(file) for file in files if file.is_file()), None)

    def auth_profiles(self, agent_id: str) -> Json:
        """Return the agent's profiles, over those that it inherits: the shared or main agent's."""
        stores = shared.shared_auth_stores() if (shared := self.shared_store()) else []
        for owner in (agent_id,) if stores else ("main", agent_id):
            if own := self.agent_store(owner):
                stores += own.agent_auth_stores()
            else:
                stores.append(read_if_exists(self.agent_dir(owner) / "auth-profiles.json"))
        found = (as_dict(as_dict(store).get("profiles")) for store in stores)
        return {name: as_dict(profile) for each in found for name, profile in each.items()}

    def devices(self) -> list[Json]:
        if store := self.shared_store():
            return store.devices()
        return [*map(as_dict, read_if_exists(self.root / "devices/paired.json").values())]

    def approved_senders(self) -> Iterator[tuple[str, str, str]]:
        """Yield the channel, the account and the sender."""
        if store := self.shared_store():
            yield from store.approved_senders()
            return
        for file in sorted(self.root.glob("credentials/*-allowFrom.json")):
            channel, _, account = file.name.removesuffix("-allowFrom.json").partition("-")
            for sender in as_list(read_if_exists(file).get("allowFrom")):
                yield channel, account or "default", str(sender)

    def jobs(self) -> list[Json]:
        if store := self.shared_store():
            return store.jobs()
        file = self.find(str(as_dict(self.config.get("cron")).get("store") or "cron/jobs.json"))
        states = as_dict(read_if_exists(file.with_name(f"{file.stem}-state.json")).get("jobs"))
        return [
            job
            | {"state": as_dict(states.get(str(job.get("id")))).get("state") or job.get("state")}
            for job in map(as_dict, as_list(read_if_exists(file, json5.loads).get("jobs")))
        ]

    def exec_approvals(self) -> Json:
        if (store := self.shared_store()) and (approvals := store.exec_approvals()) is not None:
            return approvals
        return read_if_exists(self.root / "exec-approvals.json")

    def _open(self, file: Path) -> UpstreamStore:
        if file not in self._opened:
            self._opened[file] = self.enter_context(open_store(file))
        return self._opened[file]
