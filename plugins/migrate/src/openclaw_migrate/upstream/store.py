"""Upstream's SQLite databases. Each is read from a private copy, and every method blocks."""

import io
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

import zstandard
from pydantic.alias_generators import to_camel

from openclaw import ClawError
from openclaw_migrate.upstream.files import Json, as_dict, parse

COPY_ATTEMPTS = 3


class _Row(Json):
    def __missing__(self, column: str) -> NoReturn:
        raise ClawError(f"upstream's database has no column {column}; it is from another release")


class UpstreamStore:
    """The shared database or an agent's. Records have the shapes of the older JSON files."""

    def __init__(self, file: Path, connection: sqlite3.Connection) -> None:
        self._file, self._connection = file, connection
        self._tables = {row["name"] for row in self._query("SELECT name FROM sqlite_master")}

    def has_rows(self, table: str) -> bool:
        return any(self._rows(table, "LIMIT 1"))

    def secret(self, name: str) -> object:
        live = "WHERE name = ? AND scope_kind = 'team' AND deleted_at_ms IS NULL"
        return next((row["value"] for row in self._rows("secret_store_entries", live, name)), None)

    def shared_auth_stores(self) -> list[Any]:
        rows = self._rows("config_machine_state", "WHERE state_key = 'authProfiles.store'")
        return [_json(row["value_json"]) for row in rows]

    def agent_auth_stores(self) -> list[Any]:
        return [_json(row["store_json"]) for row in self._rows("auth_profile_store")]

    def devices(self) -> list[Json]:
        return [_record(row) for row in self._rows("device_pairing_paired")]

    def approved_senders(self) -> Iterator[tuple[str, str, str]]:
        for row in self._rows("channel_pairing_allow_entries"):
            yield row["channel_key"], row["account_id"], row["entry"]

    def jobs(self) -> list[Json]:
        return [
            as_dict(_json(row["job_json"]))
            | {"state": _json(row["state_json"] or "null"), "enabled": bool(row["enabled"])}
            for row in self._rows("cron_jobs", "ORDER BY sort_order")
        ]

    def exec_approvals(self) -> Json | None:
        rows = self._rows("exec_approvals_config")
        return next((as_dict(_json(row["raw_json"])) for row in rows), None)

    def sessions(self) -> Iterator[tuple[str, Json]]:
        """Yield each session's key and index entry."""
        for row in self._rows("session_nodes"):
            try:
                entry = as_dict(parse(row["entry_json"]))
            except ValueError:
                entry = {}
            entry |= {"sessionId": row["current_session_id"], "updatedAt": row["updated_at"]}
            yield row["session_key"], entry

    def transcript_lines(self, session_id: str, archives: Path) -> Iterator[str | bytes]:
        """Yield a session's events, beginning with any that were archived."""
        where = "WHERE session_id = ?"
        try:
            for row in self._rows("session_transcript_cold_archives", where, session_id):
                file = archives / PureWindowsPath(row["archive_name"]).name
                for line in _unpacked(row["archive_blob"] or file.read_bytes()):
                    if (record := parse(line)).get("kind") == "event":
                        yield record["row"]["event_json"]
            for row in self._rows("transcript_events", f"{where} ORDER BY seq", session_id):
                yield row["event_json"] or _unpacked(row["event_zstd"]).read()
        except (zstandard.ZstdError, ValueError):
            raise ClawError("its compressed transcript is damaged") from None

    def _rows(self, table: str, clauses: str = "", *values: object) -> Iterator[Json]:
        if table in self._tables:  # Upstream creates some tables only on first use.
            yield from self._query(f"SELECT * FROM {table} {clauses}", *values)

    def _query(self, sql: str, *values: object) -> Iterator[Json]:
        try:
            cursor = self._connection.execute(sql, values)
            names = [column[0] for column in cursor.description]
            for row in cursor:
                yield _Row(zip(names, row, strict=True))
        except sqlite3.Error as error:
            raise ClawError(f"{self._file}: cannot be read: {error}") from None


@contextmanager
def open_store(file: Path) -> Iterator[UpstreamStore]:
    """Open a copy: a read-only connection writes to `-shm`, and an immutable one misses `-wal`."""
    with TemporaryDirectory(prefix="claw-import-") as folder:
        _copy(file, Path(folder))
        with closing(sqlite3.connect(Path(folder, file.name))) as connection:
            yield UpstreamStore(file, connection)


def _copy(file: Path, folder: Path) -> None:
    parts = [file.with_name(file.name + end) for end in ("", "-wal", "-journal")]

    def stamps() -> dict[Path, tuple[int, int]]:
        found = {part: part.stat() for part in parts if part.exists()}
        return {part: (each.st_mtime_ns, each.st_size) for part, each in found.items()}

    try:
        for _ in range(COPY_ATTEMPTS):
            before = stamps()
            for part in parts:
                (folder / part.name).unlink(missing_ok=True)
            for part in before:
                shutil.copyfile(part, folder / part.name)
            if stamps() == before:
                return
    except OSError as error:
        raise ClawError(f"{file}: cannot be copied to {folder}: {error.strerror}") from None
    raise ClawError(f"{file} keeps changing; stop upstream's gateway first")


def _record(row: Json) -> Json:
    return {
        to_camel(name.removesuffix("_json")): _json(value) if name.endswith("_json") else value
        for name, value in row.items()
        if value is not None
    }


def _json(text: str) -> Any:
    try:
        return parse(text)
    except ValueError:
        raise ClawError("a record in upstream's database is damaged") from None


def _unpacked(data: bytes) -> io.BufferedReader:
    return io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(data))
