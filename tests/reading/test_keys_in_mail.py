import base64
import email
import gzip
import io
import json
import re
import zipfile

import pytest
from cryptography.hazmat.primitives import serialization as s
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from bot.keys.halves import Half
from bot.keys.public import PublicKey
from bot.keys.redact import REMOVED, redact, squeezed
from bot.mail.incoming import read
from tests.reading.samples import (
    OTHER,
    PRIVATE,
    PUBLIC,
    TOKEN,
    body_lines,
    forwarding,
    mail,
    private_file,
    public_pem,
    putty_file,
    with_file,
    wrapped,
    zipped,
)


def paragraphs(text):
    style = 'class="MsoNormal" style="margin:0cm;font-family:Calibri,sans-serif"'
    return "".join(f"<p {style}><span>{line}<o:p></o:p></span></p>" for line in text.splitlines())


def word_file(text):
    runs = (
        f"<w:r><w:t>{ln[:9]}</w:t></w:r><w:r><w:t>{ln[9:]}</w:t></w:r>" for ln in text.split("\n")
    )
    return zipped(**{"word/document.xml": "".join(f"<w:p>{run}</w:p>" for run in runs)})


def alternative(text):
    message = mail(text)
    message.add_alternative(paragraphs(text), subtype="html")
    return message


WAYS = {
    "pasted": lambda text: mail(f"Bonjour,\n\nVoici :\n{text}\nCordialement"),
    "wrapped": lambda text: mail(wrapped(text, 50)),
    "on one line": lambda text: mail(text.replace("\n", " ")),
    "quoted": lambda text: mail("Voir plus bas.\n\n" + wrapped(text, 72, "> > ")),
    "no-break spaces": lambda text: mail(text.replace(" ", "\u00a0")),
    "quoted-printable": lambda text: mail(f"Clé :\n{text}", cte="quoted-printable"),
    "base64": lambda text: mail(text, cte="base64"),
    "html": lambda text: mail(paragraphs(text).replace("+", "&#43;"), html=True),
    "text and html": alternative,
    "attached": lambda text: with_file(text.encode()),
    "called a Publisher file": lambda t: with_file(
        t.encode(), "id.pub", "application/x-mspublisher"
    ),
    "UTF-16 file": lambda text: with_file(text.encode("utf-16")),
    "UTF-16 text": lambda text: with_file(text.encode("utf-16-be"), media_type="text/plain"),
    "ZIP": lambda text: with_file(zipped(key=text.encode("utf-16")), "keys.zip"),
    "ZIP in a ZIP": lambda text: with_file(zipped(inner=zipped(key=text)), "keys.zip"),
    "gzip": lambda text: with_file(gzip.compress(text.encode()), "key.gz"),
    "Word": lambda text: with_file(word_file(text), "key.docx"),
    "forwarded": lambda text: forwarding(with_file(text.encode())),
    "forwarded as a file": lambda text: with_file(bytes(mail(text, cte="base64")), "mail.eml"),
}
PUBLIC_FORMS = {
    **{name: (key, key.openssh("sftp@partner")) for name, key in PUBLIC.items()},
    "options": (OTHER, f'command="/bin/sh",from="10.0.0.1" {OTHER.line} sftp\n'),
    "RFC 4716": (PUBLIC["rsa"], PUBLIC["rsa"].rfc4716("rsa-key-20270104")),
    "PEM": (PUBLIC["ecdsa"], public_pem("ecdsa")),
    "PKCS#1": (PUBLIC["rsa"], public_pem("rsa", "PKCS1")),
}
PRIVATE_FORMS = {
    **{f"OpenSSH {name}": (name, private_file(name)) for name in PRIVATE},
    **{f"PKCS#8 {name}": (name, private_file(name, "PKCS8")) for name in PRIVATE},
    **{f"PEM {n}": (n, private_file(n, "TraditionalOpenSSL")) for n in ("rsa", "ecdsa")},
}
PRIVATE_FORMS |= {
    f"bare {form}": (name, "\n".join(body_lines(file)) + "\n")
    for form, (name, file) in PRIVATE_FORMS.items()
}
PRIVATE_FORMS["PuTTY"] = ("ed25519", putty_file())


def everything_in(raw):
    """Decoded by other means than the product's."""

    def opened(data):
        if data.startswith(b"PK"):
            archive = zipfile.ZipFile(io.BytesIO(data))
            return b"".join(opened(archive.read(name)) for name in archive.namelist())
        if data.startswith(b"From: "):
            parts = email.message_from_bytes(data).walk()
            return b"".join(opened(part.get_payload(decode=True) or b"") for part in parts)
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data

    return squeezed(opened(raw).decode("latin-1"))


