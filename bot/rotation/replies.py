"""A partner's reply, and what it is worth."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from bot.rotation.logins import Login


class Intent(StrEnum):
    INSTALLED = "installed"  # After activation: the old key is removed, or no longer used.
    PROMISED = "promised"
    QUESTION = "question"
    PROBLEM = "problem"
    WRONG_CONTACT = "wrong_contact"
    ONE_KEY_ONLY = "one_key_only"
    REFUSES = "refuses"
    UNRELATED = "unrelated"


@dataclass(frozen=True, slots=True)
class Reading:
    """What the model made of a reply, once validated. A doubtful reading is not passed on."""

    intent: Intent
    promised_for: date | None = None
    draft: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Reply:
    mail: int  # Its row in the inbox.
    sender: str
    text: str  # The new text alone, with no secret left in it.
    known_contact: bool
    in_thread: bool  # Tied to the rotation by thread or reference, not by its sender alone.
    verified: bool = False  # DMARC passed for the sender's domain.
    doubts: tuple[str, ...] = ()  # Codes of `doubt.*` texts: a look-alike domain, a failed DMARC.
    automatic: bool = False
    keys: tuple[str, ...] = ()  # Usable public keys, as OpenSSH lines.
    key_faults: tuple[str, ...] = ()  # Codes of `keys.*` texts, for weak or damaged ones.
    reading: Reading | None = None

    @property
    def trusted(self) -> bool:
        return self.known_contact and self.in_thread and not (self.doubts or self.automatic)


class Finding(StrEnum):
    CONFIRMED_BY_WORD = "confirmed_by_word"
    LOGIN_REFUSED = "login_refused"
    PROMISED = "promised"
    ONE_KEY_ONLY = "one_key_only"
    NEEDS_ANSWER = "needs_answer"
    UNPROVEN = "unproven"
    SHOWN = "shown"


def weigh(reply: Reply, login: Login | None) -> Finding:
    """What follows from a reply that no login has proven. `login` is the last known result."""
    reading = reply.reading
    intent = reading.intent if reading else None
    if intent is Intent.ONE_KEY_ONLY:
        return Finding.ONE_KEY_ONLY
    if reading and reading.promised_for and intent is Intent.PROMISED:
        return Finding.PROMISED
    if intent is Intent.UNRELATED or (reply.automatic and intent is not Intent.INSTALLED):
        return Finding.SHOWN
    if intent not in (None, Intent.INSTALLED):
        return Finding.NEEDS_ANSWER
    if login is Login.REFUSED:
        return Finding.LOGIN_REFUSED
    if intent is Intent.INSTALLED and reply.trusted and login in (None, Login.UNREACHABLE):
        return Finding.CONFIRMED_BY_WORD
    return Finding.UNPROVEN
