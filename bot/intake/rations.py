"""Anyone can write to the mailbox, so what a day's mail may ask of people is rationed."""

from bot.agents import notices
from bot.rotation.effects import News
from bot.rotation.model import Connection
from bot.store import marks
from bot.store.work import Work

DAILY = {
    "strangers": 10,
    "faults": 10,
    "private_keys": 10,
    "answers": 10,  # For each approver.
    "contacts": 20,  # For each connection, as the next.
    "others": 10,
}


def left(work: Work, ration: str, whose: Connection | str = "") -> bool:
    return _used(work, _mark(ration, whose)) < DAILY[ration]


def draw(work: Work, ration: str, whose: Connection | str = "") -> bool:
    """False once today's is spent, which operators are told once."""
    mark = _mark(ration, whose)
    used = _used(work, mark)
    if used <= DAILY[ration]:
        marks.put(work.tx, mark, {work.today.isoformat(): used + 1})
    if used == DAILY[ration]:
        about = whose if isinstance(whose, Connection) else None
        facts = {"ration": ration, "limit": used, "person": None if about else whose}
        work.record("intake.ration_spent", about, **facts)
        notices.tell_operators(work, News("intake.too_many", about.id if about else None, facts))
    return used < DAILY[ration]


def _mark(ration: str, whose: Connection | str) -> str:
    return f"ration:{ration}:{whose if isinstance(whose, str) else whose.id}"


def _used(work: Work, mark: str) -> int:
    return int((marks.get(work.tx, mark) or {}).get(work.today.isoformat(), 0))
