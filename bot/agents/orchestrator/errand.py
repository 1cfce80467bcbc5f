"""What one chat message asks for. Tools only collect it; it is carried out once, at the end.

So the limits count the whole run, a run that fails changes nothing, and a crash repeats nothing.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from bot.agents import notices
from bot.agents.perform import perform, perform_all, propose_for_click
from bot.claude.client import Json
from bot.config import Person
from bot.faults import Refusal
from bot.locales.texts import Texts
from bot.rotation import actions as do
from bot.rotation import rights
from bot.rotation.effects import ProposalCard
from bot.rotation.model import Case, Protocol, Status
from bot.rotation.people import Channel, Role
from bot.rotation.waits import Wait, wait_of
from bot.store import connections, journal, proposals
from bot.store.journal import Entry
from bot.store.work import Work
from bot.views.message import MAX_LISTED

_MOST_REHEARSED = 20

GROUPS: dict[str, Callable[[Case, Wait | None], object]] = {
    "@all": lambda case, wait: True,
    "@sftp": lambda case, wait: case.connection.protocol is Protocol.SFTP,
    "@in_progress": lambda case, wait: case.open,
    "@needs_person": lambda case, wait: case.questions or (wait and wait.owner),
    "@awaiting_partner": lambda case, wait: wait and wait.reason.startswith("partner"),
    "@silent": lambda case, wait: (
        case.open and case.open.emailed_at and not (case.open.replied_at or case.open.confirmation)
    ),
    "@awaiting_approval": lambda case, wait: wait and wait.owner is Role.APPROVER,
    "@escalated": lambda case, wait: case.status is Status.ESCALATED,
    "@activated": lambda case, wait: case.status is Status.ACTIVATED,
}


def select(work: Work, typed: Iterable[str]) -> list[int]:
    """Names and groups as connections, each once. A group gives the nearest expiry first."""
    found: list[int] = []
    for name in dict.fromkeys(typed):
        if belongs := GROUPS.get(name):
            cases = sorted(work.cases(), key=lambda case: case.connection.expires_on)
            found += (
                case.connection.id
                for case in cases
                if belongs(case, wait_of(case, work.policy, work.now))
            )
        elif exact := connections.named_exactly(work.tx, name):
            found.append(exact)
        else:
            found += connections.of_partner(work.tx, name)
    return [*dict.fromkeys(found)]


def _gist(action: do.Action) -> do.Action:
    """The action, whichever connection it is for."""
    if isinstance(action, do.Later):
        return replace(action, action=_gist(action.action))
    return replace(action, connection=0) if isinstance(action, do.OnConnection) else action


@dataclass
class Errand:
    person: Person
    t: Texts
    own_words: str  # All that people typed in this chat's window: the only source of addresses.
    about: list[int]
    actions: list[do.Action] = field(default_factory=list)
    shown: list[tuple[str, int]] = field(default_factory=list)

    def ask_for(self, work: Work, wanted: Sequence[do.Action]) -> Json:
        """Keep those that would work, and tell the model what will become of them."""
        known = set(map(repr, self.actions))
        new = [action for action in wanted if repr(action) not in known]
        together = [*self.actions, *new]
        # A card lists only its first actions, so the rest must hold no surprise.
        if len(together) > MAX_LISTED and len({repr(_gist(one)) for one in together}) > 1:
            raise Refusal("claude.mixed_batch", limit=MAX_LISTED)
        refusals = self._rehearse(work, new)
        if refusals and len(refusals) == len(new):
            raise refusals[min(refusals)]
        self.actions += (action for place, action in enumerate(new) if place not in refusals)
        return {
            "accepted": len(wanted) - len(refusals),
            "refused": [self.t.refusal(refusal) for refusal in refusals.values()],
            "then": "waits_for_a_click" if self._needs_click(work) else "runs_after_your_answer",
        }

    def _rehearse(self, work: Work, new: Sequence[do.Action]) -> dict[int, Refusal]:
        """Try them as if clicked, then undo it all: nobody should click on what must fail."""
        refusals: dict[int, Refusal] = {}
        if len(self.actions) + len(new) > _MOST_REHEARSED:
            return refusals
        work, clicker = replace(work, bells=set()), self.person.acting(Channel.TELEGRAM)
        rehearsal = work.tx.begin_nested()
        try:
            for place, action in enumerate([*self.actions, *new], -len(self.actions)):
                try:
                    with work.tx.begin_nested():
                        if not isinstance(action, do.Scan):  # Too long to do twice.
                            perform(work, action, clicker)
                except Refusal as refusal:
                    if place >= 0:
                        refusals[place] = refusal
        finally:
            rehearsal.rollback()
        return refusals

    def _needs_click(self, work: Work) -> bool:
        actor = self.person.acting(Channel.MODEL)
        risky = any(rights.needs_click(action, actor) for action in self.actions)
        return risky or len(self.actions) > work.policy.bulk_limit

    def carry_out(self, work: Work) -> tuple[list[Entry], int | None]:
        """What the journal gained, and the proposal that awaits its click, if there is one."""
        actor, start = self.person.acting(Channel.MODEL), journal.head(work.tx).seq
        with work.tx.begin_nested():
            if len(self.actions) > work.policy.bulk_limit:
                # Whatever they are: many holds, or mails spread over many days, are bulk too.
                for action in self.actions:
                    rights.authorise(action, actor, None, work.policy, work.now)
                mails = all(map(do.mails_the_partner, self.actions))
                propose_for_click(work.by(actor), self.actions, "bulk" if mails else "asked")
            else:
                perform_all(work, self.actions, actor)
        entries = list(journal.after(work.tx, start))
        waiting = self._send_card(work, new=bool(entries)) if self._needs_click(work) else None
        return entries, waiting

    def _send_card(self, work: Work, *, new: bool) -> int | None:
        """The asker gets the card once: an operator has it already, if the proposal is new."""
        asked = tuple(self.actions)
        number = next((p.id for p in proposals.all_open(work.tx) if p.actions == asked), None)
        if number and not (new and self.person in notices.audience(work, Role.OPERATOR)):
            notices.tell(work, [self.person], ProposalCard(number))
        return number
