"""Finding public keys in text, however a mail program wrapped, quoted or spaced them."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.keys import wire
from bot.keys.public import PublicKey
from bot.keys.redact import squeezed
from bot.keys.wire import UNREADABLE

MIN_RSA_BITS = 2048
MAX_RSA_BITS = 16384  # OpenSSH's own ceiling.


@dataclass(frozen=True, slots=True)
class Fault:
    """Why a key will not do. `code` names a `keys.*` text that a partner may read."""

    code: str
    weak: PublicKey | None = None  # The key itself, where it is whole.


DAMAGED = Fault("keys.damaged")
_UNSUPPORTED = Fault("keys.unsupported")
_CERTIFICATE = Fault("keys.certificate")
_LONGEST = 8000  # Characters of one public key, wrapped and quoted.

_GAP = r"[\s>|\\\ufffd]"
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
# A length, then `ssh-`, `ecdsa` or `sk-`, in base64. A line may break anywhere in it.
_START = re.compile(
    f"{_GAP}*+".join([*"AAAA", "[B-K]", "(?:[3HXn]", "N", "(?:z", "a", "C|r", "L)|[2GWm]", *"VjZH"])
    + ")"
)
_NAMED = re.compile(r"(ssh-(?:rsa|dss|ed25519)|ecdsa-sha2-nistp\d{3})\s++(?=[A-Za-z0-9+/]{30})")
_PIECE = re.compile(rf"({_GAP}*+)([A-Za-z0-9+/]++)")
_WORD = re.compile("[A-Za-z][a-z]{2,}")
_PEM = re.compile(r"BEGIN\s(?:RSA\s)?PUBLIC\sKEY[\s\-–—]*+([^-–—]{0,6000}+)")
_SMALL_PRIMES = math.lcm(*range(1, 1000))


def public_keys(text: str) -> list[PublicKey | Fault]:
    """Each once. Options and comments are dropped. Cut private keys out first."""
    found = (key if isinstance(key, Fault) else checked(key) for key in candidates(text))
    return list(dict.fromkeys(found))


def checked(key: PublicKey) -> PublicKey | Fault:
    if key.algorithm == "ssh-dss":
        return Fault("keys.dsa", key)
    try:
        loaded = serialization.load_ssh_public_key(key.line.encode())
    except UNREADABLE:
        return DAMAGED
    if isinstance(loaded, rsa.RSAPublicKey):
        if loaded.key_size < MIN_RSA_BITS:
            return Fault("keys.short_rsa", key)
        if loaded.key_size > MAX_RSA_BITS:
            return _UNSUPPORTED
        # A real modulus has no small factor; one with a mistyped character nearly always has.
        if math.gcd(loaded.public_numbers().n, _SMALL_PRIMES) > 1:
            return DAMAGED
    return PublicKey.of(loaded)  # Encoded afresh, so that one key has one fingerprint.


def candidates(text: str) -> Iterator[PublicKey | Fault]:
    text = _INVISIBLE.sub("", text)
    named = {match.end(): match[1] for match in _NAMED.finditer(text)}
    starts = [match.start() for match in _START.finditer(text)]
    key: PublicKey | Fault | None = None
    for start, end in pairwise([*starts, len(text)]):
        name = named.pop(start, None)
        if key is _CERTIFICATE and name is None:  # Its authority's key, inside it.
            continue
        key = _ssh_key(text[start : min(end, start + _LONGEST)])
        yield DAMAGED if isinstance(key, PublicKey) and name not in (None, key.algorithm) else key
    if named:  # A key type, followed by what is no key.
        yield DAMAGED
    for pem in _PEM.finditer(text):
        if len(body := squeezed(pem[1])) >= 40:
            yield _pem_key(wire.from_base64(body))


def _ssh_key(text: str) -> PublicKey | Fault:
    """A key states its own length, so what follows it needs no delimiter."""
    blob = wire.from_base64(squeezed(text))
    name = wire.name(blob)
    if name.endswith("-cert-v01@openssh.com"):
        return _CERTIFICATE
    if name.startswith("sk-") or name == "ssh-ed448":
        return _UNSUPPORTED
    key = wire.key_in(blob)
    if key is None:
        return DAMAGED
    missing, position = math.ceil(len(key.blob) * 4 / 3), 0
    while missing > 0 and (piece := _PIECE.match(text, position)):
        gap, letters = piece.groups()
        position, missing = piece.end(), missing - len(letters)
        # A key cut short must never be made whole by its comment, or by the words that follow.
        wrapped = gap.count("\n") == 1 and len(letters) <= 4
        comment = text[position : position + 1] in ("@", "-", "_")
        if gap and missing <= 0 and (comment or (_WORD.fullmatch(letters) and not wrapped)):
            return DAMAGED
    return key if missing == 0 else DAMAGED


def _pem_key(der: bytes) -> PublicKey | Fault:
    if wire.is_dsa(der):
        return Fault("keys.dsa")
    try:
        key = serialization.load_der_public_key(der)
    except UNREADABLE:
        return DAMAGED
    try:
        return PublicKey.of(key)  # type: ignore[arg-type]
    except UNREADABLE:
        return _UNSUPPORTED
