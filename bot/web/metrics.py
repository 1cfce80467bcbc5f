"""Prometheus metrics, read from the rows at each scrape. No partner is named."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, get_args

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from bot.agents.upkeep import BACKED_UP
from bot.rotation.effects import Lane
from bot.rotation.model import Case, Status
from bot.rotation.waits import Wait
from bot.store import connections, inbox, marks, outbox, proposals, runs
from bot.store.watch import Watch
from bot.store.work import Work
from bot.supervision import Loop
from bot.views.runs import midnight
from bot.web.health import is_well

_EXPIRY_DAYS = (7, 14, 30, 60)


class _Sheet(CollectorRegistry):
    def one(self, name: str, meaning: str, value: float) -> None:
        Gauge(f"releve_{name}", meaning, registry=self).set(value)

    def by(self, label: str, name: str, meaning: str, values: Mapping[str, float]) -> None:
        gauge = Gauge(f"releve_{name}", meaning, [label], registry=self)
        for key, value in values.items():
            gauge.labels(key).set(value)


class _Counted(NamedTuple):
    status: Status
    days_left: int
    wait: Wait | None


class Census(Watch[_Counted]):
    def among(self, work: Work) -> list[int]:
        return connections.numbers(work.tx)

    def keep(self, work: Work, case: Case, wait: Wait | None) -> _Counted | None:
        days_left = (case.connection.expires_on - work.today).days
        return None if case.connection.test else _Counted(case.status, days_left, wait)


def exposition(work: Work, loops: Sequence[Loop], census: Census) -> bytes:
    sheet = _Sheet()
    _loops(sheet, loops)
    _connections(sheet, census.read(work), work.now)
    _queues(sheet, work)
    if claude := work.settings.claude:
        spent = runs.spent(work.tx, midnight(work.now))
        sheet.one("model_cost_today_dollars", "Since the team's midnight.", spent)
        sheet.one("model_budget_dollars", "For one day.", claude.daily_budget)
    sheet.one("paused", "1 while a restore awaits a click.", bool(marks.get(work.tx, outbox.PAUSE)))
    if backed_up := marks.get(work.tx, BACKED_UP):
        at = datetime.fromisoformat(backed_up).timestamp()
        sheet.one("backup_timestamp_seconds", "The last scheduled backup.", at)
    return generate_latest(sheet)


def _loops(sheet: _Sheet, loops: Sequence[Loop]) -> None:
    well = {loop.name: is_well(loop) for loop in loops}
    sheet.by("loop", "loop_up", "0 while the loop is stuck or keeps failing.", well)
    last = {loop.name: loop.last_success or 0 for loop in loops}
    sheet.by("loop", "loop_last_success_timestamp_seconds", "0 if none since the start.", last)


def _connections(sheet: _Sheet, counted: Sequence[_Counted], now: datetime) -> None:
    statuses = Counter(one.status for one in counted)
    sheet.by("status", "connections", "Tests aside.", {str(s): statuses[s] for s in Status})
    left = [one.days_left for one in counted]
    near = {str(limit): sum(0 <= days <= limit for days in left) for limit in _EXPIRY_DAYS}
    sheet.by("within_days", "keys_expiring", "Keys in use that expire soon.", near)
    sheet.one("keys_expired", "Keys in use past their date.", sum(days < 0 for days in left))
    late = sum(one.wait.late(now) for one in counted if one.wait)
    sheet.one("waits_late", "Connections that await a person past the deadline.", late)


def _queues(sheet: _Sheet, work: Work) -> None:
    sizes = dict.fromkeys(get_args(Lane), 0)
    oldest = dict.fromkeys(sizes, work.now)
    for backlog in outbox.backlog(work.tx):
        sizes[backlog.lane], oldest[backlog.lane] = backlog.count, backlog.oldest
    asked = [proposal.asked_at for proposal in proposals.all_open(work.tx)]
    sizes["proposals"], oldest["proposals"] = len(asked), min(asked, default=work.now)
    handled = inbox.count_by_rule(work.tx)
    first = [mail.received_at for mail in inbox.waiting(work.tx, 1)]
    sizes["inbox"], oldest["inbox"] = handled.get(None, 0), min(first, default=work.now)
    ages = {name: work.now.timestamp() - since.timestamp() for name, since in oldest.items()}
    sheet.by("queue", "queue_size", "Items that wait.", sizes)
    sheet.by("queue", "queue_age_seconds", "How long the oldest item has waited.", ages)
