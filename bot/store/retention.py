"""Forgetting what is past its time. The journal is never touched, so its chain holds."""

from datetime import datetime, timedelta

from bot.config import Retention
from bot.store import buttons, inbox, letters, logins, memory, proposals, runs, updates
from bot.store.schema import Tx


def purge(tx: Tx, retention: Retention, now: datetime) -> None:
    days_kept = {
        inbox.purge: retention.mail_days,
        letters.purge: retention.mail_days,
        proposals.purge: retention.mail_days,
        runs.purge: retention.model_input_days,
        memory.purge: retention.model_input_days,
        logins.purge: 365,
        buttons.purge: 90,
        updates.purge: 7,  # Telegram itself offers an update for one day.
    }
    for forget, days in days_kept.items():
        forget(tx, now - timedelta(days=days))
