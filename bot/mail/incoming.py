"""Everything that a mail's bytes alone can tell. `read` is pure, and its result can be pickled."""

import datetime as dt
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from bot.keys import pasted
from bot.keys.halves import Half, public_half
from bot.keys.public import PublicKey
from bot.keys.redact import cut_private_keys, redact
from bot.keys.tokens import TOKEN
from bot.mail import absence, bounces, machines, quoting, remarks
from bot.mail.answers import answer_in
from bot.mail.headers import MESSAGE_ID, Dmarc, Headers
from bot.mail.limits import MAX_BYTES, PastLimits
from bot.mail.machines import Kind
from bot.mail.markup import STROKE
from bot.mail.unpacking import Contents, Unpacked, unpack

_MAX_TEXT = 200_000  # Characters read as prose. Keys are searched for in all of a mail.
_MAX_ANNOTATED = 20_000
_MAX_LISTED = 100  # Keys, tokens or thread ids.
_STRUCK = re.compile(rf"{STROKE}|(?<![\w/])~\w[^~\n]{{0,200}}+(?<!\s)~")  # As chats write it too.
_ID_IN_TEXT = re.compile(
    rf"(?i:Message-ID):\s{{0,20}}({MESSAGE_ID.pattern})|(<releve\.[^<>\s]{{1,250}}>)"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Incoming:
    """Addresses are in lower case, and Message-IDs keep their angle brackets."""

    stored: bytes = field(repr=False)  # The mail as it came, less any private key.
    sender: str  # Empty when the mail names none.
    has_headers: bool = True
    reply_to: tuple[str, ...] = ()
    recipients: tuple[str, ...] = ()
    date: dt.datetime | None = None
    subject: str = field(default="", repr=False)  # May hold a token.
    message_id: str = ""
    thread: tuple[str, ...] = ()  # Nearest first, then those of a returned or forwarded mail.
    new_text: str = ""  # The sender's own words, with no token or private key.
    struck: bool = False  # Some of those words are struck through, and `new_text` has them all.
    annotated: str = ""  # The quoted mail, where the sender says to have answered inside it.
    text: str = field(default="", repr=False)  # Subject and all text, history included.
    tokens: tuple[str, ...] = field(default=(), repr=False)  # The sender's own first.
    forwarded_from: str | None = None
    forwarded_text: str = ""  # That sender's own words, likewise.
    dmarc: Dmarc = Dmarc.NONE
    kind: Kind = Kind.HUMAN
    composed_by_releve: bool = False  # By its Message-ID or headers; a partner may run Relève too.
    bulk: bool = False
    keys: tuple[PublicKey, ...] = ()  # Usable, each once, never the half of a leaked key.
    quoted_keys: tuple[PublicKey, ...] = ()  # Those of `keys` seen in quoted history alone.
    key_faults: tuple[str, ...] = ()  # Codes of `keys.*` texts. Quoted history has none.
    private_key: bool = False
    leaked: tuple[Half, ...] = ()  # The public halves of its private keys, where they can be known.
    failed_recipients: tuple[str, ...] = ()  # Of a bounce, those that it names.
    hard_bounce: bool = False  # The address is at fault, not a full mailbox or a filter.
    absent: bool = False  # An out-of-office notice.
    back_on: dt.date | None = None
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
    unpacked = unpack(raw)
    contents = unpacked.contents
    headers = contents.headers
    subject = cut_private_keys(headers.subject)[0]
    split, forward = _words(contents, contents.body)
    own = split.own
    kind = machines.kind_of(contents, own)
    text = "\n".join(_prose(contents))[: 5 * _MAX_TEXT]
    mail = Incoming(
        stored=unpacked.stored,
        sender=headers.sender,
        has_headers=len(headers) > 0,
        reply_to=tuple(headers.addresses("reply-to")),
        recipients=(*headers.addresses("to"), *headers.addresses("cc")),
        date=headers.date,
        subject=subject,
        message_id=next(iter(headers.ids("message-id")), headers["message-id"]),
        thread=_listed(_thread(contents, text)),
        new_text=redact(own),
        struck=contents.struck or bool(_STRUCK.search(own)),
        text=text,
        tokens=_listed(token.upper() for token in TOKEN.findall(f"{own}\n{text}")),
        dmarc=headers.dmarc,
        kind=kind,
        composed_by_releve="x-releve" in headers or headers["message-id"].startswith("<releve."),
        bulk=machines.is_bulk(headers),
    )
    mail = _with_keys(mail, unpacked)
    if kind is Kind.BOUNCE:
        failure = bounces.failure(contents)
        mail = replace(mail, failed_recipients=failure.recipients, hard_bounce=failure.hard)
    if kind is Kind.AUTO_REPLY:
        mail = _with_absence(mail)
    elif kind is not Kind.HUMAN:
        return replace(mail, has_content=False)
    if forward:
        mail = replace(mail, forwarded_from=forward.sender, forwarded_text=redact(forward.own))
    elif remarks.announced(own):
        mail = replace(mail, annotated=redact(quoting.unmarked(split.history)[:_MAX_ANNOTATED]))
    may_answer = not (mail.automatic or mail.struck) and mail.dmarc is not Dmarc.FAIL
    return replace(mail, answer=answer_in(own, headers.text("from"))) if may_answer else mail


def _words(contents: Contents, body: str) -> tuple[quoting.Split, quoting.Forward | None]:
    """The sender's own, and those of a mail that they forward."""
    split = quoting.split(body[:_MAX_TEXT])
    by_subject = bool(machines.FORWARD_SUBJECT.match(contents.headers.subject))
    forward = quoting.forwarded(split.history, by_subject=by_subject)
    if contents.enclosed and not forward:
        attached = contents.enclosed[0]
        own = quoting.split(attached.body[:_MAX_TEXT]).own
        forward = quoting.Forward(attached.headers.sender or None, own)
    return split, forward


def _within(contents: Contents) -> Iterator[Contents]:
    yield contents
    for enclosed in contents.enclosed:
        yield from _within(enclosed)


def _prose(contents: Contents) -> Iterator[str]:
    for mail in _within(contents):
        yield cut_private_keys(mail.headers.subject)[0]
        yield from (text[:_MAX_TEXT] for text in (mail.body, *mail.alternatives))


def _thread(contents: Contents, text: str) -> Iterator[str]:
    for mail in _within(contents):
        if mail is not contents:
            yield from _own_ids(mail.headers)
        yield from mail.headers.ids("in-reply-to")
        yield from reversed(mail.headers.ids("references"))
    # A bounce without MIME returns our headers as text, and a receipt names the mail in a field.
    for match in _ID_IN_TEXT.finditer("\n".join([*contents.reports.values(), text])):
        yield match[1] or match[2]


def _own_ids(headers: Headers) -> Iterator[str]:
    if nonce := headers["x-releve"]:  # Survives a server that rewrites the Message-ID.
        yield f"<releve.{nonce}@{headers.sender.rpartition('@')[2]}>"
    yield from headers.ids("x-microsoft-original-message-id")
    yield from headers.ids("message-id")


def _with_keys(mail: Incoming, unpacked: Unpacked) -> Incoming:
    returned = mail.kind in (Kind.BOUNCE, Kind.DELAY, Kind.REPORT)
    anywhere: list[PublicKey | pasted.Fault] = []
    offered: list[PublicKey | pasted.Fault] = []
    for contents in _within(unpacked.contents):
        in_files = [key for file in contents.files for key in pasted.public_keys(file)]
        anywhere += in_files
        offered += in_files
        if contents.locked_archive:
            offered.append(pasted.Fault("keys.locked_archive"))
        for body in (contents.body, *contents.alternatives):
            if in_body := pasted.public_keys(body):
                anywhere += in_body
                split, forward = _words(contents, body)
                offered += pasted.public_keys(f"{split.own}\n.\n{forward.own if forward else ''}")
    new = dict.fromkeys(() if returned else offered)

    halves = [public_half(key) for key in _listed(unpacked.private_keys)]
    # Where a private key hides its public half, any key that comes with it may be that half.
    hidden = None in halves or len(halves) == _MAX_LISTED
    unsafe = {*(half.key for half in halves if half), *(new if hidden else ())}
    keys = _listed(key for key in anywhere if isinstance(key, PublicKey) and key not in unsafe)
    faults = [fault.code for fault in new if isinstance(fault, pasted.Fault)]
    return replace(
        mail,
        keys=keys,
        quoted_keys=tuple(key for key in keys if key not in new),
        key_faults=_listed(["keys.private", *faults] if halves else faults),
        private_key=bool(halves),
        leaked=_listed(half for half in halves if half),
    )


def _with_absence(mail: Incoming) -> Incoming:
    notice = f"{mail.new_text[:2500]}\n{mail.subject}"
    absent = absence.is_absent(notice)
    has_content = bool(mail.new_keys) or machines.has_content(mail.new_text, absent=absent)
    if not absent:
        return replace(mail, has_content=has_content)
    return replace(
        mail,
        absent=True,
        has_content=has_content,
        back_on=absence.back_on(notice, mail.date.date() if mail.date else None),
        deputy=absence.deputy(mail.new_text, {mail.sender, *mail.recipients}),
    )


def _listed[T](values: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(values))[:_MAX_LISTED]
