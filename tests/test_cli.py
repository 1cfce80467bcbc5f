"""The commands, as typed."""

import json
import stat

import asyncssh
import pytest

from bot.cli.context import system_user
from tests.desk import SETTINGS_FILE, Desk


@pytest.fixture(autouse=True)
def settings_file(tmp_path):
    (tmp_path / "releve.toml").write_text(SETTINGS_FILE)
    return tmp_path / "releve.toml"


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_partner_is_added_planned_scanned_and_shown(releve):
    releve("add", "Société Épsilon", "--contact", "a@epsilon.example", "--expires", "+30")
    [step] = lines(releve("plan", "--json"))
    assert (step["partner"], step["action"]) == ("Société Épsilon", "start")
    assert "daemon is not running" in releve("scan").stderr
    [status] = lines(releve("status", "societe epsilon", "--json"))
    assert (status["contacts"], status["status"], status["approval"]) == (
        ["a@epsilon.example"],
        "new",
        None,
    )
    assert [entry["event"] for entry in lines(releve("history", "epsilon", "--json"))] == [
        "added",
        "started",
    ]


def test_a_command_leaves_the_database_whole_in_one_file(releve, tmp_path):
    releve("add", "Acme", "--expires", "+30")
    assert [path.name for path in tmp_path.glob("data/releve.db*")] == ["releve.db"]


def test_bad_input_gets_one_line_and_changes_nothing(releve):
    releve("add", "Acme", "--expires", "+30")
    for arguments, cause in [
        (("note", "Akme", "hello"), "Did you mean: Acme?"),
        (("set", "Acme", "--host", "ok.example", "--contact", "nobody"), "“nobody” will not do"),
        (("--config", "missing.toml", "status"), "missing.toml: no such settings file"),
    ]:
        result = releve(*arguments, ok=False)
        assert (result.stdout, cause in result.stderr, result.stderr.count("\n")) == ("", True, 1)
    assert len(lines(releve("history", "acme", "--json"))) == 1


def test_once_someone_has_a_login_other_users_may_only_read(releve, settings_file):
    settings_file.write_text(
        SETTINGS_FILE.replace('name = "Operator"', 'name = "Operator"\nlogin = "op"')
    )
    releve("add", "Acme", "--expires", "+30", SUDO_USER="op")
    assert f"“{system_user()}” is nobody's `login`" in releve("note", "Acme", "x", ok=False).stderr
    assert [entry["actor"] for entry in lines(releve("history", "acme", "--json"))] == ["Operator"]


async def test_only_an_approved_key_is_exported_privately_and_on_record(releve, tmp_path):
    desk = Desk(tmp_path)
    acme = await desk.confirmed()
    assert "not approved" in releve("key", "export", "acme", "--output", "k", ok=False).stderr
    assert not (tmp_path / "k").exists()

    await desk.approve(acme)
    releve("key", "export", "acme", "--output", "k", "--format", "pem")
    assert (
        asyncssh.read_private_key(tmp_path / "k").get_fingerprint()
        == desk.case(acme).latest.new_key
    )
    assert stat.S_IMODE((tmp_path / "k").stat().st_mode) == 0o600
    assert "already exists" in releve("key", "export", "acme", "--output", "k", ok=False).stderr
    assert len(desk.journal("key_exported")) == 1
    desk.close()
