"""Finding keys in text, however a mail program wrapped, quoted or spaced them."""

import base64
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from bot.keys.public import PublicKey
from bot.keys.redact import KEY_START, cut_private_keys, squeezed

MIN_RSA_BITS = 2048
MAX_RSA_BITS = 16384  # OpenSSH's own ceiling.
OPENSSH = b"openssh-key-v1\0"
UNREADABLE = (ValueError, TypeError, UnsupportedAlgorithm)  # How `cryptography` refuses a key.


@dataclass(frozen=True, slots=True)
class Fault:
    """Why a key will not do. `code` names a `keys.*` text that a partner may read."""

    code: str
    weak: PublicKey | None = None  # The key itself, where it is whole.


DAMAGED = Fault("keys.damaged")
_UNSUPPORTED = Fault("keys.unsupported")
_CERTIFICATE = Fault("keys.certificate")
_LONGEST = 8000  # Characters of one public key, wrapped and quoted.
_DSA = bytes.fromhex("2a8648ce380401")  # Its identifier in DER. `cryptography` is dropping DSA.

# How many length-prefixed fields make a key of each type (RFC 4253, 5656 and 8709).
_FIELDS = {"ssh-rsa": 3, "ssh-dss": 5, "ssh-ed25519": 2} | {
    f"ecdsa-sha2-nistp{bits}": 3 for bits in (256, 384, 521)
}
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
_PUTTY_IN_CLEAR = re.compile(r"(?s)Encryption:\s*+none.{0,8000}?Private-Lines:\s*+\d\d?(.*)")
_SMALL_PRIMES = math.lcm(*range(1, 1000))


def text_of(file: bytes) -> str:
    """Keys are ASCII, so dropping NULs reads them in UTF-16, and inside binary files too."""
    return file.replace(b"\0", b"").decode(errors="replace")


def public_keys(text: str) -> list[PublicKey | Fault]:
    """Each once. Options and comments are dropped. Cut private keys out first."""
    found = (key if isinstance(key, Fault) else checked(key) for key in _candidates(text))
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


def public_half(private: str) -> PublicKey | None:
    """Of a piece that `cut_private_keys` cut. Encrypted PEM does not reveal it.

    A file can claim anyone's public key, so a claim that its secret contradicts is dropped.
    """
    if "Public-Lines" in private:
        return _putty_half(private)
    key = binary_form(private)
    if not key:  # Perhaps a whole key file, in base64.
        inner = cut_private_keys(text_of(_decoded(squeezed(private))))[1]
        return public_half(inner[0]) if inner else None
    return _openssh_half(key) if key.startswith(OPENSSH) else _der_half(key)


def _putty_half(file: str) -> PublicKey | None:
    claimed = next((key for key in _candidates(file) if isinstance(key, PublicKey)), None)
    clear = _PUTTY_IN_CLEAR.search(file)
    if not (claimed and clear):
        return claimed
    secret = _field(_decoded(squeezed(clear[1])), int(claimed.algorithm == "ssh-rsa"))
    return _unless_contradicted(claimed, secret)


def _openssh_half(key: bytes) -> PublicKey | None:
    # The cipher's three fields, a count, the public key, then a length and two check numbers.
    public = _fields_end(key, 3, len(OPENSSH)) + 4
    claimed = _whole(key[public + 4 :])
    if claimed is None or _name(key[len(OPENSSH) :]) != "none":
        return claimed
    fields = key[_fields_end(key, 1, public) + 12 :]
    place = {"ssh-rsa": 5, "ssh-ed25519": 2}.get(_name(fields), 3)
    return _unless_contradicted(claimed, _field(fields, place))


