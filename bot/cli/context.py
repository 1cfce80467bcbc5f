"""The settings, the store and who is typing. Each opens when a command first needs it."""

import atexit
import errno
import os
import pwd
import sys
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.faults import Refusal
from bot.locales import system

if TYPE_CHECKING:
    from bot.config import Person, Settings
    from bot.locales.texts import Texts
    from bot.rotation.people import Actor
    from bot.store.database import Store

Name = Annotated[str, typer.Argument(help="A partner's name, or a word of it.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]


def system_user() -> str:
    return os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name


class Context:
    def __init__(self, config: Path) -> None:
        self.config = config

    @cached_property
    def settings(self) -> Settings:
        from bot.config_file import load

        return load(self.config)

    @cached_property
    def store(self) -> Store:
        from bot.store.database import Store

        store = Store(self.settings)
        atexit.register(store.close)
        return store

    @cached_property
    def person(self) -> Person | None:
        return next((p for p in self.settings.people if p.login and p.login == system_user()), None)

    @property
    def actor(self) -> Actor:
        from bot.rotation.people import UNIDENTIFIED, Channel

        if self.person:
            return self.person.acting(Channel.CLI)
        if any(person.login for person in self.settings.people):
            raise Refusal("refusal.unknown_login", login=system_user())
        return UNIDENTIFIED

    @property
    def texts(self) -> Texts:
        """In the typist's language once the settings are loaded, and until then the system's."""
        from bot.locales.texts import texts_in
        from bot.rotation.model import Language

        if "settings" not in self.__dict__:
            return texts_in(Language.FR if system.is_french() else Language.EN)
        language = (self.person and self.person.language) or self.settings.language
        return texts_in(language, self.settings.timezone)


current = Context(Path("releve.toml"))


def explained(error: Refusal | OSError, file: Path | None = None) -> str:
    """For standard error. `file` says which of several the error is about."""
    from bot.locales.texts import catalogue

    t = current.texts
    if isinstance(error, Refusal):
        cause = t.refusal(error)
    else:
        code, file = errno.errorcode.get(error.errno or 0), file or error.filename
        cause = t(f"cli.{code}") if code in catalogue("cli") else error.strerror or str(error)
    return printable(t("cli.about", path=file, cause=cause) if file else cause)


def print_json(records: Iterable[object]) -> None:
    from pydantic_core import to_json

    sys.stdout.buffer.writelines(to_json(record) + b"\n" for record in records)


def printable(text: str) -> str:
    """A partner's words must not steer the terminal."""
    return text.translate(_CONTROLS)


_CONTROLS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160)], "\ufffd")


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    """Aligned columns. The last one is left to run on, and nothing is ever cut."""
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]

    def line(cells: list[str]) -> str:
        return printable("  ".join(map(str.ljust, cells, widths, strict=True)).rstrip())

    typer.secho(line(headings), bold=True)
    print("\n".join(map(line, rows)))
