"""Where attachments are kept on their way between machines."""

from abc import ABC, abstractmethod


class BlobStore(ABC):
    """Stores attachments under keys of 32 hex digits. A call that fails raises `ClawError`."""

    name: str
    """What `nodes.attachments.store` says to choose it."""

    @abstractmethod
    async def put(self, key: str, data: bytes) -> None:
        """Store the data, and return once it would survive a crash."""

    @abstractmethod
    async def get(self, key: str) -> bytes: ...

    @abstractmethod
    async def url(self, key: str, file_name: str, seconds: float) -> str:
        """Return a URL from which anyone can download the data for this long.

        One that begins with a slash is on the gateway's port.
        """

    @abstractmethod
    async def delete(self, key: str) -> None:
        """Remove the data. A missing key is no error."""
