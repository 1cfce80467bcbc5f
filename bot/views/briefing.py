"""What needs someone today, and the briefing that follows each scan."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from operator import attrgetter

from bot.locales.texts import Texts
from bot.rotation.effects import Briefing
from bot.rotation.model import Case, Connection
from bot.rotation.people import Role
from bot.rotation.waits import Wait
from bot.store import journal, marks, proposals, rotations
from bot.store.journal import Entry
from bot.store.proposals import Proposal
from bot.store.watch import Watch
from bot.store.work import Work
from bot.views import journal as journal_view
from bot.views import proposals as proposal_view
from bot.views import status
from bot.views.message import MAX_LISTED, Message, paragraphs, section

OUTAGE = "outage:"
_HORIZON = timedelta(days=30)
_ALARMS = frozenset({"expiry_alert", "step_failed", "scans_missed"})
_NOTEWORTHY = frozenset(
    {"mail_sent", "confirmed", "approved", "refused", "activated", "rolled_back", "retired"}
    | {"escalated", "cancelled", "bounced", "key_banned", "archived", "unarchived"}
)


@dataclass(frozen=True, slots=True)
class Agenda:
    expiring: list[Connection]  # The soonest first.
    for_people: list[tuple[Case, Wait]]  # The oldest deadline first.
    for_others: list[tuple[Case, Wait]]
    proposals: list[Proposal]
    outages: dict[str, dict[str, str]]
    late: bool  # Something has waited past its deadline, so it is everyone's.

    @property
    def pressing(self) -> bool:
        return bool(self.for_people or self.proposals or self.outages)

    @property
    def owners(self) -> set[Role]:
        return {wait.owner for _, wait in self.for_people if wait.owner}


class InPlay(Watch[tuple[Case, Wait | None]]):
    """The cases that wait for something, or expire soon."""

    def among(self, work: Work) -> list[int]:
        return rotations.in_play(work.tx, work.today + _HORIZON)

    def keep(self, work: Work, case: Case, wait: Wait | None) -> tuple[Case, Wait | None] | None:
        return (case, wait) if wait or case.connection.expires_on <= work.today + _HORIZON else None


def agenda(work: Work, in_play: InPlay | None = None) -> Agenda:
    """Whoever asks often keeps an `InPlay`."""
    cases, policy, now = (in_play or InPlay()).read(work), work.policy, work.now
    waits = [(case, wait) for case, wait in cases if wait]
    waits.sort(key=lambda pair: (pair[1].deadline, pair[0].connection.id))
    for_people = [pair for pair in waits if pair[1].owner]
    horizon = work.today + _HORIZON
    expiring = [case.connection for case, _ in cases if case.connection.expires_on <= horizon]
    asked = proposals.all_open(work.tx)
    unclicked = (now >= policy.takeover_at(one.asked_at.astimezone(now.tzinfo)) for one in asked)
    return Agenda(
        sorted(expiring, key=attrgetter("expires_on", "id")),
        for_people,
        [pair for pair in waits if not pair[1].owner],
        asked,
        marks.starting_with(work.tx, OUTAGE),
        late=any(wait.late(now) for _, wait in for_people) or any(unclicked),
    )


def alarms(work: Work, since: int) -> list[Entry]:
    return list(journal.of_kinds(work.tx, _ALARMS, since))


def has_news(work: Work, since: int) -> bool:
    if list(islice(journal.of_kinds(work.tx, _ALARMS | _NOTEWORTHY, since), 1)):
        return True
    today = agenda(work)
    return today.pressing or bool(today.for_others or today.expiring)


def overview(work: Work, t: Texts, today: Agenda, *, calm: bool = True) -> str:
    """People first, then partners, then the calendar."""

    def waits(heading: str, pairs: list[tuple[Case, Wait]]) -> str:
        lines = [
            t("common.about", name=case.connection.name, what=status.waiting(work, t, case, wait))
            for case, wait in pairs[:MAX_LISTED]
        ]
        return section(t, t(heading), lines, total=len(pairs))

    questions = [
        t("proposal.numbered", number=one.id, question=proposal_view.headline(work, t, one))
        for one in today.proposals[:MAX_LISTED]
    ]
    outages = [t("briefing.outage", service=name, **facts) for name, facts in today.outages.items()]
    soon = today.expiring
    expiries = [t("briefing.expiry", connection=row, today=work.today) for row in soon[:MAX_LISTED]]
    return paragraphs(
        section(t, t("briefing.outages"), outages),
        waits("briefing.for_people", today.for_people),
        section(t, t("briefing.proposals"), questions, total=len(today.proposals)),
        t("briefing.nobody_needed") if calm and not today.pressing else None,
        t("briefing.takeover") if today.late else None,
        waits("briefing.for_others", today.for_others),
        section(t, t("briefing.expiries"), expiries, total=len(soon)),
    )


def briefing(work: Work, t: Texts, topic: Briefing, *, by_mail: bool) -> Message:
    today = agenda(work)
    raised = alarms(work, topic.since)

    def listed(heading: str, chosen: Iterator[Entry]) -> str:
        # However long it is since the last briefing, only what is shown is kept in memory.
        lines = journal_view.lines(work, t, list(islice(chosen, MAX_LISTED)))
        return section(t, t(heading), lines, total=len(lines) + sum(1 for _ in chosen))

    body = paragraphs(
        listed("briefing.alarms", iter(raised)),
        topic.remark and t("briefing.remark", remark=topic.remark),
        overview(work, t, today, calm=not raised),
        t("briefing.how", by_mail=by_mail) if today.proposals else None,
        listed("briefing.done", journal.of_kinds(work.tx, _NOTEWORTHY, topic.since)),
        t("briefing.head", head=journal.head(work.tx)),
    )
    todo = len(today.for_people) + len(today.proposals)
    facts = {"todo": todo, "late": today.late, "alarms": len(raised)}
    return Message(t("briefing.title", day=work.today, **facts), body)
