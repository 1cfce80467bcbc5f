"""Private keys as people send them, and the public half that each gives away."""

import base64
import re
from contextlib import suppress
from dataclasses import dataclass

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from bot.keys import wire
from bot.keys.pasted import candidates
from bot.keys.public import PublicKey
from bot.keys.redact import KEY_START, cut_private_keys, squeezed
from bot.keys.wire import UNREADABLE

OPENSSH = b"openssh-key-v1\0"
_PUTTY_IN_CLEAR = re.compile(r"(?s)Encryption:\s*+none.{0,8000}?Private-Lines:\s*+\d\d?(.*)")


@dataclass(frozen=True, slots=True)
class Half:
    key: PublicKey
    proven: bool = False  # The file holds this key's secret. Anyone can write one that names it.


def text_of(file: bytes) -> str:
    """Keys are ASCII, so dropping NULs reads them in UTF-16, and inside binary files too."""
    if is_binary_key(file):
        return base64.b64encode(file).decode()
    return file.replace(b"\0", b"").decode(errors="replace")


def is_binary_key(file: bytes) -> bool:
    """A private key in DER or PKCS#12, which is known by its base64."""
    return bool(KEY_START.match(base64.b64encode(file[:48]).decode()))


def public_half(private: str) -> Half | None:
    """Of a piece that `cut_private_keys` cut. Encrypted PEM does not reveal it.

    A file can claim anyone's public key, so a claim that its secret contradicts is dropped.
    """
    if "Public-Lines" in private:
        return _putty_half(private)
    key = binary_form(private)
    if not key:  # Perhaps a whole key file, in base64.
        inner = cut_private_keys(text_of(wire.from_base64(squeezed(private))))[1]
        return public_half(inner[0]) if inner else None
    return _openssh_half(key) if key.startswith(OPENSSH) else _der_half(key)


def _putty_half(file: str) -> Half | None:
    claimed = next((key for key in candidates(file) if isinstance(key, PublicKey)), None)
    clear = _PUTTY_IN_CLEAR.search(file)
    if not (claimed and clear):
        return Half(claimed) if claimed else None
    secret = wire.field(wire.from_base64(squeezed(clear[1])), int(claimed.algorithm == "ssh-rsa"))
    return _unless_contradicted(claimed, secret)


def _openssh_half(key: bytes) -> Half | None:
    # The cipher's three fields, a count, the public key, then a length and two check numbers.
    public = wire.fields_end(key, 3, len(OPENSSH)) + 4
    claimed = wire.key_in(key[public + 4 :])
    if claimed is None or wire.name(key[len(OPENSSH) :]) != "none":
        return Half(claimed) if claimed else None
    fields = key[wire.fields_end(key, 1, public) + 12 :]
    place = {"ssh-rsa": 5, "ssh-ed25519": 2}.get(wire.name(fields), 3)
    return _unless_contradicted(claimed, wire.field(fields, place))


def _der_half(der: bytes) -> Half | None:
    if wire.is_dsa(der):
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
            return Half(claimed, proven=True)  # Ed25519's is computed from the secret.
        return _unless_contradicted(claimed, secret.to_bytes(len(der)))
    return None


def _unless_contradicted(claimed: PublicKey, secret: bytes | None) -> Half | None:
    """`secret` is an RSA prime, an ECDSA scalar or an Ed25519 seed; None in a file cut short."""
    if secret is None or claimed.algorithm == "ssh-dss":
        return Half(claimed)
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
        return Half(claimed, proven=True) if matches else None
    return None


def binary_form(private: str) -> bytes:
    """What a private key's base64 holds, without the text around it."""
    body = squeezed(private)
    start = KEY_START.search(body)
    if start is None:
        return b""
    key = wire.from_base64(body[start.start() :])
    if key.startswith(OPENSSH):
        return key[: wire.fields_end(key, 2, wire.fields_end(key, 3, len(OPENSSH)) + 4)]
    width = max(0, key[1] - 0x80)  # DER's long form gives the width of the length first.
    return key[: 2 + width + (int.from_bytes(key[2 : 2 + width]) if width else key[1])]
