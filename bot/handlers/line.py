"""A typed command, taken apart."""

import re
from dataclasses import dataclass

from bot.faults import Refusal
from bot.locales.texts import Texts

# `/page 2 /list` is what a paging button types.
_COMMAND = re.compile(r"(?:/page (\d{1,6}) )?/(\w*)(?:@\w+)?(.*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Manual:
    purpose: str
    usage: str
    example: str


def manual(t: Texts, command: str) -> Manual:
    first, _, example = t(f"command.{command}").partition("\n")
    arguments, _, purpose = first.partition("| ")
    usage = t("common.about", name=f"/{command} {arguments}".strip(), what=purpose)
    return Manual(purpose, usage, example)


@dataclass(frozen=True, slots=True)
class Line:
    t: Texts
    command: str
    text: str  # All that follows the command.
    page: int | None = None

    @property
    def number(self) -> int:
        if not (digits := re.fullmatch(r"#?([0-9]{1,9})", self.text)):
            raise self.misused
        return int(digits[1])

    @property
    def misused(self) -> Refusal:
        about = manual(self.t, self.command)
        return Refusal("telegram.usage", usage=about.usage, example=about.example)

    def on_page(self, page: int) -> str:
        return f"/page {page} /{self.command} {self.text}"


def parse(t: Texts, text: str) -> Line | None:
    """None for free text."""
    if not (found := _COMMAND.match(text)):
        return None
    return Line(t, found[2].lower(), found[3].strip(), int(found[1]) if found[1] else None)
