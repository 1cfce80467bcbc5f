"""The large model's tools. None approves, activates, exports or deletes.

Each docstring is what the model reads. Every property is required, as strict tools need.
"""

from collections.abc import Callable
from datetime import date, datetime
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, WithJsonSchema

from bot.agents.orchestrator import facts, guards
from bot.agents.orchestrator.errand import Errand, select
from bot.agents.orchestrator.mentions import MAX_FOUND
from bot.claude.client import Json
from bot.faults import Refusal
from bot.rotation import actions as do
from bot.rotation.details import ADDRESS
from bot.store import appointments, connections, journal, proposals
from bot.store.work import Work

MAX_ROWS = 30
MAX_SHOWN = 5


def _plausible(when: Any) -> Any:
    if not 2000 <= when.year <= 2200:
        raise ValueError("this year is out of range")
    return when


Day = Annotated[date, AfterValidator(_plausible)]
# Not the `date-time` format, whose offset a model gets wrong across a change of the clocks.
LocalTime = Annotated[datetime, AfterValidator(_plausible), WithJsonSchema({"type": "string"})]
Names = Annotated[list[str], Field(min_length=1)]
View = Literal["status", "history", "last_reply"]


class Tool(BaseModel):
    model_config = ConfigDict(extra="forbid")
    only_reads: ClassVar[bool] = False

    def use(self, work: Work, errand: Errand) -> Json:
        raise NotImplementedError


class Find(Tool):
    """The rows of these connections, and how many there are."""

    only_reads = True
    connections: Names

    def use(self, work: Work, errand: Errand) -> Json:
        found = select(work, self.connections)
        errand.about = found if len(found) <= MAX_FOUND else []
        rows = [facts.row(work, work.case(number)) for number in found[:MAX_ROWS]]
        return {"count": len(found), "connections": rows}


class History(Tool):
    """One connection's latest events, oldest first."""

    only_reads = True
    connection: str

    def use(self, work: Work, errand: Errand) -> Json:
        entries = journal.of_connection(work.tx, connections.named(work.tx, self.connection))
        return {"events": [facts.event(work, entry) for entry in entries[-MAX_ROWS:]]}


class Pending(Tool):
    """The proposals that wait for a click, and the actions scheduled for later."""

    only_reads = True

    def use(self, work: Work, errand: Errand) -> Json:
        def name(number: int | None) -> str | None:
            return connections.get(work.tx, number).name if number else None

        asked, later = proposals.all_open(work.tx), appointments.upcoming(work.tx)
        return {
            "proposal_count": len(asked),
            "proposals": [
                {"number": one.id, "reason": one.reason, "connection": name(one.connection_id)}
                for one in asked[:MAX_ROWS]
            ],
            "scheduled_count": len(later),
            "scheduled": [
                {
                    "number": one.id,
                    "at": facts.local(work, one.at),
                    "action": one.action.kind,
                    "connection": name(getattr(one.action, "connection", None)),
                }
                for one in later[:MAX_ROWS]
            ],
        }


class Show(Tool):
    """Put something that you cannot see under your answer: the status sheet (fingerprints, host,
    account), the history in full sentences (with notes and errors), or what the partner last wrote.
    """

    only_reads = True
    view: View
    connections: Names

    def use(self, work: Work, errand: Errand) -> Json:
        found = select(work, self.connections)
        errand.shown += ((self.view, number) for number in found[:MAX_SHOWN])
        return {"shown": len(found[:MAX_SHOWN]), "left_out": len(found[MAX_SHOWN:])}


class OnConnections(Tool):
    connections: Names

    def build(self, work: Work, connection: int) -> do.Action:
        raise NotImplementedError

    def use(self, work: Work, errand: Errand) -> Json:
        found = select(work, self.connections)
        errand.about = found if len(found) <= MAX_FOUND else []
        return errand.ask_for(work, [self.build(work, number) for number in found])


_PLAIN: dict[str, Callable[[int], do.Action]] = {
    "remind": do.Remind,
    "probe": do.Probe,
    "hold": do.Hold,
    "resume": do.Resume,
    "confirm": do.Confirm,
    "rotate": do.Rotate,
    "rotate_compromised": lambda connection: do.Rotate(connection, compromised=True),
}