def holds_part_of(text, file):
    lines = [line for line in body_lines(file) if len(line) >= 16]
    return any(
        line[n : n + 12] in squeezed(text) for line in lines for n in (0, 10, len(line) - 14)
    )


@pytest.mark.parametrize("way", WAYS)
def test_a_public_key_is_found_once_however_it_is_sent(way):
    for form, (key, text) in PUBLIC_FORMS.items():
        raw = bytes(WAYS[way](text))
        found = read(raw)
        assert (found.keys, found.key_faults, found.private_key) == ((key,), (), False), form
        assert found.stored == raw


@pytest.mark.parametrize("way", WAYS)
def test_a_private_key_is_cut_out_and_its_half_named_however_it_is_sent(way):
    for form, (name, file) in PRIVATE_FORMS.items():
        raw = bytes(WAYS[way](file))
        assert holds_part_of(everything_in(raw), file), form
        found = read(raw)
        half = Half(PUBLIC[name], proven=True)
        assert (found.private_key, found.leaked, found.keys) == (True, (half,), ()), form
        assert not holds_part_of(everything_in(found.stored), file), form
        assert not holds_part_of(found.text + found.new_text + found.forwarded_text, file), form


def test_only_the_private_key_leaves_the_stored_mail():
    file = private_file("ed25519")
    message = mail(f"Avant é\n{file}Après\n{OTHER.line}\n", cte="8bit")
    message.add_attachment(b"%PDF" * 99, "application", "pdf", filename="guide.pdf")
    raw = bytes(message)
    found = read(raw)
    assert found.stored == raw.replace(file.strip().replace("\n", "\r\n").encode(), b"[removed]")
    assert found.keys == (OTHER,)


def test_a_zip_keeps_its_other_files_and_the_leaked_half_is_not_offered():
    files = {"id": private_file("rsa"), "id.pub": PUBLIC["rsa"].line, "notes": "Port 2222"}
    found = read(bytes(with_file(zipped(**files), "keys.zip")))
    assert (found.keys, found.key_faults) == ((), ("keys.private",))
    assert "Port2222" in everything_in(found.stored)


@pytest.mark.parametrize("form", ["PKCS8", "TraditionalOpenSSL"])
def test_a_key_beside_an_encrypted_private_key_is_not_trusted(form):
    file = private_file("rsa", form, b"passphrase")
    found = read(bytes(mail(f"{PUBLIC['rsa'].line}\n\n{file}")))
    assert (found.private_key, found.keys, found.leaked) == (True, (), ())
    assert not holds_part_of(found.stored.decode(), file)


def test_a_binary_or_twice_encoded_private_key_is_cut_too():
    der = PRIVATE["rsa"].private_bytes(s.Encoding.DER, s.PrivateFormat.PKCS8, s.NoEncryption())
    twice = base64.encodebytes(private_file("rsa").encode()).decode()
    for message in (with_file(der, "key.der"), mail(f"Voici :\n\n{twice}")):
        found = read(bytes(message))
        assert found.leaked == (Half(PUBLIC["rsa"], proven=True),)
        assert len(found.stored) < 900


def test_a_private_key_in_a_header_or_an_html_comment_is_cut():
    file = private_file("ed25519", "PKCS8")
    in_header = f"Subject: {file.replace(chr(10), ' ')}\n\nVoici.".encode()
    for raw in (in_header, bytes(mail(f"<p>Voici.</p><!-- {file} -->", html=True, cte="8bit"))):
        found = read(raw)
        assert found.private_key
        assert not holds_part_of(found.stored.decode() + found.subject, file)
        assert read(found.stored).new_text == "Voici."


def test_our_key_quoted_back_is_told_from_a_new_one():
    history = f"De : mft@team.example\nEnvoyé : 4 janvier 2027 09:00\nObjet : Clé\n\n{OTHER.line}"
    found = read(bytes(alternative(f"La nôtre :\n{PUBLIC['rsa'].line}\n\n{history}")))
    assert (found.new_keys, found.quoted_keys) == ((PUBLIC["rsa"],), (OTHER,))


