"""Serves TLS and plain HTTP on one port, so that this machine's own clients need no certificate.

`http.py` decides who may go on without TLS, since it can tell the others why not.
"""

import asyncio
import logging
import socket
import ssl
from collections.abc import Callable

log = logging.getLogger(__name__)

HANDSHAKE_SECONDS = 30.0
_TLS_HANDSHAKE = b"\x16"

_Protocols = Callable[[], asyncio.Protocol]


async def accept_both(
    listener: socket.socket, protocols: _Protocols, context: ssl.SSLContext
) -> None:
    """Accept TLS and plain connections until cancelled."""
    listener.setblocking(False)
    async with asyncio.TaskGroup() as arrivals:
        while True:
            try:
                connection, _ = await asyncio.get_running_loop().sock_accept(listener)
            except ConnectionError:
                continue
            except OSError as error:  # As when no file can be opened until one is closed.
                log.warning("cannot accept a connection: %s", error.strerror)
                await asyncio.sleep(1)
                continue
            arrivals.create_task(_serve_connection(connection, protocols, context))
            await asyncio.sleep(0)  # With a queue at the port, accepting never waits.


async def _serve_connection(
    connection: socket.socket, protocols: _Protocols, context: ssl.SSLContext
) -> None:
    try:
        async with asyncio.timeout(HANDSHAKE_SECONDS):
            is_tls = await _first_byte(connection) == _TLS_HANDSHAKE
            await asyncio.get_running_loop().connect_accepted_socket(
                protocols, connection, ssl=context if is_tls else None
            )
    except OSError:  # It left, stayed silent, or did not trust the certificate.
        connection.close()
    except asyncio.CancelledError:
        connection.close()
        raise


async def _first_byte(connection: socket.socket) -> bytes:
    """Peek at it. This polls, since Windows' event loop cannot wait without reading."""
    pause = 0.001
    connection.setblocking(False)
    while True:
        try:
            return connection.recv(1, socket.MSG_PEEK)
        except BlockingIOError:
            await asyncio.sleep(pause)
            pause = min(2 * pause, 0.25)
