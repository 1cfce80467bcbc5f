import json
import shutil
import subprocess

import pytest

from bot.faults import Refusal
from bot.keys.files import read_key, read_public_key
from bot.keys.halves import Half
from bot.mail.incoming import read
from tests.commands import run_with
from tests.desk import SETTINGS_FILE
from tests.reading.samples import (
    OTHER,
    PUBLIC,
    TOKEN,
    mail,
    private_file,
    putty_file,
    with_file,
)


@pytest.fixture
def keygen(tmp_path):
    if not shutil.which("ssh-keygen"):
        pytest.skip("OpenSSH's ssh-keygen is not installed")

    def run(*arguments):
        command = ["ssh-keygen", "-q", "-f", tmp_path / "id", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    return run


def test_explain_goes_on_after_a_bad_file_and_shows_no_secret(releve, tmp_path):
    (tmp_path / "empty.eml").touch()
    (tmp_path / "key.eml").write_bytes(bytes(mail(f"Voici.\n{OTHER.line}", subject=TOKEN)))
    (tmp_path / "leak.eml").write_bytes(bytes(mail(f"Voici.\n{private_file('rsa')}")))
    files = ["missing.eml", "key.eml", "empty.eml", "leak.eml"]

    result = releve("mail", "explain", "--json", *files, ok=False)

    key, leak = map(json.loads, result.stdout.splitlines())
    assert (key["file"], key["kind"], key["keys"]) == ("key.eml", "human", [OTHER.fingerprint])
    assert (leak["rule"], leak["new_text"]) == ("unknown", "Voici.\n[removed]")
    assert (leak["private_key"], leak["keys"]) == (True, [])
    assert [line.split(":")[0] for line in result.stderr.splitlines()] == files[::2]
    shown = releve("mail", "explain", "key.eml", LANG="fr_FR.UTF-8").stdout
    assert f"Clé publique : {OTHER.fingerprint}" in shown
    assert TOKEN not in shown + result.stdout


def test_inspect_agrees_with_openssh(releve, keygen, tmp_path):
    keygen("-t", "ecdsa", "-b", "521", "-N", "")
    (tmp_path / "exported").write_text(keygen("-e"), encoding="utf-16")
    facts = {
        "fingerprint": keygen("-l").split()[1],
        "algorithm": "ecdsa-sha2-nistp521",
        "bits": 521,
    }
    assert json.loads(releve("key", "inspect", "--json", "exported").stdout) == facts
    assert "private key" in releve("key", "inspect", "id", ok=False).stderr


def test_a_weak_key_is_refused_unless_it_is_the_one_to_replace(releve, keygen, tmp_path):
    keygen("-t", "rsa", "-b", "1024", "-N", "")
    assert "This one has 1024." in releve("key", "inspect", "id.pub", ok=False).stderr
    for name in ("id", "id.pub"):
        with pytest.raises(Refusal, match="unusable"):
            read_key(tmp_path / name)
    pair = read_key(tmp_path / "id", weak_allowed=True)
    assert pair.public == read_key(tmp_path / "id.pub", weak_allowed=True)


def test_a_passphrase_stops_an_import_and_leaves_the_half_unproven(keygen, tmp_path):
    keygen("-t", "ed25519", "-a", "1", "-N", "passphrase")
    with pytest.raises(Refusal, match="encrypted"):
        read_key(tmp_path / "id")
    found = read(bytes(with_file((tmp_path / "id").read_bytes())))
    assert found.leaked == (Half(read_public_key(tmp_path / "id.pub"), proven=False),)


@pytest.mark.parametrize("form", ["OpenSSH", "PKCS8", "TraditionalOpenSSL"])
def test_a_private_key_is_read_as_windows_saves_it(form, tmp_path):
    (tmp_path / "id").write_text(private_file("ecdsa", form), encoding="utf-16", newline="\r\n")
    assert read_key(tmp_path / "id").public == PUBLIC["ecdsa"]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("", "no_key"),
        (putty_file(), "convert"),
        (private_file("ecdsa", "PKCS8", b"passphrase"), "encrypted"),
        (private_file("ecdsa")[:300], "unreadable"),
        (f"{OTHER.line}\n{PUBLIC['rsa'].line}", "several"),
        ("-----BEGIN CERTIFICATE-----", "certificate"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_imported_says_why(text, code, tmp_path):
    (tmp_path / "id").write_text(text)
    with pytest.raises(Refusal, match=f"key_file.{code}"):
        read_key(tmp_path / "id")


def test_an_imported_key_is_the_one_exported(releve, tmp_path):
    (config := tmp_path / "releve.toml").write_text(SETTINGS_FILE)
    (tmp_path / "id").write_text(private_file("ed25519", "PKCS8"))
    run_with(config, "add", "Partner", "--expires", "+300")
    imported = run_with(config, "key", "import", "Partner", tmp_path / "id", "--current")
    assert PUBLIC["ed25519"].fingerprint in imported
    piped = releve("key", "export", "Partner", "--output", "-")
    assert PUBLIC["ed25519"].fingerprint in piped.stderr
    (tmp_path / "exported").write_text(piped.stdout)
    assert read_key(tmp_path / "exported").public == PUBLIC["ed25519"]


@pytest.mark.parametrize("identity", ["a", "ab", "abc"])  # Each alignment of base64.
def test_a_certificate_does_not_offer_its_authoritys_key(identity, keygen, tmp_path):
    keygen("-t", "ed25519", "-N", "")
    (tmp_path / "user.pub").write_text(OTHER.line)
    keygen("-s", tmp_path / "id", "-I", identity, tmp_path / "user.pub")
    found = read(bytes(mail((tmp_path / "user-cert.pub").read_text())))
    assert (found.keys, found.key_faults) == ((), ("keys.certificate",))
