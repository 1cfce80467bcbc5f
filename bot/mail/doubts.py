"""Signs that a mail is not from whom it seems, or does not say what it seems to."""

from collections.abc import Collection
from contextlib import suppress

from rapidfuzz.distance import DamerauLevenshtein

from bot.mail.headers import Dmarc
from bot.mail.incoming import Incoming
from bot.rotation.names import unaccented

# Letters that pass for others: digits, and the Cyrillic and Greek twins of Latin ones.
_TWINS = str.maketrans("01i5аеорсхуіѕјкһԁοανρικυ", "ollsaeopcxylsjkhdoavplku", "-")
_SHORT = 5  # Names shorter than this are one letter apart by chance: lcl and lcf.
_REGISTRY_LABELS = {"co", "com", "org", "net", "gov", "gouv", "asso", "ac"}


def doubts(mail: Incoming, contacts: Collection[str]) -> tuple[str, ...]:
    """Codes of `doubt.*` texts. `contacts` are the addresses on record for the partner."""
    domains = {_domain(contact.lower()) for contact in contacts}
    sender = _domain(mail.sender)
    found = {
        "doubt.dmarc_failed": mail.dmarc is Dmarc.FAIL,
        "doubt.look_alike": not any(_related(sender, domain) for domain in domains)
        and any(_looks_like(sender, domain) for domain in domains),
        "doubt.reply_to": not set(mail.reply_to) <= {mail.sender, *map(str.lower, contacts)},
        "doubt.struck": mail.struck,
    }
    return tuple(code for code, holds in found.items() if holds)


def _domain(address: str) -> str:
    domain = address.rpartition("@")[2]
    with suppress(UnicodeError):
        return domain.encode("ascii").decode("idna")
    return domain


def _related(one: str, other: str) -> bool:
    return one == other or one.endswith(f".{other}") or other.endswith(f".{one}")


def _looks_like(domain: str, known: str) -> bool:
    ours, theirs = _skeleton(_name(known)), _skeleton(_name(domain))
    words = {_skeleton(word) for label in domain.split(".") for word in (label, *label.split("-"))}
    if ours == theirs or ours in words:
        return True
    if len(ours) < _SHORT:
        return False
    return ours in theirs or DamerauLevenshtein.distance(ours, theirs) <= 1 + (len(ours) >= 12)


def _name(domain: str) -> str:
    """The label that its owner chose: `bank` in `mail.bank.co.uk`."""
    labels = domain.split(".")[:-1] or [domain]
    return labels[-2] if len(labels) > 1 and labels[-1] in _REGISTRY_LABELS else labels[-1]


def _skeleton(name: str) -> str:
    return unaccented(name).translate(_TWINS).replace("rn", "m").replace("vv", "w")
