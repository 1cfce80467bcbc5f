"""Whom a bounce is about, and whether their address is at fault."""

import re
from dataclasses import dataclass

from bot.mail.headers import ADDRESS
from bot.mail.unpacking import Contents

DELIVERED = {"delivered", "deliverable", "relayed", "expanded"}
_NOTICE_LENGTH = 8000
_RETURNED_COPY = re.compile(
    r"^[> ]{0,4}(?:Received|Return-Path|Message-ID|MIME-Version|DKIM-Signature):"
    r"|^[-=| ]{2,}+.{0,40}(?:original message|copy of|message d.origine|unsent message|returned m)",
    re.IGNORECASE | re.MULTILINE,
)
_ACTION = re.compile(r"^Action:[ \t]*+(\w+)", re.IGNORECASE | re.MULTILINE)
_RECIPIENT = re.compile(r"^(?:Original|Final)-Recipient:(.*)", re.IGNORECASE | re.MULTILINE)
_PRECISE_STATUS = re.compile(r"^Status:[ \t]*+(?!5\.0\.0)\d", re.IGNORECASE | re.MULTILINE)
_NOT_A_RECIPIENT = re.compile(r"^[ \t]*+(?:From|Sender|Reply-To):.*", re.IGNORECASE | re.MULTILINE)
_NO_SUCH_ADDRESS = re.compile(
    r"(?<![\d.])5\.(?:1\.(?:[1236]|10)|2\.1|4\.4)(?!\.?\d)|unknown (?:user|recipient|address)"
    r"|(?:user|recipient|host) (?:is )?(?:unknown|not found)|no such (?:user|mailbox|recipient)"
    r"|(?:address|account|mailbox|user|domain)[^.\n]{0,40} (?:does not|doesn.t) exist"
    r"|adresse introuvable|(?:utilisateur|destinataire) inconnu",
    re.IGNORECASE,
)
# RFC 3463: a passing fault, a full mailbox, the mail's size or content, a filter, our own address.
_OTHER_CAUSE = re.compile(
    r"(?<![\d.])(?:4\.\d\.\d+|5\.(?:2\.[23]|3\.4|[67]\.\d+|1\.[78]))(?!\.?\d)"
    r"|quota|too (?:large|big)"
    r"|(?:mailbox|folder|inbox) (?:is )?full|(?:est|boîte) pleine|spam|blocked|b(?:lack|lock) ?list"
    r"|policy|virus|timed out|too long",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Failure:
    recipients: tuple[str, ...] = ()
    hard: bool = False


def notice(body: str) -> str:
    """What the server says, without the copy of our mail that it returns."""
    return _RETURNED_COPY.split(body[:_NOTICE_LENGTH], maxsplit=1)[0]


def actions(report: str) -> set[str]:
    return {action.lower() for action in _ACTION.findall(report)}


def failure(mail: Contents) -> Failure:
    """Where some addresses are dead and others only full, the dead ones."""
    said = notice(mail.body)
    hard_by_address = {
        address: _is_hard(block if _PRECISE_STATUS.search(block) else f"{block}\n{said}")
        for block in re.split(r"\n\r?\n", mail.reports.get("delivery-status", ""))[:100]
        if not actions(block) & {"delayed", *DELIVERED}
        for address in ADDRESS.findall(" ".join(_RECIPIENT.findall(block)).lower())[:2]
    }
    if hard_by_address:
        dead = tuple(address for address, hard in hard_by_address.items() if hard)
        return Failure(dead or tuple(hard_by_address), bool(dead))
    named = mail.headers.addresses("x-failed-recipients") or _named(mail, said)
    return Failure(tuple(dict.fromkeys(named)), _is_hard(said))


def _named(mail: Contents, said: str) -> list[str]:
    ours = {mail.headers.sender, *mail.headers.addresses("to")}
    return [
        address
        for address in ADDRESS.findall(_NOT_A_RECIPIENT.sub("", said).lower())
        if address not in ours and not address.startswith(("postmaster@", "mailer-daemon@"))
    ]


def _is_hard(reason: str) -> bool:
    return bool(_NO_SUCH_ADDRESS.search(reason)) or not _OTHER_CAUSE.search(reason)
