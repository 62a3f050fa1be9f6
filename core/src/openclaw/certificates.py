"""Have this process's TLS clients trust what the operating system trusts."""

import os
import ssl
import sys
from typing import Any

from openclaw.lazy import lazy_imports

with lazy_imports():
    import truststore


def use_system_certificates() -> None:
    """Call it before aiohttp is imported, which makes its context then.

    `truststore.inject_into_ssl` would reach servers' contexts too, and import HTTP libraries.
    """
    # Where OpenSSL has the right file, truststore would only read it again for each connection.
    is_right = sys.platform == "linux" or "SSL_CERT_FILE" in os.environ
    if is_right and ssl.get_default_verify_paths().cafile:
        return
    usual = ssl.create_default_context

    def create(purpose: ssl.Purpose = ssl.Purpose.SERVER_AUTH, **own: Any) -> ssl.SSLContext:
        if purpose != ssl.Purpose.SERVER_AUTH or any(own.values()):
            return usual(purpose, **own)
        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    ssl.create_default_context = create
