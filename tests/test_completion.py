"""The Tab key."""

import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from bot.cli.main import app
from tests.desk import SETTINGS_FILE, Desk


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "releve.toml").write_text(SETTINGS_FILE)
    return tmp_path / "releve.toml"


@pytest.fixture
def partners(settings):
    desk = Desk(settings.parent)
    for name in "Société Épsilon", "Société Zeta", "L'Épi $(d'Or)":
        desk.add(name)
    desk.close()


def offered(*words, launcher=()):
    result = CliRunner().invoke(app, [*launcher, "complete", "--", *words])
    assert (result.exit_code, result.stderr) == (0, "")
    return result.stdout.split()


def test_commands_options_and_their_values_are_completed():
    assert offered("ro") == ["rotate", "rollback", "rotate-master-key"]
    assert offered("--config", "x", "key", "i") == ["import", "inspect"]
    assert offered("rotate", "--c") == ["--compromised"]
    assert offered("set", "acme", "--direction", "") == ["outbound", "inbound"]
    assert offered("key", "export", "--format", "=", "p") == ["pem"]
    assert offered("import", "") == []  # The shell then offers files.


def test_a_partner_is_completed_however_it_is_typed_and_needs_no_quotes(partners):
    assert offered("done", "") == ["l-epi-d-or", "societe-epsilon", "societe-zeta"]
    for typed in "Société\\ É", '"Société É', "societe-e", "Eps":
        assert offered("done", typed) == ["societe-epsilon"]
    assert offered("key", "export", "--output", "k", "l") == ["l-epi-d-or"]
    assert offered("note", "societe-zeta", "") == offered("add", "") == []


def test_completion_is_silent_and_creates_nothing(settings):
    assert offered("status", "") == offered("nothing", "") == []
    assert [*settings.parent.iterdir()] == [settings]
    settings.write_text("broken")
    assert offered("status", "") == []


def test_typed_settings_are_followed_except_through_the_launcher(partners, settings):
    settings.rename("theirs.toml")
    words = "--config", "theirs.toml", "status", "l"
    assert offered(*words) == offered("--config=theirs.toml", *words[2:]) == ["l-epi-d-or"]
    assert offered(*words, launcher=("--config", "ours.toml", "--")) == []


def test_bash_asks_the_command_and_takes_its_answer(partners, tmp_path, request):
    program = tmp_path / "releve"
    program.write_text(f'#!/bin/sh\nexec {sys.executable} -m bot "$@"\n')
    program.chmod(0o755)
    script = CliRunner().invoke(app, ["completion", "bash"]).stdout
    script += 'timeout() { shift; "$@"; }\n'  # A busy machine must not fail the test.
    script += 'COMP_WORDS=(releve done Soc) COMP_CWORD=2; _releve ./releve; echo "${COMPREPLY[@]}"'
    variables = os.environ | {"PYTHONPATH": str(request.config.rootpath)}
    shown = subprocess.check_output(["bash", "-c", script], env=variables, text=True)
    assert shown == "societe-epsilon societe-zeta\n"
