"""A device's Ed25519 key, and the proof of it that answers a gateway's challenge."""

import base64
import hashlib
from typing import Literal, Self

from nacl.exceptions import CryptoError
from nacl.signing import SigningKey, VerifyKey

from openclaw_client.protocol.frames import ConnectParams, DeviceProof

# An Ed25519 key in PEM is these bytes and then the raw 32.
_SPKI_PREFIX = bytes.fromhex("302a300506032b6570032100")


def encode(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).rstrip(b"=").decode()


def decode(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")


def device_id(public_key: bytes) -> str:
    return hashlib.sha256(public_key).hexdigest()


def read_public_key(text: str) -> bytes:
    """Return the raw key from base64url or PEM, or raise ValueError."""
    if "-----" in text:
        body = "".join(line for line in text.splitlines() if "-----" not in line)
        key = base64.b64decode(body).removeprefix(_SPKI_PREFIX)
    else:
        key = decode(text)
    if len(key) != 32:
        raise ValueError("not an Ed25519 public key")
    return key


def fold_ascii(metadata: str | None) -> str:
    """Lower-case ASCII alone, so that clients in every language sign the same bytes."""
    return (metadata or "").strip().encode().lower().decode()


def is_signed(params: ConnectParams, proof: DeviceProof, public_key: bytes) -> bool:
    # The frame does not say which version its client signed.
    for version in ("v3", "v2"):
        text = _signed_text(version, params, proof.id, proof.signed_at, proof.nonce.strip())
        try:
            VerifyKey(public_key).verify(text, decode(proof.signature))
        except (CryptoError, ValueError):
            continue
        return True
    return False


class DeviceIdentity:
    """A device's signing key. Whoever holds the 32-byte `seed` is this device."""

    def __init__(self, seed: bytes) -> None:
        self.seed = seed
        self._key = SigningKey(seed)
        self.public_key = encode(bytes(self._key.verify_key))
        self.id = device_id(bytes(self._key.verify_key))

    @classmethod
    def generate(cls) -> Self:
        return cls(bytes(SigningKey.generate()))

    def prove(
        self, params: ConnectParams, nonce: str, now_ms: int, version: Literal["v2", "v3"] = "v3"
    ) -> DeviceProof:
        signed = self._key.sign(_signed_text(version, params, self.id, now_ms, nonce))
        return DeviceProof(
            id=self.id,
            public_key=self.public_key,
            signature=encode(signed.signature),
            signed_at=now_ms,
            nonce=nonce,
        )


def _signed_text(version: str, params: ConnectParams, id: str, at: int, nonce: str) -> bytes:
    client, auth = params.client, params.auth
    token = auth.token or auth.device_token or auth.bootstrap_token or ""
    scopes = ",".join(params.scopes)
    fields = [version, id, client.id, client.mode, params.role, scopes, str(at), token, nonce]
    if version == "v3":
        fields += [fold_ascii(client.platform), fold_ascii(client.device_family)]
    return "|".join(fields).encode()
