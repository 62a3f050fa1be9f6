"""Load the gateway's certificate, or make a self-signed one."""

from __future__ import annotations

import asyncio
import hashlib
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from openclaw import ClawError, Host, lazy_imports, write_atomically
from openclaw_client.api import GatewaySettings

with lazy_imports():  # Only the start that makes a certificate pays for these.
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

VALID_DAYS = 3650


async def load_certificate(host: Host) -> tuple[ssl.SSLContext, str]:
    """Return the context to serve with, and the certificate's SHA-256 fingerprint."""
    settings = host.config.get(GatewaySettings).tls
    if settings.cert_path:
        cert = host.paths.resolve(settings.cert_path)
        key = host.paths.resolve(settings.key_path or settings.cert_path)
        return await asyncio.to_thread(_load, cert, key)
    if settings.key_path or not settings.auto_generate:
        raise ClawError("gateway.tls needs a certPath and a keyPath, or neither and autoGenerate")
    both = host.paths.data / "gateway-tls.pem"
    if not await asyncio.to_thread(both.exists):
        await asyncio.to_thread(lambda: write_atomically(both, _self_signed()))
    return await asyncio.to_thread(_load, both, both)


def _self_signed() -> bytes:
    """Return a new key and its certificate, as PEM."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=claw-gateway")
    names = [x509.DNSName("localhost"), x509.IPAddress(ip_address("127.0.0.1"))]
    cert = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=VALID_DAYS))
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return private + cert.public_bytes(pem)


def _load(cert: Path, key: Path) -> tuple[ssl.SSLContext, str]:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(cert, key, password="")  # Or OpenSSL would prompt for one.
        body = cert.read_text("utf-8-sig").split(ssl.PEM_HEADER)[1].split(ssl.PEM_FOOTER)[0]
    except (OSError, ValueError, IndexError) as error:
        raise ClawError(
            f"gateway.tls: {cert} and {key} must be a PEM certificate and its unencrypted key: "
            f"{error}"
        ) from None
    der = ssl.PEM_cert_to_DER_cert(ssl.PEM_HEADER + body + ssl.PEM_FOOTER)
    return context, hashlib.sha256(der).hexdigest()
