"""A backup is a zip file: this manifest, and under `state/` the state directory to be."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from openclaw import Value

NAME = "claw-backup.json"
STATE = "state/"
VERSION = 1

FolderKey = Annotated[
    str, Field(pattern=r"^agents\.(defaults|list\[\d{1,6}\])\.(workspace|agentDir)$")
]


class Manifest(Value):
    """What a backup says of itself."""

    version: int
    created_at: datetime
    members: int
    """How many there are besides this. No checksum covers a zip file's list of them."""
    moved: dict[FolderKey, str] = Field(default_factory=dict)
    """The settings that name a folder by its old place, and its place in the new directory."""
