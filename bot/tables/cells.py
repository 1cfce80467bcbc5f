"""One cell to one value, and back."""

import re
import unicodedata
from datetime import date, tzinfo
from enum import StrEnum
from functools import lru_cache
from typing import Any

from bot.faults import Refusal
from bot.keys.redact import redact
from bot.locales.texts import texts_in
from bot.rotation import details
from bot.rotation.model import Algorithm, Direction, Language, Protocol, Status
from bot.rotation.names import fold
from bot.tables import dates
from bot.tables.columns import DATES

CHOICES: dict[str, type[StrEnum]] = {
    "status": Status,
    "protocol": Protocol,
    "direction": Direction,
    "language": Language,
    "algorithm": Algorithm,
}
# Beside each value's own name and the words that we write for it.
_SYNONYMS: dict[str, dict[Any, str]] = {
    "status": {
        Status.NEW: "nouvelle|a faire|to do",
        Status.EMAILED: "email sent|e mail envoye|mail envoye|envoye|sent",
        Status.WAITING: "pending|relance",
        Status.CONFIRMED: "confirme|confirmee|partner confirmed|confirmed by partner",
        Status.ACTIVATED: "actif|activee",
        Status.ESCALATED: "escalation|escaladee",
    },
    "protocol": {
        Protocol.SFTP: "ssh",
        Protocol.FTPS: "ftpes|ftp s|ftp ssl|ftp tls",
        Protocol.PGP: "gpg|openpgp",
        Protocol.OTHER: "ftp|as2|as4|http|https|pesit|cft|ebics|oftp|oftp2|api|connect direct",
    },
    "direction": {
        Direction.OUTBOUND: "out|outgoing|sortante",
        Direction.INBOUND: "in|incoming|entrante",
    },
    "language": {
        Language.FR: "francais|french|fr fr",
        Language.EN: "anglais|english|en gb|en us",
    },
    "algorithm": {Algorithm.RSA: "rsa 4096|rsa4096|ssh rsa", Algorithm.ED25519: "ssh ed25519"},
    "test": {
        True: "oui|yes|o|y|x|1|vrai|true|checked|test",
        False: "non|no|n|0|faux|false|unchecked",
    },
}
_BLANK = re.compile(r"[-‐‑‒–—―−_ ]*|n/a|null|néant", re.IGNORECASE)
_FORMULA_ERROR = re.compile(r"#[A-Z/0]{3,9}[!?]|#N/A|#ERROR")
_UNSEEN = dict.fromkeys([*range(9), 11, 12, *range(14, 32), 0xAD, 0x200B, 0x200E, 0x200F, 0xFEFF])
_QUOTED_NAME = re.compile(r'"[^"]*"(?=\s*<)')
_MAX_CELL = 4000  # Notes aside.


def tidy(cell: object) -> object:
    """None for an empty cell or a dash; text without what cannot be seen."""
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    if not isinstance(cell, str):
        return cell
    if not (cell.isascii() and cell.isprintable()):
        cell = unicodedata.normalize("NFC", cell.translate(_UNSEEN)).replace("\r\n", "\n")
    return None if _BLANK.fullmatch(cell := cell.strip()) else cell


def word(field: str, value: StrEnum, language: Language) -> str:
    if field == "status":
        return texts_in(language)(f"status.{value}")
    if field == "direction" or value is Protocol.OTHER:
        return texts_in(language)(f"table.{value}")
    return value.upper() if field == "protocol" else str(value)


@lru_cache(maxsize=256)
def choice(field: str, text: str) -> Any:
    """The value that a word stands for, or None."""
    synonyms = _SYNONYMS.get(field, {})
    words = {name: v for v, names in synonyms.items() for name in names.split("|")}
    for value in CHOICES.get(field, ()):
        names = (value, *(word(field, value, language) for language in Language))
        words |= dict.fromkeys(map(fold, names), value)
    return words.get(fold(text))


def read(field: str, cell: object, order: dates.Order, zone: tzinfo) -> Any:
    """The checked value of a tidy cell that is not empty."""
    text = redact(str(cell))
    shown = text[:200]
    if isinstance(cell, dict) or _FORMULA_ERROR.fullmatch(text):
        raise Refusal("table.formula_error")
    if len(text) > (limit := details.MAX_NOTES if field == "notes" else _MAX_CELL):
        raise Refusal("table.long_cell", limit=limit)
    value: Any = text
    if field in DATES:
        try:
            value = details.EDITABLE["expires_on"](dates.read(cell, order, zone))
        except ValueError, OverflowError:
            raise Refusal("table.bad_date", value=shown) from None
    elif field in _SYNONYMS:
        if (value := choice(field, shown)) is None:
            raise Refusal("table.bad_choice", value=shown, field=field)
    elif field in ("reminders", "port"):
        if not (number := re.fullmatch(r"(\d{1,5})(?:[.,]0+)?", text)):
            raise Refusal("table.bad_count", value=shown)
        value = int(number[1])
    elif field == "contacts":
        value = _addresses(text)
    return details.read({field: value})[field] if field in details.EDITABLE else value


def _addresses(text: str) -> list[str]:
    """Words that belong to no `Name <address>` are kept, for the check to refuse."""
    found = []
    for entry in re.split(r"[;\n]|(?<=>)", _QUOTED_NAME.sub("", text).replace("mailto:", "")):
        before, named, address = entry.partition("<")
        words = re.findall(r"[^\s,|]+", before.rpartition(",")[0] if named else before)
        found += [w for w in words if "@" in w or not (named or w in ("/", "&", "et", "and"))]
        if named:
            found.append(address.removesuffix(">"))
    return found


def together(notes: str, others: str) -> str:
    """Two versions of the notes, of which neither loses a line."""
    known = set(notes.split("\n"))
    added = [line for line in others.split("\n") if line not in known]
    return "\n".join([notes, *added]).strip() if added else notes


def write(field: str, value: Any, language: Language) -> str | int | date | None:
    if isinstance(value, StrEnum):
        return word(field, value, language)
    if isinstance(value, bool):
        return texts_in(language)("table.marked") if value else None
    if isinstance(value, tuple):
        return "; ".join(value) or None
    return None if value == "" else value
