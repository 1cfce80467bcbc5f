"""Sealing what is stored: private keys, approval tokens and received mail."""

import base64
import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from bot.faults import Refusal

_NONCE_BYTES = 12


def new_master_key() -> str:
    return base64.urlsafe_b64encode(AESGCM.generate_key(256)).decode()


class Vault:
    """AES-256-GCM. `purpose` is authenticated too, so a sealed value cannot be moved elsewhere."""

    def __init__(self, master_key: str) -> None:
        try:
            self._cipher = AESGCM(base64.urlsafe_b64decode(master_key.strip()))
        except ValueError:
            raise Refusal("refusal.wrong_master_key") from None

    def seal(self, secret: bytes, purpose: str) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, secret, purpose.encode())

    def open(self, sealed: bytes, purpose: str) -> bytes:
        nonce, body = sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:]
        try:
            return self._cipher.decrypt(nonce, body, purpose.encode())
        except InvalidTag:
            raise Refusal("refusal.wrong_master_key") from None
