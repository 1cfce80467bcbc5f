"""The binary forms of keys, read by hand since a mailed one may be cut short or run on."""

import base64

from cryptography.exceptions import UnsupportedAlgorithm

from bot.keys.public import PublicKey

UNREADABLE = (ValueError, TypeError, UnsupportedAlgorithm)  # How `cryptography` refuses a key.
_DSA = bytes.fromhex("2a8648ce380401")  # Its identifier in DER. `cryptography` is dropping DSA.

# How many length-prefixed fields make a key of each type (RFC 4253, 5656 and 8709).
_FIELDS = {"ssh-rsa": 3, "ssh-dss": 5, "ssh-ed25519": 2} | {
    f"ecdsa-sha2-nistp{bits}": 3 for bits in (256, 384, 521)
}


def is_dsa(der: bytes) -> bool:
    return _DSA in der[:30]


def key_in(blob: bytes) -> PublicKey | None:
    """The key at the start of these bytes, if all of it is there."""
    kind = name(blob)
    if kind in _FIELDS and (end := fields_end(blob, _FIELDS[kind])) <= len(blob):
        return PublicKey(kind, blob[:end])
    return None


def name(blob: bytes) -> str:
    return blob[4 : fields_end(blob, 1)].decode("latin-1")


def field(data: bytes, place: int) -> bytes | None:
    start, end = fields_end(data, place) + 4, fields_end(data, place + 1)
    return data[start:end] if end <= len(data) else None


def fields_end(data: bytes, count: int, position: int = 0) -> int:
    for _ in range(count):
        position += 4 + int.from_bytes(data[position : position + 4])
    return position


def from_base64(body: str) -> bytes:
    """Base64 of any length: a lone last character holds no byte."""
    return base64.b64decode((body[:-1] if len(body) % 4 == 1 else body) + "==")
