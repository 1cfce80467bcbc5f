"""A private key that came by mail: its public half is banned, and the alarm is raised."""

from bot.agents import notices
from bot.agents.technical import custody
from bot.intake import rations, ties
from bot.intake.words import clean
from bot.keys.halves import Half
from bot.mail.headers import Dmarc
from bot.mail.incoming import Incoming
from bot.rotation.effects import News
from bot.rotation.people import Role
from bot.store import connections, keyring
from bot.store.work import Work


def report(work: Work, mail: Incoming, place: str) -> None:
    sender = clean(work, mail.sender)
    banned = {half.key.fingerprint: half.key for half in mail.leaked if _believed(work, mail, half)}
    named = [half.key.fingerprint for half in mail.leaked if half.key.fingerprint not in banned]
    facts = {"sender": sender, "place": place, "banned": [*banned], "named": named}
    work.record("intake.private_key_cut", **facts)
    for key in banned.values():
        custody.ban(work, key)
    for fingerprint in named:
        custody.ask_to_ban(work, fingerprint, sender)
    if rations.draw(work, "private_keys"):
        to_find_it = {"subject": clean(work, mail.subject), "folder": place.partition(";")[0]}
        news = News("leak.by_mail", facts=facts | to_find_it)
        notices.tell(work, notices.audience(work, Role.OPERATOR, Role.SECURITY), news, urgent=True)


def _believed(work: Work, mail: Incoming, half: Half) -> bool:
    """Without proof, only a partner's own contact can have one of that partner's keys banned."""
    key = keyring.find(work.tx, half.key.fingerprint)
    if half.proven or key is None or key.connection_id is None or key.banned_at:
        return True
    contacts = connections.get(work.tx, key.connection_id).contacts
    if mail.sender not in contacts or mail.dmarc is Dmarc.FAIL:
        return False
    tie = ties.find(work, mail)
    in_thread = tie.in_thread and key.connection_id in [case.connection.id for case in tie.cases]
    return in_thread or mail.dmarc is Dmarc.PASS
