"""The files of one rotation's evidence."""

import email
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from pydantic_core import to_json

from bot.keys.redact import REMOVED, redact
from bot.locales.texts import Texts
from bot.mail import incoming
from bot.mail.sorting import Rule
from bot.rotation.model import Rotation
from bot.store import connections, inbox, journal, keyring, letters
from bot.store.audit import SEAL
from bot.store.journal import Entry
from bot.store.work import Work
from bot.views import journal as journal_view
from bot.views import page, status

# A token as a mail program may have wrapped and quoted it, or cut it short.
_TOKEN = re.compile(r"MFT-(?:[\s>]*[\d-]){16}(?:[\s>]*[A-Z0-9]){1,20}\w*", re.IGNORECASE)
_PROOFS = {"login", "inspected", "confirmed", "activated", "rolled_back", "released", "retired"}


@dataclass(frozen=True, slots=True)
class Mail:
    at: datetime
    way: str  # `sent` or `received`.
    party: str
    subject: str
    content: bytes  # Empty once purged.
    extract: bool = False


@dataclass(frozen=True, slots=True)
class Evidence:
    files: dict[str, bytes]
    shown: set[int]  # The journal entries that the archive gives in full.


def gather(work: Work, t: Texts, rotation: Rotation) -> Evidence:
    connection = connections.get(work.tx, rotation.connection_id)
    entries = [e for e in journal.of_connection(work.tx, connection.id) if _concerns(e, rotation)]
    keys = {
        role: keyring.find(work.tx, fingerprint)
        for role, fingerprint in (("new", rotation.new_key), ("old", rotation.old_key))
    }
    mails = {
        f"mails/{number:02}-{mail.way}.{'txt' if mail.extract else 'eml'}": mail
        for number, mail in enumerate(sorted(_mails(work, t, rotation), key=lambda m: m.at), 1)
    }
    decisions = [entry for entry in entries if entry.event in ("approved", "refused")]
    summary = page.render(
        "evidence",
        t,
        organisation=work.settings.organisation,
        now=work.now,
        connection=connection,
        rotation=rotation,
        confirmation=rotation.confirmation
        and status.confirmation(t, rotation, inbound=connection.inbound),
        keys=keys,
        decisions=decisions,
        mails=mails,
        timeline=[
            (e, journal_view.actor_name(t, e.actor), journal_view.sentence(t, e)) for e in entries
        ],
        milestones=_PROOFS | {"approved", "refused"},
    )
    facts = {
        "connection": {"name": connection.name, "direction": connection.direction},
        "test": connection.test,
        "rotation": rotation,
        "keys": keys,
        "decisions": [journal_view.as_json(t, entry) for entry in decisions],
        "proofs": [journal_view.as_json(t, entry) for entry in entries if entry.event in _PROOFS],
    }
    files = {"summary.html": summary, "rotation.json": to_json(facts, indent=2) + b"\n"}
    files |= {name: mail.content for name, mail in mails.items() if mail.content}
    return Evidence(files, {entry.seq for entry in entries})


def _concerns(entry: Entry, rotation: Rotation) -> bool:
    """Its own entries, and what happened to its connection meanwhile, such as a new contact."""
    if entry.rotation_id:
        return entry.rotation_id == rotation.id and entry.event != SEAL
    return rotation.opened_at <= entry.at <= (rotation.closed_at or entry.at)


def _mails(work: Work, t: Texts, rotation: Rotation) -> Iterator[Mail]:
    for letter in letters.of_rotation(work.tx, rotation.id):
        to = ", ".join(letter.recipients)
        yield Mail(letter.sent_at, "sent", to, letter.subject, letter.raw or b"")
    for row in inbox.of_rotation(work.tx, rotation.id):
        if raw := inbox.content(work.tx, work.vault, row):
            yield _received(t, row, raw)
        else:
            yield Mail(row.received_at, "received", "", "", b"")


def _received(t: Texts, row: inbox.Received, raw: bytes) -> Mail:
    """As it came; but a token can hide in any encoding, so of such a mail only the words go out."""
    mail = incoming.read(raw)
    facts = row.received_at, "received", mail.sender, _clean(mail.subject)
    if row.rule != Rule.APPROVAL and not any(map(_TOKEN.search, (mail.text, *_parts(raw)))):
        return Mail(*facts, raw)
    extract = t("audit.extract", mail=mail, received_at=row.received_at, digest=row.digest)
    return Mail(*facts, _clean(extract).encode() + b"\n", extract=True)


def _parts(raw: bytes) -> Iterator[str]:
    yield raw.decode("latin-1")
    for part in email.message_from_bytes(raw).walk():
        if isinstance(content := part.get_payload(decode=True), bytes):
            yield content.decode("latin-1")


def _clean(text: str) -> str:
    return redact(_TOKEN.sub(REMOVED, text))
