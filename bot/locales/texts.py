"""Sentences, made when they are shown, in the reader's language.

The code `refusal.not_operator` is the table `[not_operator]` of `texts/refusal.toml`, which holds
a Jinja template for `fr` and one for `en`. Mails to partners are whole files under `mail/`.
"""

import shlex
import tomllib
from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from bot.faults import Refusal
from bot.rotation.model import Language
from bot.rotation.names import fold

_HERE = Path(__file__).parent


@cache
def catalogue(topic: str) -> dict[str, dict[str, str]]:
    return tomllib.loads((_HERE / "texts" / f"{topic}.toml").read_text(encoding="utf-8"))


def _of(name: str) -> str:
    """French elides before a vowel: "de Beta", but "d’Acme"."""
    return f"d’{name}" if fold(name)[:1] in tuple("aeiou") else f"de {name}"


class Texts:
    """Templates have the filters `day`, `moment`, `shell` and `de`, and `t(code)` for a text."""

    def __init__(self, language: Language, zone: ZoneInfo, overrides: Path | None = None) -> None:
        self.language = language
        self._zone = zone
        self._templates: dict[str, Template] = {}
        folders = [folder / language for folder in (overrides, _HERE / "mail") if folder]
        self._jinja = Environment(
            loader=FileSystemLoader(folders, encoding="utf-8-sig"),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        self._jinja.filters |= {"day": self.day, "moment": self.moment}
        self._jinja.filters |= {"shell": shlex.quote, "de": _of}
        self._jinja.globals["t"] = self
        self._months = self("common.months").split()

    def __call__(self, code: str, /, **facts: Any) -> str:
        if code not in self._templates:
            topic, _, name = code.partition(".")
            source = catalogue(topic)[name][self.language]
            if "{" not in source:
                return source.strip()
            self._templates[code] = self._jinja.from_string(source)
        return self._templates[code].render(facts).strip()

    def refusal(self, refusal: Refusal) -> str:
        return self(refusal.code, **refusal.facts)

    def mail(self, template: str, /, **facts: Any) -> str:
        return self._jinja.get_template(f"{template}.txt").render(facts).strip() + "\n"

    def day(self, value: date | str) -> str:
        """Stored facts hold dates as ISO text, so both are taken."""
        if isinstance(value, str):
            value = datetime.fromisoformat(value) if "T" in value else date.fromisoformat(value)
        if isinstance(value, datetime):
            value = value.astimezone(self._zone).date()
        day = "1er" if value.day == 1 and self.language is Language.FR else value.day
        return f"{day} {self._months[value.month - 1]} {value.year}"

    def moment(self, value: datetime | str) -> str:
        if isinstance(value, str):
            value = datetime.fromisoformat(value)
        return f"{self.day(value)}, {value.astimezone(self._zone):%H:%M}"


@cache
def texts_in(
    language: Language, zone: ZoneInfo | None = None, overrides: Path | None = None
) -> Texts:
    return Texts(language, zone or ZoneInfo("UTC"), overrides)
