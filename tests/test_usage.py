"""Help, mistakes and questions at the terminal, in the typist's language."""

import io
import re
import sys

import pytest
import typer

from bot.cli import context
from bot.cli import help as manual
from bot.cli.main import app, main
from bot.cli.questions import agrees
from tests.desk import SETTINGS_FILE


def commands(command=None, path=()):
    command = command or typer.main.get_command(app)
    if not command.hidden:
        yield path, command
        for name, below in getattr(command, "commands", {}).items():
            yield from commands(below, (*path, name))


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """The exit status, and all that was shown."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(context, "current", context.Context(tmp_path / "releve.toml"))

    def run(*words, locale="fr_FR.UTF-8"):
        monkeypatch.setenv("LC_ALL", locale)
        monkeypatch.setattr(sys, "argv", ["releve", *words])
        with pytest.raises(SystemExit) as stop:
            main()
        status, shown = stop.value.code or 0, "".join(capsys.readouterr())
        return (1, shown + status) if isinstance(status, str) else (status, shown)

    return run


def test_every_word_of_the_help_has_its_french_and_none_is_left_over(monkeypatch):
    said = set()
    monkeypatch.setattr(manual, "_say", lambda english: said.add(english) or english)
    for path, command in commands():
        ctx = typer.Context(command, parent=typer.Context(command) if path else None)
        command.get_help(ctx)
    alike = {"ARCHIVE", "DESTINATION", "ID", "PORT", "SHA"}
    assert said - alike == set(manual.french())


@pytest.mark.parametrize(("locale", "heading"), [("fr_FR.UTF-8", "Agir"), ("C", "Act")])
def test_help_lists_every_command_in_the_language_of_the_system(run, locale, heading):
    status, shown = run("--help", locale=locale)
    assert (status, f"\n{heading}\n" in shown) == (0, True)
    listed = re.findall(r"^  ([a-z][a-z-]+)  ", shown, re.M)
    assert sorted(listed) == sorted(path[0] for path, _ in commands() if len(path) == 1)


@pytest.mark.parametrize(
    ("line", "said", "usage"),
    [
        ("statu", "Vouliez-vous dire : status ?", "[OPTIONS] COMMANDE"),
        ("key x", "La commande « x » n’existe pas.", "key COMMANDE"),
        ("plan --jsn", "Vouliez-vous dire : --json ?", "plan [OPTIONS]"),
        ("plan --config x", "--config se place avant la commande.", "plan [OPTIONS]"),
        ("plan --json=1", "--json ne prend pas de valeur.", "plan [OPTIONS]"),
        ("--config", "--config attend une valeur.", "[OPTIONS] COMMANDE"),
        ("done Acme Corp", "« Corp » est de trop. Un nom à espaces", "done NOM"),
        ("cancel Acme", "Il manque JOUR.", "cancel NOM JOUR"),
        ("report", "Il manque --output.", "report --output FICHIER [OPTIONS]"),
        ("accept 0", "NUMÉRO : donnez un nombre entier", "accept NUMÉRO"),
        ("demo --language de", "--language : donnez fr ou en.", "demo [OPTIONS]"),
    ],
)
def test_a_mistake_gets_its_cause_and_the_usage(run, line, said, usage):
    status, shown = run(*line.split())
    cause, hint = shown.splitlines()
    assert (status, said in cause, hint) == (2, True, f"Usage : releve {usage}")


def test_a_group_alone_shows_its_commands(run):
    status, shown = run("key")
    assert (status, "Commandes\n  export " in shown) == (2, True)


@pytest.mark.parametrize("command", ["key inspect", "mail explain"])
def test_a_file_that_cannot_be_opened_is_named_with_the_reason(run, command):
    status, shown = run(*command.split(), "absent")
    assert (status, shown.strip()) == (1, "absent : ce fichier ou ce dossier n’existe pas.")


def test_the_calendar_replaces_no_other_kind_of_file(run, tmp_path):
    (tmp_path / "releve.toml").write_text(SETTINGS_FILE)
    assert run("calendar", "--output", "releve.toml")[0] == 1
    context.current.store.close()
    assert (tmp_path / "releve.toml").read_text() == SETTINGS_FILE


@pytest.mark.parametrize(
    ("answer", "yes"), [("o", True), ("Yes", True), ("non", False), ("", False)]
)
def test_yes_is_understood_in_either_language(monkeypatch, answer, yes):
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"{answer}\n"))
    assert agrees("?") is yes


def test_a_latin_1_terminal_loses_only_the_signs_that_it_lacks(run, monkeypatch):
    monkeypatch.setattr(sys, "stdout", terminal := io.TextIOWrapper(io.BytesIO(), "latin-1"))
    assert run("--help")[0] == 0
    assert "Écrit le rapport d?audit".encode("latin-1") in terminal.buffer.getvalue()
