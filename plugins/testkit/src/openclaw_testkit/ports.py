"""Find a free port for a program that must be given one before it starts."""

import socket


def free_port() -> int:
    """Return a loopback port that the system gives to no other test for about a minute.

    A connection to it is left in TIME_WAIT, which a server's usual SO_REUSEADDR gets past.
    """
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
        with socket.create_connection(address):
            probe.accept()[0].close()
        return int(address[1])
