"""Where things are kept."""

import os
from collections.abc import Mapping
from pathlib import Path

from openclaw.errors import ClawError
from openclaw.lazy import lazy_imports

with lazy_imports():
    from hashlib import sha256

    import platformdirs


class Paths:
    """The folders of one state directory. Nothing is created until it is asked for."""

    def __init__(self, env: Mapping[str, str] = os.environ) -> None:
        self.home = Path(env.get("OPENCLAW_HOME") or env.get("HOME") or Path.home())
        self.state = self._expand(env.get("OPENCLAW_STATE_DIR") or "~/.openclaw").absolute()
        self.config = self.state / "openclaw.yaml"
        self.plugins = self.state / "plugins"
        # The state directory may be upstream's too, so our own stores share one folder in it.
        self.data = self.state / "claw"
        self.restoring = self.state / ".restoring"
        """While this folder is there, the directory holds only a part of a backup."""
        self.last_good = self.data / "openclaw.last-good.yaml"

    @property
    def cache(self) -> Path:
        """What can be rebuilt, such as search indexes."""
        return platformdirs.user_cache_path("claw") / self._key

    @property
    def logs(self) -> Path:
        return platformdirs.user_log_path("claw") / self._key

    def resolve(self, configured: str) -> Path:
        """Resolve a path from the config. A relative one starts at the state directory."""
        return self.state / self._expand(configured)

    def create(self) -> None:
        """Create the state directory, readable by its owner alone."""
        self.check_whole()
        for folder in (self.state, self.data):
            try:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as error:
                raise ClawError(f"cannot create the folder {folder}: {error.strerror}") from None

    def check_whole(self) -> None:
        """Raise if the directory holds an unfinished restore of a backup. This blocks."""
        # Release 0.1.0 gave the folder a random suffix, and may have been started beside it.
        if self.restoring.exists() or (
            not self.data.exists() and any(self.state.glob(f"{self.restoring.name}-*"))
        ):
            raise ClawError(
                f"a restore into {self.state} is under way or was cut off. "
                "To finish it, run `claw backup restore` again"
            )

    def _expand(self, text: str) -> Path:
        path = Path(text)
        return self.home.joinpath(*path.parts[1:]) if path.parts[:1] == ("~",) else path

    @property
    def _key(self) -> str:
        return sha256(os.fsencode(self.state.resolve())).hexdigest()[:12]


def write_atomically(path: Path, data: bytes, *, mode: int = 0o600) -> None:
    """Replace a file so that a crash leaves the old content or the new, never a mix.

    A link is followed, and an existing file keeps its mode. This blocks.
    """
    path = path.resolve()
    if path.exists():
        mode = path.stat().st_mode & 0o777
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":  # Elsewhere a folder cannot be opened, and needs no sync.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
