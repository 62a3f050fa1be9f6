"""Where a session's files are, also after its agent has left the config."""

from hashlib import sha256
from pathlib import Path

from openclaw import Paths
from openclaw_agent.profiles import agent_of


def index_path(paths: Paths) -> Path:
    return paths.data / "agent.sqlite"


def transcript_path(paths: Paths, key: str, session_id: str) -> Path:
    return paths.state / "agents" / agent_of(key) / "sessions" / f"{session_id}.jsonl"


def guests_folder(paths: Paths, agent_id: str) -> Path:
    return paths.state / "agents" / agent_id / "guests"


def scratch_folder(paths: Paths, key: str) -> Path:
    """A guest's workspace."""
    return guests_folder(paths, agent_of(key)) / sha256(key.encode()).hexdigest()[:16]
