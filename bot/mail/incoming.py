"""Everything that a mail's bytes alone can tell. `read` is pure, and its result can be pickled."""

import re
from dataclasses import dataclass, field
from datetime import date, datetime
from email import message_from_bytes, policy
from email.utils import getaddresses, parseaddr
from enum import StrEnum

from bot.faults import Refusal
from bot.keys.public import PublicKey
from bot.keys.redact import redact
from bot.keys.tokens import TOKEN

MAX_BYTES = 35 * 2**20


class PastLimits(Refusal):
    """Too large, too deep or in too many parts to be searched for keys: it must not be stored."""


class Kind(StrEnum):
    BOUNCE = "bounce"
    DELAY = "delay"
    REPORT = "report"
    AUTO_REPLY = "auto_reply"
    HUMAN = "human"


class Dmarc(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    NONE = "none"


@dataclass(frozen=True, slots=True, kw_only=True)
class Incoming:
    """Addresses are in lower case, and Message-IDs keep their angle brackets."""

    stored: bytes = field(repr=False)  # The mail as it came, less any private key.
    sender: str  # Empty when the mail names none.
    reply_to: tuple[str, ...] = ()
    recipients: tuple[str, ...] = ()
    date: datetime | None = None
    subject: str = field(default="", repr=False)  # May hold a token.
    message_id: str = ""
    thread: tuple[str, ...] = ()  # Nearest first, then those of a returned or forwarded mail.
    new_text: str = ""  # The sender's own words, with no token or private key.
    text: str = field(default="", repr=False)  # Subject and all text, history included.
    tokens: tuple[str, ...] = field(default=(), repr=False)  # The sender's own first.
    forwarded_from: str | None = None
    dmarc: Dmarc = Dmarc.NONE
    kind: Kind = Kind.HUMAN
    composed_by_releve: bool = False  # By its Message-ID or headers; a partner may run Relève too.
    bulk: bool = False
    keys: tuple[PublicKey, ...] = ()  # Usable, each once, never the half of a leaked key.
    quoted_keys: tuple[PublicKey, ...] = ()  # Those of `keys` seen in quoted history alone.
    key_faults: tuple[str, ...] = ()  # Codes of `keys.*` texts. Quoted history has none.
    private_key: bool = False
    leaked: tuple[PublicKey, ...] = ()  # The public halves to ban, where they can be known.
    failed_recipients: tuple[str, ...] = ()  # Of a bounce, those that it names.
    hard_bounce: bool = False  # The address is at fault, not a full mailbox or a filter.
    absent: bool = False  # An out-of-office notice.
    back_on: "date | None" = None
    deputy: str | None = None
    has_content: bool = True  # False for a machine's mere acknowledgement or notice.
    answer: bool | None = None  # An approver's clear yes or no.

    @property
    def automatic(self) -> bool:
        """Never to be answered."""
        return self.kind is not Kind.HUMAN or self.bulk

    @property
    def new_keys(self) -> tuple[PublicKey, ...]:
        return tuple(key for key in self.keys if key not in self.quoted_keys)


def read(raw: bytes) -> Incoming:
    """Raises `PastLimits`, and nothing else. A large mail takes seconds: keep it off the loop."""
    if len(raw) > MAX_BYTES:
        raise PastLimits("sorting.too_large", limit=MAX_BYTES // 2**20)
    mail = message_from_bytes(raw, policy=policy.default)
    body = mail.get_body(("plain", "html"))
    text = body.get_content() if body else ""
    subject = str(mail.get("subject", ""))
    own = re.split(r"(?m)^(?:>|On .*wrote:|Le .*écrit)", text)[0].strip()
    kind = Kind.HUMAN if mail.get("auto-submitted", "no") == "no" else Kind.AUTO_REPLY
    if mail.get_content_type() == "multipart/report":
        kind = Kind.BOUNCE
    lines = re.findall(r"(?:ssh-rsa|ssh-ed25519|ecdsa-sha2-\w+) AAAA\S+", text)
    word = TOKEN.sub("", own).strip().partition("\n")[0].strip(" .!\r").upper()
    verdict = re.search(r"dmarc=(pass|fail)", str(mail.get("authentication-results", "")))
    thread = f"{mail.get('references', '')} {mail.get('in-reply-to', '')}"
    return Incoming(
        stored=raw,
        sender=parseaddr(mail.get("from", ""))[1].lower(),
        reply_to=tuple(a.lower() for _, a in getaddresses(mail.get_all("reply-to", []))),
        recipients=tuple(a.lower() for _, a in getaddresses(mail.get_all("to", []))),
        subject=subject,
        message_id=str(mail.get("message-id", "")).strip(),
        thread=tuple(dict.fromkeys(reversed(re.findall(r"<[^<>\s]+>", thread)))),
        new_text=redact(own),
        text=f"{subject}\n{text}",
        tokens=tuple(dict.fromkeys(TOKEN.findall(f"{subject}\n{text}"))),
        dmarc=Dmarc(verdict[1]) if verdict else Dmarc.NONE,
        kind=kind,
        composed_by_releve=str(mail.get("message-id", "")).startswith("<releve."),
        keys=tuple(dict.fromkeys(map(PublicKey.from_line, lines))),
        answer={"OUI": True, "YES": True, "NON": False, "NO": False}.get(word),
    )
