"""The commands that show something, and change nothing."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from bot.agents import scan
from bot.agents.orchestrator.mentions import Mentions
from bot.faults import Refusal
from bot.handlers import naming
from bot.handlers.commands import ACTIONS
from bot.handlers.line import Line, manual
from bot.handlers.next_steps import next_steps, show
from bot.locales.texts import Texts
from bot.rotation.actions import Action, Scan, Unschedule
from bot.rotation.model import Approval, Case
from bot.rotation.people import Role
from bot.store import appointments, approvals, connections, journal, proposals
from bot.store.work import Work
from bot.views import actions, approval, briefing, checklist, plan, report, runs, status
from bot.views import journal as journal_view
from bot.views import proposals as proposal_view
from bot.views.message import Button, Message, bullets, paragraphs, shortened

PAGE = 10
_SHORTCUTS = 6
Item = tuple[str, Button | None]


def _paged(
    line: Line, title: str, total: int, items: Callable[[slice], Sequence[Item]], empty: str
) -> Message:
    """Only the page's own items are put into words."""
    if not total:
        return Message(line.t(empty))
    pages = -(-total // PAGE)
    page = max(1, min(line.page or 1, pages))
    shown = items(slice((page - 1) * PAGE, page * PAGE))
    turns = {"telegram.previous": page - 1, "telegram.next": page + 1}
    buttons = [button for _, button in shown if button] + [
        Button(line.t(code), line.on_page(to)) for code, to in turns.items() if 1 <= to <= pages
    ]
    heading = f"{title} ({page}/{pages})" if pages > 1 else title
    return Message(heading, bullets(text for text, _ in shown), tuple(buttons))


def _case(work: Work, line: Line) -> Case:
    if not line.text:
        raise line.misused
    return work.case(naming.only(work.tx, line.text, int))


def detail(work: Work, t: Texts, case: Case) -> Message:
    history = show(t("telegram.history"), "history", case)
    return replace(status.detail(work, t, case), buttons=(*next_steps(work, t, case), history))


def _status(work: Work, line: Line) -> Message:
    return detail(work, line.t, _case(work, line))


def overview(work: Work, t: Texts, in_play: briefing.InPlay) -> Message:
    if not (total := connections.count(work.tx)):
        return Message(t("telegram.no_partners"))
    today = briefing.agenda(work, in_play)
    cases = [case for case, _ in today.for_people]
    buttons = [show(case.connection.name, "status", case) for case in cases[:_SHORTCUTS]]
    if Role.APPROVER in today.owners:
        buttons.append(Button(t("telegram.approvals"), "/approvals"))
    if today.proposals:
        buttons.append(Button(t("telegram.proposals"), "/proposals"))
    buttons.append(Button(t("telegram.connections", count=total), "/list"))
    return Message(briefing.overview(work, t, today), buttons=tuple(buttons))


def _list(work: Work, line: Line) -> Message:
    t, total = line.t, connections.count(work.tx)

    def item(case: Case) -> Item:
        text = t("telegram.row", connection=case.connection, status=status.label(t, case))
        return text, show(case.connection.name, "status", case)

    def items(page: slice) -> list[Item]:
        return [*map(item, work.cases(connections.page(work.tx, page.start, PAGE)))]

    title = t("telegram.connections", count=total)
    return _paged(line, title, total, items, "telegram.no_partners")


def _history(work: Work, line: Line) -> Message:
    t, connection = line.t, _case(work, line).connection
    entries = journal_view.worth_reading(journal.of_connection(work.tx, connection.id))[::-1]

    def item(entry: journal.Entry) -> Item:
        who, what = journal_view.actor_name(t, entry.actor), journal_view.sentence(t, entry)
        return t("telegram.entry", at=entry.at, who=who, what=what), None

    title = t("common.about", name=connection.name, what=t("telegram.history"))
    line = replace(line, text=naming.quoted(connection.name))
    return _paged(
        line, title, len(entries), lambda page: [*map(item, entries[page])], "telegram.no_history"
    )


def _plan(work: Work, line: Line) -> Message:
    t, steps = line.t, scan.plan(work)

    def items(page: slice) -> list[Item]:
        rows = (plan.row(t, step) for step in steps[page])
        return [(t("common.about", name=a, what=f"{b} ({c})"), None) for a, b, c in rows]

    listed = _paged(line, t("telegram.plan"), len(steps), items, "plan.nothing")
    now = (actions.button(work, t, Scan()),) if steps else ()
    return Message(
        listed.title, paragraphs(listed.body, plan.note(t, steps)), (*listed.buttons, *now)
    )


def _proposals(work: Work, line: Line) -> Message:
    t, waiting = line.t, proposals.all_open(work.tx)
    if line.text:
        waiting = [one for one in waiting if one.id == line.number]
        if not waiting:
            raise Refusal("telegram.proposal_gone", number=line.number)
    if len(waiting) == 1:
        return proposal_view.card(work, t, waiting[0], chat=True)

    def item(one: proposals.Proposal) -> Item:
        text = t("proposal.numbered", number=one.id, question=proposal_view.headline(work, t, one))
        return text, Button(f"#{one.id}", f"/proposals {one.id}")

    title = t("telegram.proposals")
    return _paged(
        line, title, len(waiting), lambda page: [*map(item, waiting[page])], "proposal.none"
    )


def _approvals(work: Work, line: Line) -> Message:
    t = line.t
    if line.text:
        requests = [*filter(None, [_case(work, line).request])]
    else:
        requests = list(approvals.live_of_latest(work.tx).values())
    waiting = [
        (request.id, case)
        for request in requests
        if request.state is Approval.PENDING and (case := approval.pending(work, request.id))
    ]
    if len(waiting) == 1 and (card := approval.card(work, t, waiting[0][0])):
        return card

    def items(page: slice) -> list[Item]:
        return [
            (approval.title(t, case), show(case.connection.name, "approvals", case))
            for _, case in waiting[page]
        ]

    return _paged(line, t("telegram.approvals"), len(waiting), items, "telegram.no_approval")


def _checklist(work: Work, line: Line) -> Message:
    case = _case(work, line)
    if message := checklist.checklist(work, line.t, case):
        return message
    raise Refusal("refusal.no_checklist", name=case.connection.name)


def _scheduled(work: Work, line: Line) -> Message:
    t, upcoming = line.t, appointments.upcoming(work.tx)

    def item(one: appointments.Appointment) -> Item:
        who, what = (
            journal_view.actor_name(t, one.actor.name),
            actions.describe(work, t, one.action),
        )
        text = t("telegram.entry", at=one.at, who=who, what=what)
        cancel = Button(t("telegram.unschedule", number=one.id), Unschedule(one.id))
        return f"#{one.id} {text}", cancel

    def items(page: slice) -> list[Item]:
        return [*map(item, upcoming[page])]

    return _paged(line, t("telegram.scheduled"), len(upcoming), items, "telegram.none_scheduled")


def _help(work: Work, line: Line) -> Message:
    t = line.t
    listed = "\n".join(manual(t, name).usage for name in menu(t))
    today = Button(t("telegram.today"), "/status")
    return Message(t("telegram.welcome"), paragraphs(listed, t("telegram.hints")), (today,))


def menu(t: Texts) -> dict[str, str]:
    shown = [name for name in SCREENS if name not in ("start", "help")]
    names = [*shown, *ACTIONS, "reset", "help"]
    return {name: journal_view.capital(manual(t, name).purpose) for name in names}


def mentioned(work: Work, t: Texts, mentions: Mentions, text: str) -> Message:
    """Without Claude, the names in a sentence are all that can be understood of it."""
    notice = t("claude.not_configured")
    cases = [work.case(number) for number in mentions.find(work, text)[:_SHORTCUTS]]
    if len(cases) == 1:
        found = detail(work, t, cases[0])
        return Message(notice, found.text, found.buttons)
    lines = (t("common.about", name=c.connection.name, what=status.label(t, c)) for c in cases)
    buttons = [show(case.connection.name, "status", case) for case in cases]
    return Message(notice, bullets(lines), (*buttons, Button(t("telegram.today"), "/status")))


def choices(line: Line, doubt: naming.Ambiguous) -> Message:
    def meaning(name: str, value: Action | int) -> Action | str:
        return f"/{line.command} {naming.quoted(name)}" if isinstance(value, int) else value

    buttons = tuple(Button(name, meaning(name, value)) for name, value in doubt.choices)
    typed = shortened(f"/{line.command} {line.text}", 200)
    return Message(line.t("telegram.which_one", typed=typed, more=doubt.more), buttons=buttons)


SCREENS: dict[str, Callable[[Work, Line], Message]] = {
    "status": _status,
    "list": _list,
    "proposals": _proposals,
    "approvals": _approvals,
    "checklist": _checklist,
    "history": _history,
    "plan": _plan,
    "scheduled": _scheduled,
    "report": lambda work, line: report.message(work, line.t),
    "cost": lambda work, line: runs.cost(work, line.t),
    "help": _help,
    "start": _help,
}
