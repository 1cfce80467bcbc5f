"""A few words on what is unusual, for the briefing. Code picks the events; it decides nothing."""

from collections import Counter

from pydantic import BaseModel

from bot.agents.orchestrator import facts, guards
from bot.agents.orchestrator.exchange import Exchange, Task
from bot.claude.client import Json, json_format
from bot.store import connections, journal
from bot.store.work import Work
from bot.views.message import shortened

_MOST_EVENTS = 40
_LONGEST = 600
_UNUSUAL = frozenset(
    {"escalated", "bounced", "step_failed", "expiry_alert", "trouble", "single_key", "refused"}
    | {"key_rejected", "key_banned", "rolled_back", "target_withheld", "approval_chased"}
    | {"service_down", "delivery_stuck", "person_unreachable"}
)


class Remark(BaseModel):
    remark: str


REMARK = Task("remark", json_format(Remark, effort="low"))


def given_for(work: Work, since: int) -> Json | None:
    """None on a quiet day."""
    unusual = [entry for entry in journal.after(work.tx, since) if entry.event in _UNUSUAL]
    if not unusual:
        return None
    names = connections.all_names(work.tx)
    events = [
        facts.event(work, entry) | {"connection": names.get(entry.connection_id or 0)}
        for entry in unusual[-_MOST_EVENTS:]
    ]
    counts = Counter(entry.event for entry in unusual)
    return {
        "today": work.today,
        "language": work.settings.language,
        "counts": counts,
        "events": events,
    }


async def word(exchange: Exchange) -> str:
    found = await exchange.ask(lambda answer: Remark.model_validate_json(answer.text))
    # On one line, so that it cannot pass for a section of the briefing.
    words = shortened(" ".join(guards.for_the_team(found.remark).split()), _LONGEST)
    exchange.run.decision = "remark" if words else "silence"
    return words