def test_a_key_in_a_mail_forwarded_inline_is_new():
    header = "De : Contact <contact@partner.example>\nDate : 4 janvier 2027 09:00\nObjet : Clé"
    found = read(
        bytes(mail(f"Reçu ce matin.\n\n{header}\n\nVoici\n{OTHER.line}", subject="TR: Clé"))
    )
    assert (found.new_keys, found.forwarded_from) == ((OTHER,), "contact@partner.example")


@pytest.mark.parametrize(
    "text",
    [
        OTHER.line[:-5] + "\n\nMerci",
        OTHER.line[:-4] + " root@host",
        OTHER.line[:-4] + " sftp",
        OTHER.line[:40] + "x" + OTHER.line[40:],
        OTHER.line.replace("AAAAC3", "AAAC3"),
        OTHER.line.replace("ssh-ed25519", "ssh-rsa"),
        PUBLIC["rsa"].line[:200] + "\n" + "Bonne réception et à bientôt. " * 20,
        PUBLIC["ecdsa"].line[:100] + "0000" + PUBLIC["ecdsa"].line[104:],
        public_pem("rsa").replace("\n", "\nAAAA", 1),
    ],
    ids=range(9),
)
def test_a_damaged_key_is_never_read_as_another_key(text):
    found = read(bytes(mail(text)))
    assert (found.keys, found.key_faults) == ((), ("keys.damaged",))


def test_a_weak_key_is_a_fault_unless_it_is_only_quoted():
    weak = PublicKey.of(rsa.generate_private_key(65537, 1024).public_key()).line
    assert read(bytes(mail(weak))).key_faults == ("keys.short_rsa",)
    assert read(bytes(mail(f"Demain.\n\n> {weak}"))).key_faults == ()


@pytest.mark.parametrize("form", PRIVATE_FORMS)
def test_no_pasted_private_key_passes_redaction(form):
    file = PRIVATE_FORMS[form][1]
    lines = file.splitlines(keepends=True)
    shapes = [file, wrapped(file, 40, "> "), json.dumps(file), repr(file.encode())]
    shapes += ["".join(lines[:-1] or lines), file.replace("\n", "<br>"), file.replace("\n", "")]
    if "bare" not in form:  # Its second half alone, as when a chat splits a long message.
        shapes.append("".join(lines[len(lines) // 2 :]))
    for shape in shapes:
        cleaned = redact(f"Here it is: {shape}\nThank you")
        assert not holds_part_of(cleaned, file), shape
        assert cleaned.endswith("Thank you")


def test_redaction_takes_tokens_and_leaves_what_is_public():
    public = f"{PUBLIC['rsa'].line} {OTHER.fingerprint}\n{public_pem('rsa')}"
    warning = "Never send the file that starts with -----BEGIN OPENSSH PRIVATE KEY-----, please."
    assert redact(f"{public} {TOKEN} {warning}") == f"{public} {REMOVED} {warning}"


def test_a_file_whose_secret_is_locked_or_missing_only_names_its_half():
    openssh, putty = private_file("ed25519"), putty_file()
    for file in (
        "".join(openssh.splitlines(keepends=True)[:4]),
        putty.replace("Encryption: none", "Encryption: aes256-cbc"),
        putty.partition("Private-Lines")[0] + "Private-MAC: " + "ab" * 32,
    ):
        assert read(bytes(mail(file))).leaked == (Half(PUBLIC["ed25519"], proven=False),), file


def test_a_private_key_that_claims_anothers_public_half_bans_nothing():
    victims = {
        "ed25519": OTHER,
        "ecdsa": PublicKey.of(ec.derive_private_key(5, ec.SECP256R1()).public_key()),
        "rsa": PublicKey("ssh-rsa", PUBLIC["rsa"].blob[:-9] + b"\xff" * 9),
    }
    files = [re.sub("(?s)(?<=Public-Lines: 2\n).*(?=\nPrivate-L)", OTHER.line[12:], putty_file())]
    for name, victim in victims.items():
        for form in ("OpenSSH", "PKCS8") if name != "ed25519" else ("OpenSSH",):
            first, *body, last = private_file(name, form).splitlines()
            genuine = base64.b64decode("".join(body))
            size = 64 if name == "ecdsa" else 32
            forged = genuine.replace(PUBLIC[name].blob[-size:], victim.blob[-size:])
            assert forged != genuine
            files.append(f"{first}\n{base64.encodebytes(forged).decode()}{last}\n")
    for file in files:
        found = read(bytes(mail(file)))
        assert (found.private_key, found.leaked) == (True, ()), file
