"""What a view makes: plain text, which no channel reads as markup."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bot.config import Person, Settings
from bot.locales.texts import Texts, texts_in
from bot.rotation.actions import Action

MAX_LISTED = 15


@dataclass(frozen=True, slots=True)
class Button:
    label: str
    meaning: Action | str  # An action, or a line to treat as if it were typed.
    command: str = ""  # What does the same at a terminal, for those who read this by mail.


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    media_type: str
    content: bytes


@dataclass(frozen=True, slots=True)
class Message:
    title: str  # The first line, and a mail's subject.
    body: str = ""
    buttons: tuple[Button, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    invitation: tuple[str, bytes] | None = None  # An iCalendar method and object.

    @property
    def text(self) -> str:
        return paragraphs(self.title, self.body)


def texts_for(settings: Settings, person: Person | None = None) -> Texts:
    return texts_in((person and person.language) or settings.language, settings.timezone)


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"• {line}" for line in lines)


def section(t: Texts, heading: str, lines: Sequence[str], total: int = 0) -> str:
    """A heading and a list, with how many of `total` were left out; nothing for an empty one."""
    more = f"\n{t('common.and_more', count=total - len(lines))}" if total > len(lines) else ""
    return f"{heading}\n{bullets(lines)}{more}" if lines else ""


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
