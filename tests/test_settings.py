"""Reading releve.toml."""

import re

import pytest

from bot.config_file import load
from bot.faults import Refusal
from bot.locales.texts import texts_in
from bot.rotation.model import Language
from tests.desk import SETTINGS_FILE


@pytest.fixture
def read(tmp_path):
    def read(text=SETTINGS_FILE, encoding="utf-8"):
        (tmp_path / "releve.toml").write_text(text, encoding=encoding)
        return load(tmp_path / "releve.toml")

    return read


def test_the_mailbox_and_one_approver_are_enough(read, tmp_path):
    settings = read()
    assert (settings.telegram, settings.claude, settings.airtable) == (None, None, None)
    assert settings.data_dir == tmp_path / "data"


def test_a_file_saved_by_notepad_reads_the_same(read):
    assert read(SETTINGS_FILE.replace("\n", "\r\n"), "utf-8-sig") == read()


def test_a_variable_beats_a_credential_which_beats_a_secret_file(read, tmp_path, monkeypatch):
    def password():
        return read().mail.imap.password.get_secret_value()

    for folder in "secrets", "credentials":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "RELEVE_MAIL__IMAP__PASSWORD").write_text(f"from {folder}\n")
    assert password() == "from secrets"
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path / "credentials"))
    assert password() == "from credentials"
    monkeypatch.setenv("RELEVE_MAIL__IMAP__PASSWORD", "1234")
    assert password() == "1234"


def section(text):
    return "[mail]", f"{text}\n[mail]"


WRONG = [
    (*section("[policy]\nbulk_limt = 3"), 'policy.bulk_limt: unknown key; the nearest is "bulk_l'),
    ("[mail.smtp]", "[mail.smpt]", 'mail.smpt: unknown key; the nearest is "smtp"'),
    ('roles = ["op', 'role = ["op', 'people[1].role: unknown key; the nearest is "roles"'),
    ('language = "en"', "bulk_limit = 3", "bulk_limit: this key belongs under [policy]"),
    (*section('timezone = "UTC"'), "timezone: this key belongs at the top"),
    ('host = "127.0.0.1"', 'host = "mail.example"', "mail.imap: security"),
    ('"approver"', '"operator"', 'needs the role "approver"'),
    ('["operator"]', "[]", "people[1].roles: this cannot be empty"),
    ('"Operator"', '"daemon"', "reserved for the journal"),
    ('"Operator"', f'"{"x" * 81}"', "80 characters at most"),
    ('email = "operator@team.example"', "", "people[1]: give this person an email"),
    ("operator@team", "operator", "people[1].email: this is not a mail address"),
    ("approver@team", "operator@team", "two people have the email"),
    ("approver@team", "mft@team", "mail.address: approval tokens"),
    ('language = "en"', 'timezone = "Paris"', "timezone: give a time zone"),
    ('language = "en"', "language = en", "line 1: this is not TOML"),
    ('language = "en"', 'language = "de"', "language: give 'fr' or 'en'"),
    ('language = "en"', 'organisation = ""', "organisation: give one line"),
    ('language = "en"', "telegram = true", "telegram: this is a [section]"),
    ("port = 1", 'port = "imap"', "mail.imap.port: give a whole number"),
    (*section('[activation]\ndefault_target = "b2bi"'), "no [targets.b2bi]"),
    (*section('[telegram]\ntoken = "1:a"\napi_url = "http://t.example"'), "with https://"),
    (*section("[policy]\nremind_after_days = [7, 3]"), "must rise"),
    (*section("[policy]\nscan_at = 8"), "policy.scan_at: give a time"),
    (*section('[policy]\nscan_at = "8h"'), "policy.scan_at: give a time"),
    (*section("[policy]\nbulk_limit = 0"), "give more than 0"),
    (*section("[policy]\nkey_lifetime_days = 30"), "must exceed"),
    (*section('[policy]\nholidays = "XX"'), "country code"),
    (*section('[policy]\nactivation_windows = ["night"]'), "each window"),
    (*section('[policy]\nfreeze_periods = ["winter"]'), "each period"),
    (*section("[targets.a]"), "targets.a: the key 'kind' is required"),
    (*section('[targets.a]\nkind = "ftp"'), "must be one of 'manual', "),
    (*section('[targets.a]\nkind = "key_file"'), "targets.a.path: this key is required"),
    (*section('[targets.a]\nkind = "authorized_keys"\npath = "a"'), "must begin with /"),
    (*section('[targets.a]\nkind = "authorized_keys"\npath = "/a"\nhost = "h"'), "host_key"),
    (*section('[targets.a]\nkind = "sftpgo"\nurl = "https://a.example"'), "give api_key"),
]


@pytest.mark.parametrize(("old", "new", "cause"), WRONG, ids=[cause for *_, cause in WRONG])
def test_a_wrong_setting_is_named_with_its_place_in_either_language(read, old, new, cause):
    with pytest.raises(Refusal) as refusal:
        read(SETTINGS_FILE.replace(old, new))
    assert cause in texts_in(Language.EN).refusal(refusal.value)
    french = texts_in(Language.FR).refusal(refusal.value).partition("releve.toml : ")[2]
    assert french and not re.search(r"\b(the|is|or|give|must|should|invalid)\b", french, re.I)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_file_in_another_encoding_is_told_so(read, encoding):
    with pytest.raises(Refusal) as refusal:
        read(SETTINGS_FILE.replace("Operator", "Opérateur"), encoding)
    assert "save this file as UTF-8" in texts_in(Language.EN).refusal(refusal.value)


def test_a_misspelt_variable_is_not_ignored(read, monkeypatch):
    monkeypatch.setenv("RELEVE_POLCY__BULK_LIMIT", "3")
    with pytest.raises(Refusal) as refusal:
        read()
    assert 'the nearest is "policy"' in texts_in(Language.EN).refusal(refusal.value)


def test_a_missing_authority_is_named_when_it_is_needed_and_not_before(read):
    settings = read(SETTINGS_FILE + '[network]\nca_file = "absent.pem"')
    with pytest.raises(Refusal) as refusal:
        settings.network.tls()
    assert "absent.pem is not a readable PEM" in texts_in(Language.EN).refusal(refusal.value)
