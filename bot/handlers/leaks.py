"""A private key that one of the team sent to the bot is banned, as a mailed one is."""

from collections.abc import Sequence

from bot.agents import notices
from bot.agents.technical import custody
from bot.config import Person
from bot.keys.halves import public_half
from bot.keys.public import PublicKey
from bot.keys.redact import cut_private_keys
from bot.rotation.effects import News
from bot.rotation.people import Channel, Role
from bot.store.work import Work

_MOST = 20  # From one message or file.


def found_in(text: str) -> list[PublicKey | None]:
    """The public half of each private key, or None where the key hides it."""
    halves = map(public_half, cut_private_keys(text)[1][:_MOST])
    return [*dict.fromkeys(half.key if half else None for half in halves)]


def ban(work: Work, sender: Person, halves: Sequence[PublicKey | None]) -> None:
    if not halves:
        return
    work, known = work.by(sender.acting(Channel.TELEGRAM)), [*filter(None, halves)]
    facts = {"sender": sender.name, "banned": [key.fingerprint for key in known]}
    work.record("leak.in_telegram", **facts)
    for key in known:
        custody.ban(work, key)
    people = notices.audience(work, Role.OPERATOR, Role.SECURITY)
    notices.tell(work, people, News("leak.alert", facts=facts), urgent=True)