def _der_half(der: bytes) -> PublicKey | None:
    if _DSA in der[:30]:
        return None
    with suppress(*UNREADABLE):
        # Full validation takes seconds on a large RSA key.
        key = serialization.load_der_private_key(der, None, unsafe_skip_rsa_key_validation=True)
        claimed = PublicKey.of(key.public_key())  # type: ignore[arg-type]
        if isinstance(key, rsa.RSAPrivateKey):
            secret = key.private_numbers().p
        elif isinstance(key, ec.EllipticCurvePrivateKey):
            secret = key.private_numbers().private_value
        else:
            return claimed  # Ed25519's is computed from the secret.
        return _unless_contradicted(claimed, secret.to_bytes(len(der)))
    return None


def _unless_contradicted(claimed: PublicKey, secret: bytes | None) -> PublicKey | None:
    """`secret` is an RSA prime, an ECDSA scalar or an Ed25519 seed; None in a file cut short."""
    if secret is None or claimed.algorithm == "ssh-dss":
        return claimed
    number = int.from_bytes(secret)
    with suppress(*UNREADABLE):
        public = serialization.load_ssh_public_key(claimed.line.encode())
        if isinstance(public, rsa.RSAPublicKey):
            modulus = public.public_numbers().n
            matches = 1 < number < modulus and modulus % number == 0
        elif isinstance(public, ec.EllipticCurvePublicKey):
            matches = ec.derive_private_key(number, public.curve).public_key() == public
        else:
            seed = secret[:32].ljust(32, b"\0")  # Old PuTTY files drop its last zeros.
            matches = ed25519.Ed25519PrivateKey.from_private_bytes(seed).public_key() == public
        return claimed if matches else None
    return None


def binary_form(private: str) -> bytes:
    """What a private key's base64 holds, without the text around it."""
    body = squeezed(private)
    start = KEY_START.search(body)
    if start is None:
        return b""
    key = _decoded(body[start.start() :])
    if key.startswith(OPENSSH):
        return key[: _fields_end(key, 2, _fields_end(key, 3, len(OPENSSH)) + 4)]
    width = max(0, key[1] - 0x80)  # DER's long form gives the width of the length first.
    return key[: 2 + width + (int.from_bytes(key[2 : 2 + width]) if width else key[1])]


def binary_key_as_text(file: bytes) -> str | None:
    """A private key in DER or PKCS#12, in the base64 by which it is known."""
    is_key = KEY_START.match(base64.b64encode(file[:48]).decode())
    return base64.b64encode(file).decode() if is_key else None


def _candidates(text: str) -> Iterator[PublicKey | Fault]:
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
            yield _pem_key(_decoded(body))


def _ssh_key(text: str) -> PublicKey | Fault:
    """A key states its own length, so what follows it needs no delimiter."""
    blob = _decoded(squeezed(text))
    name = _name(blob)
    if name.endswith("-cert-v01@openssh.com"):
        return _CERTIFICATE
    if name.startswith("sk-") or name == "ssh-ed448":
        return _UNSUPPORTED
    key = _whole(blob)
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
    if _DSA in der[:30]:
        return Fault("keys.dsa")
    try:
        key = serialization.load_der_public_key(der)
    except UNREADABLE:
        return DAMAGED
    try:
        return PublicKey.of(key)  # type: ignore[arg-type]
    except UNREADABLE:
        return _UNSUPPORTED


def _whole(blob: bytes) -> PublicKey | None:
    """The key at the start of these bytes, if all of it is there."""
    name = _name(blob)
    if name in _FIELDS and (end := _fields_end(blob, _FIELDS[name])) <= len(blob):
        return PublicKey(name, blob[:end])
    return None


def _name(blob: bytes) -> str:
    return blob[4 : _fields_end(blob, 1)].decode("latin-1")


def _field(data: bytes, place: int) -> bytes | None:
    start, end = _fields_end(data, place) + 4, _fields_end(data, place + 1)
    return data[start:end] if end <= len(data) else None


def _fields_end(data: bytes, count: int, position: int = 0) -> int:
    for _ in range(count):
        position += 4 + int.from_bytes(data[position : position + 4])
    return position


def _decoded(body: str) -> bytes:
    """Base64 of any length: a lone last character holds no byte."""
    return base64.b64decode((body[:-1] if len(body) % 4 == 1 else body) + "==")
