"""Building an outgoing mail."""

from collections.abc import Sequence
from datetime import datetime
from email import message_from_bytes
from email.header import Header
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP

from bot.config import Settings

# Seven-bit clean, since not every relay on the way to a bank announces 8BITMIME.
_POLICY = SMTP.clone(cte_type="7bit", refold_source="none")


def message_id(settings: Settings, nonce: str) -> str:
    return f"<releve.{nonce}@{settings.mail.address.partition('@')[2]}>"


def compose(
    settings: Settings,
    *,
    nonce: str,
    to: Sequence[str],
    subject: str,
    body: str,
    now: datetime,
    thread: Sequence[str] = (),
) -> EmailMessage:
    """`thread` holds the Message-IDs that this mail follows, oldest first."""
    mail = EmailMessage(_POLICY)
    mail["From"] = Address(settings.organisation, addr_spec=settings.mail.address)
    mail["To"] = [Address(addr_spec=address) for address in to]
    # The policy's own folding doubles or drops the space beside an accented word.
    header = Header(" ".join(subject.split()), header_name="Subject")
    mail.set_raw("Subject", header.encode(linesep="\r\n"))
    mail["Date"] = now
    mail["Message-ID"] = message_id(settings, nonce)
    mail["Auto-Submitted"] = "auto-generated"  # RFC 3834.
    mail["X-Releve"] = nonce  # Still names this mail where a server rewrites its Message-ID.
    if thread:  # Raw, since Python would encode an id that is longer than a line.
        mail.set_raw("In-Reply-To", thread[-1])
        mail.set_raw("References", "\r\n ".join(thread))
    mail.set_content(body, cte="quoted-printable")
    return mail


def recipients(mail: EmailMessage) -> tuple[str, ...]:
    return tuple(address.addr_spec for address in mail["To"].addresses)


def again(sent: bytes) -> EmailMessage:
    """A mail that was sent, to be sent unchanged."""
    return message_from_bytes(sent, policy=_POLICY)


def attach(mail: EmailMessage, name: str, media_type: str, content: bytes) -> None:
    """As base64, so that no relay rewraps a key."""
    maintype, _, subtype = media_type.partition("/")
    parameters = {"charset": "utf-8"} if maintype == "text" else {}
    mail.add_attachment(content, maintype, subtype, filename=name, params=parameters)


def invite(mail: EmailMessage, method: str, calendar: bytes) -> None:
    """Outlook and Google offer their buttons only for an alternative part with a method."""
    parameters = {"charset": "utf-8", "method": method}
    mail.add_alternative(calendar, "text", "calendar", params=parameters)
