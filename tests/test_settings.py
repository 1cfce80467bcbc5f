"""Reading releve.toml."""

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


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "[mail]",
            "[policy]\nbulk_limt = 3\n[mail]",
            'policy.bulk_limt: unknown key; the nearest is "bulk_limit"',
        ),
        ("[mail.smtp]", "[mail.smpt]", 'mail.smpt: unknown key; the nearest is "smtp"'),
        (
            'roles = ["operator"]',
            'role = ["operator"]',
            'people[1].role: unknown key; the nearest is "roles"',
        ),
        ('host = "127.0.0.1"', 'host = "mail.example"', "mail.imap: security"),
        ('"approver"', '"operator"', 'needs the role "approver"'),
        ("approver@team", "operator@team", "two people have the email"),
        ("approver@team", "mft@team", "mail.address: approval tokens"),
        ('language = "en"', 'timezone = "Paris"', "timezone: invalid timezone"),
        ('language = "en"', "language = en", "line 1"),
        ('language = "en"', 'language = "de"', "language: give 'fr' or 'en'"),
        ("port = 1", 'port = "imap"', "mail.imap.port: give a whole number"),
        ("[mail]", '[activation]\ndefault_target = "b2bi"\n[mail]', "no [targets.b2bi]"),
        ("[mail]", '[telegram]\ntoken = "1:a"\napi_url = "http://t.example"\n[mail]', "use https"),
        ("[mail]", "[policy]\nremind_after_days = [7, 3]\n[mail]", "must rise"),
    ],
)
def test_a_wrong_setting_is_named_with_its_place(read, old, new, cause):
    with pytest.raises(Refusal) as refusal:
        read(SETTINGS_FILE.replace(old, new))
    assert cause in texts_in(Language.EN).refusal(refusal.value)


def test_a_misspelt_variable_is_not_ignored(read, monkeypatch):
    monkeypatch.setenv("RELEVE_POLCY__BULK_LIMIT", "3")
    with pytest.raises(Refusal) as refusal:
        read()
    assert 'the nearest is "policy"' in texts_in(Language.EN).refusal(refusal.value)
