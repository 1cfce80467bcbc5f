"""`--help`: the commands by theme, and in French where the system is."""

import tomllib
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from typer.core import TyperGroup

from bot.locales import system

THEMES = {
    "Set up and run": "demo init doctor units run speech",
    "The table": "import export add set airtable calendar",
    "Look": "status history plan proposals",
    "Act": "scan rotate remind probe confirm hold resume cancel note schedule done rollback retire"
    " accept reject key",
    "Audit": "audit evidence report runs replay",
    "Upkeep": "backup restore rotate-master-key",
    "Without settings": "mail transcribe",
}


def french() -> dict[str, str]:
    return tomllib.loads(files("bot.locales").joinpath("help.toml").read_text(encoding="utf-8"))


def documented(command: Any) -> Iterator[Any]:
    """A command, its parameters and all that is below it. Each has a `help`."""
    yield command
    yield from command.params
    for below in getattr(command, "commands", {}).values():
        yield from documented(below)


class Commands(TyperGroup):
    def __init__(self, **attributes: Any) -> None:
        super().__init__(**attributes)
        self._words = french() if system.is_french() else {}

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for part in documented(self) if self._words else ():
            part.help = self._words.get(part.help, part.help)
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for theme, names in THEMES.items():
            with formatter.section(self._words.get(theme, theme)):
                rows = [
                    (name, self.commands[name].get_short_help_str(99)) for name in names.split()
                ]
                formatter.write_dl(rows)
