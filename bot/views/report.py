"""The audit report."""

from bot.locales.texts import Texts
from bot.store.work import Work
from bot.views.message import Message


def message(work: Work, t: Texts) -> Message | None:
    return None
