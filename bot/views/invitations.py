"""iCalendar: invitations (RFC 5546), and the year's expiries."""

from datetime import UTC, timedelta

from bot.config import Person
from bot.locales.texts import Texts
from bot.rotation.effects import Invitation
from bot.store import connections, journal
from bot.store.work import Work
from bot.views.message import Message

_LENGTH = timedelta(minutes=30)
_PRODUCT = "-//Releve//EN"


def invitation(work: Work, t: Texts, topic: Invitation, person: Person) -> Message:
    from icalendar import Calendar, Event

    name = connections.get(work.tx, topic.connection).name
    summary, _, description = t(f"calendar.{topic.occasion}", name=name).partition("\n")
    if topic.cancelled:
        description = t("calendar.cancelled")
    method = "CANCEL" if topic.cancelled else "REQUEST"
    event = Event()
    event.add("uid", topic.uid)
    event.add("sequence", topic.sequence)
    event.add("dtstamp", work.now.astimezone(UTC))
    event.add("dtstart", topic.at.astimezone(UTC))
    event.add("dtend", topic.at.astimezone(UTC) + _LENGTH)
    event.add("summary", summary)
    event.add("description", description)
    event.add("status", "CANCELLED" if topic.cancelled else "CONFIRMED")
    event.add("organizer", f"mailto:{work.settings.mail.address}")
    event.add("attendee", f"mailto:{person.email}", {"RSVP": "FALSE"})
    calendar = Calendar(version="2.0", prodid=_PRODUCT, method=method)
    calendar.add_component(event)
    title = t("calendar.title", summary=summary, at=topic.at, cancelled=topic.cancelled)
    return Message(title, description, invitation=(method, calendar.to_ical()))


def expiries(work: Work, t: Texts) -> bytes:
    """An all-day entry for each key that is overdue or expires within a year."""
    from icalendar import Calendar, Event

    calendar = Calendar(version="2.0", prodid=_PRODUCT)
    calendar.add("x-wr-calname", t("table.calendar"))
    revision = journal.head(work.tx).seq  # It only rises, so a newer file moves an entry in place.
    for connection in sorted(connections.everyone(work.tx), key=lambda one: one.expires_on):
        if (connection.expires_on - work.today).days > 366:
            break
        starts_on = work.policy.starts_on(connection)
        words = t("table.expiry", connection=connection, starts_on=starts_on)
        summary, _, description = words.partition("\n")
        event = Event()
        event.add("uid", f"expiry-{connection.id}-{work.settings.mail.address}")
        event.add("sequence", revision)
        event.add("dtstamp", work.now.astimezone(UTC))
        event.add("dtstart", connection.expires_on)
        event.add("dtend", connection.expires_on + timedelta(days=1))
        event.add("summary", summary)
        event.add("description", description)
        event.add("transp", "TRANSPARENT")
        calendar.add_component(event)
    return bytes(calendar.to_ical())
