import asyncio
import io
import stat
import sys

import pytest

from bot import config_file
from bot.cli import context
from bot.demo.telegram import TelegramStandIn
from bot.faults import Refusal
from tests.commands import run_with

TEAM = (
    *("--organisation", 'Banque "Exemple" \\ Crédit', "--address", "MFT@team.example"),
    *("--operator", "Opérateur <operator@team.example> op 1001"),
    *("--approver", "RSSI <Security@team.example>", "--security", "RSSI <security@team.example>"),
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "etc" / "releve.toml"


def test_flags_give_settings_that_load_with_the_secrets_apart(path, monkeypatch):
    with monkeypatch.context() as variables:
        variables.setenv("RELEVE_MAIL__IMAP__PASSWORD", "app password")
        variables.setenv("RELEVE_CLAUDE__API_KEY", "sk-test-key")
        run_with(path, "init", *TEAM, "--provider", "gmail")
    settings = config_file.load(path)
    assert settings.organisation == 'Banque "Exemple" \\ Crédit'
    assert (settings.mail.imap.host, settings.mail.smtp.security) == ("imap.gmail.com", "starttls")
    assert settings.mail.smtp.password.get_secret_value() == "app password"
    assert (bool(settings.claude), settings.telegram) == (True, None)
    assert [(one.login, one.telegram_id, one.roles) for one in settings.people] == [
        ("op", 1001, {"operator"}),
        (None, None, {"approver", "security"}),
    ]
    assert "sk-test" not in path.read_text() and "app password" not in path.read_text()
    assert {stat.S_IMODE(file.stat().st_mode) for file in path.parent.glob("secrets/*")} == {0o600}
    with pytest.raises(Refusal, match=r"setup\.exists"):
        run_with(path, "init", *TEAM, "--provider", "gmail")


def test_a_secret_that_is_already_there_is_kept(path):
    (path.parent / "secrets").mkdir(parents=True)
    for service in "IMAP", "SMTP":
        (path.parent / f"secrets/RELEVE_MAIL__{service}__PASSWORD").write_text(f"for {service}\n")
    run_with(path, "init", *TEAM, "--provider", "gmail")
    assert config_file.load(path).mail.smtp.password.get_secret_value() == "for SMTP"


def test_microsoft_gets_oauth_and_a_missing_secret_is_named(path):
    flags = "--provider", "microsoft", "--tenant", "t", "--client-id", "c"
    secret = path.parent / "secrets/RELEVE_MAIL__OAUTH__CLIENT_SECRET"
    assert str(secret) in run_with(path, "init", *TEAM, *flags)
    secret.write_text("filled in\n")
    mail = config_file.load(path).mail
    assert (mail.oauth.client_secret.get_secret_value(), mail.imap.password) == ("filled in", None)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ((), "--operator"),
        (TEAM, "--provider is missing"),
        ((*TEAM, "--imap", "imaps://host"), "HOST:PORT"),
        ((*TEAM, "--provider", "gmail", "--approver", "someone@team.example"), "Name <address>"),
        ((*TEAM, "--provider", "gmail", "--ca-file", "absent.pem"), "PEM file"),
        ((*TEAM, "--provider", "gmail", "--timezone", "Paris"), "timezone"),
        ((*TEAM, "--provider", "gmail", "--approver", "Bot <mft@team.example>"), "nobody's own"),
    ],
)
def test_without_a_terminal_it_asks_nothing_and_writes_nothing_wrong(path, flags, said):
    with pytest.raises(Refusal) as refusal:
        run_with(path, "init", *flags)
    assert said in context.current.texts.refusal(refusal.value)
    assert not path.parent.exists()


async def test_at_a_terminal_it_asks_and_finds_telegram_ids(path, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    async with TelegramStandIn() as telegram:
        telegram.say(4242, "/start")
        monkeypatch.setenv("RELEVE_TELEGRAM__API_URL", telegram.url)
        monkeypatch.setenv("RELEVE_TELEGRAM__TOKEN", telegram.token)
        monkeypatch.setenv("SUDO_USER", "engineer")
        monkeypatch.setattr("getpass.getpass", lambda prompt="": sys.stdin.readline().strip())
        answers = [
            *("de", "en", "Example Bank", "not an address", "mft@team.example", "other"),
            *("mail.example", "mail.example:465", "mft-login", "the password"),
            *("Operator <operator@team>", "Bot <MFT@team.example>"),  # Each is asked for again.
            *("Operator <operator@team.example>", "", "Approver <approver@team.example>", "", ""),
            *("", "", "", "absent.pem", "", "", "", "not an id", "4242"),
        ]
        monkeypatch.setattr(sys, "stdin", Terminal("\n".join(answers) + "\n"))
        shown = await asyncio.to_thread(run_with, path, "init")
    settings = config_file.load(path)
    assert "  4242  " in shown
    assert [(one.login, one.telegram_id) for one in settings.people] == [
        ("engineer", None),
        (None, 4242),
    ]
    assert (settings.mail.smtp.port, settings.mail.smtp.security) == (465, "tls")
    assert settings.mail.imap.username == "mft-login"
