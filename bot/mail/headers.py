"""A mail's headers as plain values, whatever state they arrive in."""

import codecs
import re
from contextlib import suppress
from datetime import UTC, datetime
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import parsedate_to_datetime
from enum import StrEnum

ADDRESS = re.compile(r"(?<![\w.+'=%&-])\w[\w.+'=%&-]{0,99}+@[\w-]{1,63}+(?:\.[\w-]{1,63}+){0,8}")
MESSAGE_ID = re.compile(r"<[^<>\s]{1,250}>")
_ENCODED_WORD = r"=\?[\w.:*-]++\?[BbQq]\?[ ->@-~]*+\?="  # RFC 2047.
_ENCODED_WORDS = re.compile(rf"{_ENCODED_WORD}(?: ?{_ENCODED_WORD})*+", re.ASCII)
_STRUCTURE = re.compile(r'\\.|["()]|[^\\"()]+')
_DMARC = re.compile(r"\s*dmarc\s*=\s*(\w+)")
_HEADER_FROM = re.compile(r"\sheader\.from\s*=\s*(\S+)")


class Dmarc(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    NONE = "none"


def decoded(data: bytes, charset: str | None) -> str:
    return data.decode(codec(charset), "replace").encode(errors="replace").decode()


def codec(charset: str | None) -> str:
    """UTF-8 stands for ASCII, for no charset, and for Python's codecs that are not charsets."""
    with suppress(LookupError, ValueError):
        name = codecs.lookup(charset or "ascii").name
        if name not in ("ascii", "idna", "punycode") and "escape" not in name and "a".encode(name):
            return name
    return "utf-8"


class Headers:
    def __init__(self, message: Message) -> None:
        self._values: dict[str, list[str]] = {}
        for name, value in message.items():
            self._values.setdefault(name.lower(), []).append(value)

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, name: str) -> str:
        """The topmost of that name, unfolded; empty if there is none."""
        value = self._values.get(name, [""])[0]
        return " ".join(value.encode("latin-1").decode(errors="replace").replace("\0", "").split())

    @property
    def subject(self) -> str:
        return self.text("subject")

    def text(self, name: str) -> str:
        return " ".join(_ENCODED_WORDS.sub(_spelled, self[name]).replace("\0", "").split())

    @property
    def date(self) -> datetime | None:
        with suppress(ValueError, OverflowError):
            moment = parsedate_to_datetime(self["date"])
            return moment.replace(tzinfo=moment.tzinfo or UTC)
        return None

    @property
    def sender(self) -> str:
        return next(iter(self.addresses("from")), "")

    def addresses(self, name: str) -> list[str]:
        """A display name can imitate an address, so angle brackets win."""
        boxes = (box.rpartition("<")[2] for box in re.split("[,;]", _bare(self[name]).lower()))
        return [match[0] for box in boxes if (match := ADDRESS.search(box))]

    def ids(self, name: str) -> list[str]:
        return MESSAGE_ID.findall(self[name])

    @property
    def dmarc(self) -> Dmarc:
        """Only the topmost result is our own server's (RFC 8601, section 5).

        Microsoft's has no server name and some stray words, so each clause is read alone.
        """
        clauses = _bare(self["authentication-results"]).lower().split(";")
        results = [
            (result[1], _HEADER_FROM.findall(clause))
            for clause in clauses
            if (result := _DMARC.match(clause))
        ]
        if any(result == "fail" for result, _ in results):
            return Dmarc.FAIL
        one_author = len(self._values.get("from", ())) == len(self.addresses("from")) == 1
        domain = self.sender.rpartition("@")[2]
        return Dmarc.PASS if one_author and results == [("pass", [domain])] else Dmarc.NONE


def _spelled(words: re.Match[str]) -> str:
    with suppress(HeaderParseError):
        return "".join(decoded(word, charset) for word, charset in decode_header(words[0]))
    return words[0]


def _bare(value: str) -> str:
    """Without comments and quoted strings, in which a sender can write anything."""
    kept, depth, quoted = [], 0, False
    for token in _STRUCTURE.findall(value):
        if token == '"' and not depth:
            quoted = not quoted
        elif token in "()" and not quoted:
            depth = max(0, depth + (1 if token == "(" else -1))
        elif not (quoted or depth):
            kept.append(token)
    return "".join(kept)
