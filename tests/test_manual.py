"""The manual's references say what the product does."""

import json
import re
from pathlib import Path

import pytest
import typer
from pydantic_core import to_jsonable_python

from bot.cli.main import app
from bot.config import Settings
from bot.config_file import sections_in

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def settings_of(model, prefix=""):
    for key, field in model.model_fields.items():
        sections = list(sections_in(field.annotation))
        for section in sections:
            yield from settings_of(section, f"{prefix}{key}.")
        if not sections:
            unset = field.is_required() or field.default is None
            yield prefix + key, None if unset else to_jsonable_python(field.default, fallback=str)


def commands_of(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_of(command, f"{prefix}{name} ")
        elif not command.hidden:
            flags = (flag for option in command.params for flag in option.opts)
            yield prefix + name, {flag for flag in flags if flag.startswith("--")}


def test_every_setting_is_listed_with_its_default():
    rows = re.findall(
        r"^\| `([\w.]+)` \| (?:`(.+?)` )?\|", (ROOT / "docs/settings.md").read_text(), re.M
    )
    listed = {key: json.loads(default) if default else None for key, default in rows}
    assert listed == dict(settings_of(Settings))


def test_every_command_is_listed_with_its_options():
    rows = re.findall(
        r"^\| `([a-z -]+?)(?: [A-Z\[].*?)?` \|(.*)", (ROOT / "docs/commands.md").read_text(), re.M
    )
    listed = {name: set(re.findall(r"--[a-z-]+", text)) for name, text in rows}
    assert listed == dict(commands_of(typer.main.get_command(app)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
