"""What an agent searches besides its notes: folders and transcripts. All of this blocks."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from openclaw import ClawError, Host
from openclaw_commons.roster import Roster
from openclaw_commons.text import well_formed
from openclaw_memory_qmd import transcripts
from openclaw_memory_qmd.settings import QmdSettings

MAX_FILES = 50_000
MAX_FILE_BYTES = 8 * 1024 * 1024


class ExternalSource(NamedTuple):
    """A folder, a file or an agent's transcripts, and the name that hits cite it by."""

    name: str
    path: Path
    pattern: str = ""
    transcripts_of: str | None = None
    """The agent whose transcripts these are. Otherwise it is the files that match `pattern`."""


class SourceFile(NamedTuple):
    """One file of a source. The fingerprint changes when the file does."""

    path: Path
    fingerprint: str
    is_transcript: bool


class SourceListing(NamedTuple):
    """A source's files, and why any are left out."""

    files: dict[str, SourceFile]
    """By the path that a hit cites."""
    problems: list[str]


def sources_of(host: Host, agent_id: str) -> list[ExternalSource]:
    settings, roster = host.config.get(QmdSettings), host.config.get(Roster)
    home, homes = roster.home(host.paths, agent_id), roster.homes(host.paths)
    sessions = {each.sessions_dir.resolve(): each.id for each in homes.values()}
    wanted = []
    if settings.qmd.sessions.enabled:
        wanted.append(
            ExternalSource(f"sessions-{agent_id}", home.sessions_dir.resolve(), "", agent_id)
        )
    for each in settings.collections(agent_id):
        given = host.paths.resolve(each.path) if each.path.startswith("~") else each.path
        path = (home.workspace / given).resolve()
        if path in sessions:
            wanted.append(
                ExternalSource(each.name or f"sessions-{sessions[path]}", path, "", sessions[path])
            )
            continue
        suffix = f"-{agent_id}" if path.is_relative_to(home.workspace.resolve()) else ""
        wanted.append(ExternalSource((each.name or path.stem) + suffix, path, each.pattern))
    sources: dict[str, ExternalSource] = {}
    for source in wanted:
        if all(source[1:] != each[1:] for each in sources.values()):
            name = re.sub(r"[^\w-]+", "-", source.name) or "files"
            while name in sources:
                name += "-2"
            sources[name] = source._replace(name=name)
    return list(sources.values())


def list_files(host: Host, source: ExternalSource) -> SourceListing:
    listing = SourceListing({}, [])
    if source.transcripts_of:
        _list_transcripts(host, source.name, source.transcripts_of, listing)
    elif source.path.is_file():
        _list_folder(source._replace(path=source.path.parent), iter([source.path]), listing)
    elif source.path.is_dir():
        _list_folder(source, source.path.glob(source.pattern), listing)
    else:
        listing.problems.append(f"{source.path} does not exist")
    return listing


def read(host: Host, file: SourceFile) -> str:
    try:
        if file.is_transcript:
            text = host.secrets.redact(transcripts.as_markdown(file.path))
            return well_formed(text.replace("\r\n", "\n"))
        return file.path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise ClawError(f"{file.path} is not UTF-8") from None
    except OSError as error:
        raise ClawError(f"{file.path}: {error.strerror}") from None


def _list_folder(source: ExternalSource, matches: Iterator[Path], listing: SourceListing) -> None:
    for path in matches:
        name = path.relative_to(source.path)
        if any(part.startswith(".") or part == "node_modules" for part in name.parts):
            continue
        with suppress(OSError):  # It has just gone, or is a link to nothing.
            if not S_ISREG((stat := path.stat()).st_mode):
                continue
            if len(listing.files) >= MAX_FILES:
                listing.problems.append(f"{source.path} past its first {MAX_FILES:,} files")
                return
            if re.search("[\0-\x1f\ud800-\udfff]", str(name)):
                listing.problems.append(f"{str(path)!a} has a line break or bad bytes in its name")
            elif not path.resolve().is_relative_to(source.path):
                listing.problems.append(f"{path} is a link that leads out of its folder")
            elif stat.st_size > MAX_FILE_BYTES:
                listing.problems.append(f"{path} is over {MAX_FILE_BYTES >> 20} MiB")
            else:
                cited = f"qmd/{source.name}/{name.as_posix()}"
                listing.files[cited] = SourceFile(path, _fingerprint(stat), False)


def _list_transcripts(host: Host, name: str, agent_id: str, listing: SourceListing) -> None:
    days = host.config.get(QmdSettings).qmd.sessions.retention_days
    oldest = host.clock.now() - days * 86400 if days else 0
    for file in transcripts.searchable(host.paths, agent_id):
        with suppress(OSError):
            stat = file.path.stat()
            if stat.st_mtime >= oldest:
                cited = f"qmd/{name}/{file.session_id}.md"
                listing.files[cited] = SourceFile(file.path, _fingerprint(stat), True)


def _fingerprint(stat: os.stat_result) -> str:
    return f"{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"
