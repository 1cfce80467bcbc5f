"""`--help`: the commands by theme, and in French where the system is.

Typer's own page has English built in, and shows Python's types.
"""

import inspect
import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from bot.locales import system

THEMES = {
    "Set up and run": "demo init doctor units run speech completion",
    "The table": "import export add set archive unarchive airtable calendar",
    "Look": "status history plan proposals",
    "Act": "scan rotate remind probe confirm hold resume cancel note schedule done rollback retire"
    " accept reject key",
    "Audit": "audit evidence report runs replay",
    "Upkeep": "backup restore rotate-master-key",
    "Without settings": "mail transcribe",
}


@cache
def french() -> dict[str, str]:
    return tomllib.loads(files("bot.locales").joinpath("help.toml").read_text(encoding="utf-8"))


def _say(english: str) -> str:
    return french().get(english, english) if system.is_french() else english


def is_argument(param: Any) -> bool:
    return bool(param.param_type_name == "argument")


def choices(param: Any) -> list[str]:
    """Some values are read by the rules, and only their metavar lists them."""
    listed = param.metavar.split("|") if "|" in (param.metavar or "") else []
    return listed or [*map(str, param.type_descriptor.choices or ())]


def placeholder(param: Any) -> str:
    word = param.metavar or "|".join(choices(param)) or param.name.upper()
    return re.sub("[A-Z]{2,}", lambda found: _say(found[0]), word)


def usage(ctx: Any) -> str:
    """What the command needs, in the order in which it is typed."""
    words, params = [], ctx.command.params
    for param in params:
        if is_argument(param):
            word = placeholder(param) + ("..." if param.nargs == -1 else "")
            words.append(word if param.required else f"[{word}]")
        elif param.required:
            words.append(f"{param.opts[0]} {placeholder(param)}")
    if any(not (is_argument(param) or param.required) for param in params):
        words.append("[OPTIONS]")
    if hasattr(ctx.command, "commands"):
        words.append(_say("COMMAND"))
    return " ".join([_say("Usage:"), ctx.command_path, *words])


def write(ctx: Any, page: Any) -> None:
    command = ctx.command
    page.write_text(usage(ctx))
    page.write_paragraph()
    page.write_text(_description(command))
    sections = {
        "Arguments": [(placeholder(p), _say(p.help)) for p in command.params if is_argument(p)],
        "Options": [_option(p) for p in command.params if not is_argument(p)],
    }
    if below := getattr(command, "commands", None):
        themes = {"Commands": " ".join(below)} if ctx.parent else THEMES
        for theme, names in themes.items():
            sections[theme] = [(name, _summary(below[name])) for name in names.split()]
    for heading, rows in sections.items():
        if rows:
            page.write_paragraph()
            page.write_text(_say(heading))
            with page.indentation():
                page.write_dl(rows)


def _description(command: Any) -> str:
    return _say(inspect.cleandoc(command.help))


def _summary(command: Any) -> str:
    return re.split(r"(?<=\.)\s", _description(command))[0]


def _option(param: Any) -> tuple[str, str]:
    flags, text = ", ".join(param.opts + param.secondary_opts), _say(param.help)
    if param.is_flag:
        return flags, text
    default = "" if param.default is None else _say("By default: {}.").format(param.default)
    return f"{flags} {placeholder(param)}", f"{text} {default}"
