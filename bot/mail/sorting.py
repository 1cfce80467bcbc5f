"""The one ordered list of rules that sorts every mail, for the daemon and for `mail explain`."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from bot.mail.incoming import Incoming
from bot.mail.machines import Kind


class Rule(StrEnum):
    OWN_MAIL = "own_mail"
    DUPLICATE = "duplicate"
    BOUNCE = "bounce"
    DELAY = "delay"
    REPORT = "report"
    AUTO_REPLY = "auto_reply"
    BULK = "bulk"
    APPROVAL = "approval"
    PARTNER = "partner"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True, kw_only=True)
class Known:
    """What the store adds to a mail. `mail explain` has no store, and leaves the defaults."""

    our_address: str | None = None
    seen_before: bool = False
    tied: bool = False  # To a partner: by thread, reference or sender.


def _is_ours(mail: Incoming, known: Known) -> bool:
    if known.our_address is None:
        return mail.composed_by_releve
    # A person who writes from the shared mailbox is not the daemon; nor is a bounce in its name.
    from_us = mail.sender == known.our_address.lower()
    return from_us and (mail.composed_by_releve or mail.kind is Kind.AUTO_REPLY)


RULES: tuple[tuple[Rule, Callable[[Incoming, Known], bool]], ...] = (
    (Rule.OWN_MAIL, _is_ours),
    (Rule.DUPLICATE, lambda _, known: known.seen_before),
    (Rule.BOUNCE, lambda mail, _: mail.kind is Kind.BOUNCE),
    (Rule.DELAY, lambda mail, _: mail.kind is Kind.DELAY),
    (Rule.REPORT, lambda mail, _: mail.kind is Kind.REPORT),
    # Before approval, since an absence notice may quote a token.
    (Rule.AUTO_REPLY, lambda mail, _: mail.kind is Kind.AUTO_REPLY),
    # A team's shared address is often a list, which stamps its members' replies as its own.
    (Rule.BULK, lambda mail, known: mail.bulk and not (known.tied or mail.tokens)),
    (Rule.APPROVAL, lambda mail, _: bool(mail.tokens)),
    (Rule.PARTNER, lambda _, known: known.tied),
)


def sort(mail: Incoming, known: Known) -> Rule:
    return next((rule for rule, matches in RULES if matches(mail, known)), Rule.UNKNOWN)
