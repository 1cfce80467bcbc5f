"""Forgetting what is past its time. The journal is never touched, so its chain holds."""

from datetime import datetime, timedelta

from sqlalchemy import select

from bot.config import Retention
from bot.store import inbox, memory, runs
from bot.store.letters import letters
from bot.store.logins import logins
from bot.store.proposals import proposals
from bot.store.rotations import rotations
from bot.store.schema import Tx

_YEAR = timedelta(days=365)


def purge(tx: Tx, retention: Retention, now: datetime) -> None:
    mail = now - timedelta(days=retention.mail_days)
    inbox.purge(tx, mail)
    closed = select(rotations.c.id).where(rotations.c.closed_at.is_not(None))
    old = (letters.c.sent_at < mail) & letters.c.rotation_id.in_(closed)
    tx.execute(letters.update().where(old, letters.c.raw.is_not(None)).values(raw=None))
    quoting = (proposals.c.closed_at < mail) & proposals.c.reply.is_not(None)
    tx.execute(proposals.update().where(quoting).values(reply=None))
    tx.execute(logins.delete().where(logins.c.at < now - _YEAR))
    model_input = now - timedelta(days=retention.model_input_days)
    runs.purge(tx, model_input)
    memory.purge(tx, model_input)
