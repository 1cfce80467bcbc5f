"""iCalendar invitations (RFC 5546)."""

from datetime import UTC, timedelta

from bot.config import Person
from bot.locales.texts import Texts
from bot.rotation.effects import Invitation
from bot.store import connections
from bot.store.work import Work
from bot.views.message import Message

_LENGTH = timedelta(minutes=30)


def invitation(work: Work, t: Texts, topic: Invitation, person: Person) -> Message:
    from icalendar import Calendar, Event

    name = connections.get(work.tx, topic.connection).name
    summary, _, description = t(f"calendar.{topic.occasion}", name=name).partition("\n")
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
    calendar = Calendar(version="2.0", prodid="-//Releve//EN", method=method)
    calendar.add_component(event)
    title = t("calendar.title", summary=summary, at=topic.at, cancelled=topic.cancelled)
    return Message(title, description, invitation=(method, calendar.to_ical()))
