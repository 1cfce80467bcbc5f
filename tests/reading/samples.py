"""Mails and keys, in the forms that people and their programs give them."""

import base64
import io
import textwrap
import zipfile
from email.message import EmailMessage
from email.policy import SMTP

from cryptography.hazmat.primitives import serialization as s
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from bot.keys.public import PublicKey

CONTACT = "contact@partner.example"
US = "mft@team.example"
TOKEN = "MFT-20270104-090000-ABCDEFGH12345678"


def fixed_rsa():
    p, q = 3**646 + 314, 5**441 + 254  # Both prime.
    d = pow(65537, -1, (p - 1) * (q - 1))
    public = rsa.RSAPublicNumbers(65537, p * q)
    numbers = rsa.RSAPrivateNumbers(p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), public)
    return numbers.private_key()


PRIVATE = {
    "rsa": fixed_rsa(),
    "ed25519": ed25519.Ed25519PrivateKey.from_private_bytes(bytes(range(32))),
    "ecdsa": ec.derive_private_key(7**80, ec.SECP256R1()),
}
PUBLIC = {name: PublicKey.of(key.public_key()) for name, key in PRIVATE.items()}
OTHER = PublicKey.of(ed25519.Ed25519PrivateKey.from_private_bytes(bytes(32)).public_key())


def mail(body="", *, subject="RE: Renouvellement de la clé SFTP", html=False, cte=None, **headers):
    message = EmailMessage(SMTP)
    defaults = {"From": CONTACT, "To": US, "Date": "Mon, 04 Jan 2027 10:00:00 +0100"}
    for name, value in (defaults | {"Subject": subject} | headers).items():
        message[name.replace("_", "-")] = value
    message.set_content(body, subtype="html" if html else "plain", cte=cte)
    return message


def with_file(content, name="key.txt", media_type="application/octet-stream", body="Voici."):
    message = mail(body)
    message.add_attachment(content, *media_type.split("/"), filename=name)
    return message


def forwarding(message):
    outer = mail("Pour info.", subject="TR: clé", From="operator@team.example")
    outer.add_attachment(message)
    return outer


def zipped(**files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def wrapped(text, width, prefix=""):
    lines = text.splitlines()
    return "".join(
        f"{prefix}{line[n : n + width]}\n" for line in lines for n in range(0, len(line), width)
    )


def private_file(name, form="OpenSSH", passphrase=None):
    sealed = s.BestAvailableEncryption(passphrase) if passphrase else s.NoEncryption()
    return (
        PRIVATE[name].private_bytes(s.Encoding.PEM, getattr(s.PrivateFormat, form), sealed).decode()
    )


def public_pem(name, form="SubjectPublicKeyInfo"):
    key = PRIVATE[name].public_key()
    return key.public_bytes(s.Encoding.PEM, getattr(s.PublicFormat, form)).decode()


def putty_file():
    public = textwrap.wrap(PUBLIC["ed25519"].line.split()[1], 64)
    private = base64.b64encode(b"\0\0\0\x20" + bytes(range(32))).decode()
    lines = ["PuTTY-User-Key-File-3: ssh-ed25519", "Encryption: none", "Comment: sftp"]
    lines += ["Public-Lines: 2", *public, "Private-Lines: 1", private, "Private-MAC: " + "ab" * 32]
    return "\n".join(lines) + "\n"


def body_lines(file):
    secret = file.rpartition("Private-Lines: 1\n")[2]
    return [line for line in secret.splitlines() if not line.startswith("-") and ":" not in line]
