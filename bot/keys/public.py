"""Public keys: fingerprints, and the two forms that servers ask for."""

import base64
import hashlib
import textwrap
from dataclasses import dataclass

from cryptography.hazmat.primitives import serialization


@dataclass(frozen=True, slots=True)
class PublicKey:
    algorithm: str  # As OpenSSH names it: `ssh-rsa`, `ssh-ed25519`, `ecdsa-sha2-nistp384`.
    blob: bytes

    @classmethod
    def from_line(cls, line: str) -> PublicKey:
        """From a clean `type base64` line, such as we store."""
        algorithm, encoded = line.split()[:2]
        return cls(algorithm, base64.b64decode(encoded))

    @classmethod
    def of(cls, key: serialization.SSHPublicKeyTypes) -> PublicKey:
        line = key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
        return cls.from_line(line.decode())

    @property
    def line(self) -> str:
        return f"{self.algorithm} {base64.b64encode(self.blob).decode()}"

    @property
    def fingerprint(self) -> str:
        return "SHA256:" + base64.b64encode(hashlib.sha256(self.blob).digest()).decode().rstrip("=")

    @property
    def bits(self) -> int:
        key = serialization.load_ssh_public_key(self.line.encode())
        return getattr(key, "key_size", 256)  # Ed25519 has one size, and does not state it.

    def openssh(self, comment: str) -> str:
        return f"{self.line} {comment}\n"

    def rfc4716(self, comment: str) -> str:
        body = textwrap.wrap(self.line.split()[1], 70)
        lines = ["---- BEGIN SSH2 PUBLIC KEY ----", f'Comment: "{comment}"', *body]
        return "\n".join([*lines, "---- END SSH2 PUBLIC KEY ----", ""])


def fingerprint_of(line: str) -> str:
    return PublicKey.from_line(line).fingerprint
