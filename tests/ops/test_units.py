import shutil
import subprocess
import sys

import pytest

from bot.cli import units
from tests.desk import make_settings


def analyze(*arguments):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd-analyze is not installed")
    result = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture
def fitted(tmp_path, monkeypatch):
    program = tmp_path / "my venv" / "releve"
    program.parent.mkdir()
    program.touch(mode=0o755)
    monkeypatch.setattr(sys, "executable", str(program.with_name("python")))
    (tmp_path / "secrets").mkdir()
    (tmp_path / "secrets/RELEVE_TELEGRAM__TOKEN").touch()
    target = {"kind": "authorized_keys", "path": "/home/sftp users/{account}/.ssh/authorized_keys"}
    settings = make_settings(tmp_path, targets={"ours": target})
    for name in (*units.UNITS, units.LAUNCHER):
        (tmp_path / name).write_text(units.fitted(name, tmp_path / "releve.toml", settings))
    return tmp_path


def test_the_units_are_valid_and_exposed_by_two_at_most(fitted):
    analyze("verify", "--recursive-errors=no", *(fitted / name for name in units.UNITS))
    for service in *fitted.glob("*.service"), *units.FOLDER.glob("*.service"):
        analyze("security", "--offline=true", "--threshold=20", service)


def test_the_service_gets_its_secrets_its_folders_and_what_speech_needs(fitted):
    lines = (fitted / units.SERVICE).read_text().splitlines()
    assert [line for line in lines if line.startswith(("LoadCredential", "ReadWritePaths"))] == [
        f"LoadCredential=RELEVE_TELEGRAM__TOKEN:{fitted}/secrets/RELEVE_TELEGRAM__TOKEN",
        'ReadWritePaths="-/home/sftp users"',
        f"ReadWritePaths=-{fitted}/data",
    ]
    assert {"Type=notify", "LimitCORE=0", "ProtectHome=read-only"} <= set(lines)
    active = "\n".join(line for line in lines if not line.startswith("#"))
    assert not any(word in active for word in ("MemoryDeny", "@resources", "ProcSubset"))


def test_after_the_launchers_dashes_no_other_settings_can_be_named(releve):
    assert '-- "$@"' in releve("--", "units", units.LAUNCHER).stdout
    refused = releve("--config", "ours.toml", "--", "--config", "theirs.toml", "status", ok=False)
    assert "no command “--config”" in refused.stderr


@pytest.mark.parametrize(("command", "flags"), [("complete", "-n -u"), ("status", "-u")])
def test_the_launcher_lets_sudo_ask_for_a_password_except_for_the_tab_key(tmp_path, command, flags):
    for program, script in ("id", "echo operator"), ("sudo", 'printf "%s" "$*"'):
        (tmp_path / program).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / program).chmod(0o755)
    launcher = units.FOLDER / units.LAUNCHER
    asked = subprocess.check_output(["/bin/sh", launcher, command], env={"PATH": tmp_path})
    assert asked.decode() == f"{flags} releve {launcher} {command}"