class Act(OnConnections):
    """remind: mail the partner a reminder. probe: try the key by a login. hold: stop the rotation
    until resumed. resume: restart a held or escalated one. confirm: the person vouches that the
    partner installed the key. rotate: start a rotation now. rotate_compromised: the same, for a
    key that leaked. `at` is null for now, or a local time such as 2027-03-01T09:00.
    """

    action: Literal["remind", "probe", "hold", "resume", "confirm", "rotate", "rotate_compromised"]
    at: LocalTime | None

    def build(self, work: Work, connection: int) -> do.Action:
        action = _PLAIN[self.action](connection)
        return do.Later(_zoned(work, self.at), action) if self.at else action


class PauseReminders(OnConnections):
    """The partner promised a date: send no reminder until then."""

    until: Day

    def build(self, work: Work, connection: int) -> do.Action:
        return do.Hold(connection, self.until)


class CancelRotation(OnConnections):
    """Give up the rotation under way, and try again on that day."""

    next_attempt_on: Day

    def build(self, work: Work, connection: int) -> do.Action:
        return do.Cancel(connection, self.next_attempt_on)


class AgreeTime(OnConnections):
    """Record the local time agreed with the partner for the switch. It still needs its approval."""

    at: LocalTime

    def build(self, work: Work, connection: int) -> do.Action:
        return do.Schedule(connection, _zoned(work, self.at))


class Note(OnConnections):
    """Write the person's note in the journal."""

    text: str

    def build(self, work: Work, connection: int) -> do.Action:
        return do.Note(connection, guards.for_the_team(self.text))


class Draft(OnConnections):
    """Prepare a mail to the partner, in their language, for a person to read and send. Only the
    body: no greeting, signature, key, fingerprint, link, address or telephone number.
    """

    text: Annotated[str, Field(max_length=2000)]

    def build(self, work: Work, connection: int) -> do.Action:
        if not guards.fit_for_a_partner(self.text):
            raise Refusal("claude.unfit_draft")
        return do.Write(connection, "draft", guards.for_the_team(self.text))


class Change(BaseModel):
    model_config = ConfigDict(extra="forbid")
    field: Literal["contacts", "expires_on", "language", "direction", "host", "port", "account"]
    value: str


class Edit(Tool):
    """Change one connection's details. `contacts` takes the whole new list, comma-separated."""

    connection: str
    changes: Annotated[list[Change], Field(min_length=1)]

    def use(self, work: Work, errand: Errand) -> Json:
        number = connections.named(work.tx, self.connection)
        fields = _fields(self.changes, errand, connections.get(work.tx, number).contacts)
        return errand.ask_for(work, [do.Set(number, fields)])


class Add(Tool):
    """Add a partner's connection. `details` takes the same fields as `edit`."""

    partner: str
    expires_on: Day
    details: list[Change]

    def use(self, work: Work, errand: Errand) -> Json:
        given = {"partner": self.partner, "expires_on": self.expires_on.isoformat()}
        return errand.ask_for(work, [do.Add(_fields(self.details, errand, ()) | given)])


class Unschedule(Tool):
    """Call off a scheduled action, by the number that `pending` gives."""

    number: Annotated[int, Field(ge=1, lt=2**31)]

    def use(self, work: Work, errand: Errand) -> Json:
        return errand.ask_for(work, [do.Unschedule(self.number)])


class Scan(Tool):
    """Run the daily scan now."""

    def use(self, work: Work, errand: Errand) -> Json:
        return errand.ask_for(work, [do.Scan()])


def _zoned(work: Work, moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=work.now.tzinfo)


def _fields(changes: list[Change], errand: Errand, contacts: tuple[str, ...]) -> Json:
    """An address or a host comes from a person, never from the model."""
    fields: Json = {change.field: change.value.strip() for change in changes}
    words = errand.own_words.lower()
    if "contacts" in fields:
        fields["contacts"] = fields["contacts"].lower().replace(",", " ").split()
    known = {*contacts, *(found.lstrip("'`*.") for found in ADDRESS.findall(words))}
    invented = [address for address in fields.get("contacts", ()) if address not in known]
    if fields.get("host", "").lower() not in words:
        invented.append(fields["host"])
    if invented:
        raise Refusal("claude.not_given", value=invented[0])
    return fields


TOOLS: dict[str, type[Tool]] = {
    "find": Find,
    "history": History,
    "pending": Pending,
    "show": Show,
    "act": Act,
    "pause_reminders": PauseReminders,
    "cancel_rotation": CancelRotation,
    "agree_time": AgreeTime,
    "note": Note,
    "draft": Draft,
    "edit": Edit,
    "add": Add,
    "unschedule": Unschedule,
    "scan": Scan,
}
