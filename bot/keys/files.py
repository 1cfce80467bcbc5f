"""Key files that an operator hands to a command."""

import base64
import re
from pathlib import Path

from cryptography.hazmat.primitives import serialization

from bot.faults import Refusal
from bot.keys import halves, pasted
from bot.keys.private import KeyPair
from bot.keys.public import PublicKey
from bot.keys.redact import cut_private_keys
from bot.keys.wire import UNREADABLE

MAX_BYTES = 2**20


def read_key(path: Path, *, weak_allowed: bool = False) -> KeyPair | PublicKey:
    """A private key if the file holds one, else a public one."""
    text = _text(path)
    private = cut_private_keys(text)[1]
    if len(private) > 1:
        raise Refusal("key_file.several", path=str(path), count=len(private))
    if not private:
        return _only_public(path, text, weak_allowed)
    pair = _pair(path, private[0])
    if isinstance(fault := pasted.checked(pair.public), pasted.Fault) and not weak_allowed:
        raise _unusable(path, fault)
    return pair


def read_public_key(path: Path) -> PublicKey:
    text = _text(path)
    if cut_private_keys(text)[1]:
        raise Refusal("key_file.private", path=str(path))
    return _only_public(path, text)


def _text(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise Refusal("key_file.too_large", path=str(path))
    return halves.text_of(content)


def _only_public(path: Path, text: str, weak_allowed: bool = False) -> PublicKey:
    match pasted.public_keys(text):
        case [PublicKey() as key]:
            return key
        case [pasted.Fault(weak=PublicKey() as key)] if weak_allowed:
            return key
        case [pasted.Fault() as fault]:
            raise _unusable(path, fault)
        case []:
            other = re.search("BEGIN (CERTIFICATE|PGP)", text)
            code = f"key_file.{other[1].lower()}" if other else "key_file.no_key"
            raise Refusal(code, path=str(path))
        case several:
            raise Refusal("key_file.several", path=str(path), count=len(several))


def _pair(path: Path, private: str) -> KeyPair:
    if re.search("PuTTY|Private-Lines|SSH2 ENCRYPTED", private):
        raise Refusal("key_file.convert", path=str(path))
    if "ENCRYPTED" in private:
        raise Refusal("key_file.encrypted", path=str(path))
    content = halves.binary_form(private)
    try:
        if content.startswith(halves.OPENSSH):
            return KeyPair.of(serialization.load_ssh_private_key(_armoured(content), None))
        return KeyPair.of(serialization.load_der_private_key(content, None))  # type: ignore[arg-type]
    except UNREADABLE as error:
        code = "key_file.encrypted" if "password" in str(error).lower() else "key_file.unreadable"
        raise Refusal(code, path=str(path)) from None


def _armoured(content: bytes) -> bytes:
    line = b"-----%s OPENSSH PRIVATE KEY-----\n"
    return line % b"BEGIN" + base64.encodebytes(content) + line % b"END"


def _unusable(path: Path, fault: pasted.Fault) -> Refusal:
    bits = fault.weak.bits if fault.weak and fault.weak.algorithm == "ssh-rsa" else None
    return Refusal("key_file.unusable", path=str(path), fault=fault.code, bits=bits)
