"""Windows, freezes, holidays, agreed times, and what reaches people's calendars."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from icalendar import Calendar

from bot.faults import Refusal
from bot.rotation import actions as do
from bot.rotation.model import Status
from bot.views.invitations import expiries
from bot.views.message import texts_for
from tests.desk import APPROVER

PARIS = ZoneInfo("Europe/Paris")
REHEARSAL = {"test": True, "target": "simulated"}


def paris(*moment):
    return datetime(2027, *moment, tzinfo=PARIS)


def invitations(desk, address="operator@team.example"):
    """(method, event) of each, in the order sent."""
    parts = (part for mail in desk.mails_to(address) for part in mail.walk())
    parts = [part for part in parts if part.get_content_type() == "text/calendar"]
    calendars = [Calendar.from_ical(part.get_content()) for part in parts]
    assert [part.get_param("method") for part in parts] == [one["method"] for one in calendars]
    return [(str(one["method"]), one.events[0]) for one in calendars]


async def until(desk, moment):
    desk.clock.now = moment.astimezone(UTC) - timedelta(seconds=1)
    await desk.wait(seconds=1)


async def goes_live_at(desk, number, moment):
    await until(desk, moment.astimezone(UTC) - timedelta(minutes=1))
    assert desk.case(number).status is Status.CONFIRMED
    await until(desk, moment)
    assert desk.case(number).status is Status.ACTIVATED


async def test_an_approved_activation_waits_for_its_window_and_the_card_says_when(make_desk):
    desk = make_desk(policy={"activation_windows": ["tue,thu 20:00-23:00"]})
    acme = await desk.confirmed(**REHEARSAL)
    assert "5 January 2027, 20:00" in desk.told(APPROVER)[-1]
    await desk.approve(acme)
    await goes_live_at(desk, acme, paris(1, 5, 20))
    assert [(method, event.start) for method, event in invitations(desk)] == [
        ("REQUEST", paris(1, 5, 20))
    ]


async def test_a_connections_window_replaces_the_teams_and_both_their_freezes_hold(make_desk):
    policy = {
        "activation_windows": ["mon 9:00-18:00"],
        "freeze_periods": ["2027-01-01..2027-01-08"],
    }
    desk = make_desk(policy=policy)
    acme = await desk.confirmed(window="mer 22h-02h", freeze="2027-01-13", **REHEARSAL)
    await desk.approve(acme)
    await goes_live_at(desk, acme, paris(1, 14))


@pytest.mark.parametrize(
    ("freeze", "opens"),
    [
        ("2027-01-04..2027-01-06", paris(1, 7, 8)),
        ("2027-01-04..2027-01-08", paris(1, 11, 8)),
        ("2027-01-11; 2027-01-04..2027-01-08", paris(1, 12, 8)),
    ],
)
async def test_without_a_window_a_freeze_holds_until_the_team_is_back(desk, freeze, opens):
    acme = await desk.confirmed(freeze=freeze, **REHEARSAL)
    await desk.approve(acme)
    await goes_live_at(desk, acme, opens)
    assert [(method, event.start) for method, event in invitations(desk)] == [("REQUEST", opens)]


@pytest.mark.parametrize(
    ("approved", "window", "opens"),
    [
        (paris(3, 26, 9), "sun 20:00-22:00", datetime(2027, 3, 28, 18, tzinfo=UTC)),
        (paris(3, 26, 9), "sun 02:30-04:00", datetime(2027, 3, 28, 1, 30, tzinfo=UTC)),
        (paris(10, 29, 9), "sun 02:30-04:00", datetime(2027, 10, 31, 0, 30, tzinfo=UTC)),
    ],
)
async def test_a_window_follows_the_wall_clock_across_a_change(desk, approved, window, opens):
    desk.clock.now = approved
    acme = await desk.confirmed(window=window, **REHEARSAL)
    await desk.approve(acme)
    await goes_live_at(desk, acme, opens)
    assert [(method, event.start) for method, event in invitations(desk)] == [("REQUEST", opens)]


async def test_an_agreed_time_in_the_repeated_hour_is_kept_and_invited_once(desk):
    desk.clock.now = paris(10, 29, 9)
    acme = await desk.confirmed(**REHEARSAL)
    await desk.do(do.Schedule(acme, paris(10, 31, 2, 30)))
    assert len(invitations(desk)) == 1
    await desk.approve(acme)
    await goes_live_at(desk, acme, paris(10, 31, 2, 30))
    assert len(invitations(desk)) == 1


async def test_an_invitation_is_moved_and_cancelled_in_place(desk):
    acme = await desk.confirmed("Acme", label="paie, été; nord")
    await desk.do(do.Schedule(acme, paris(1, 7, 21)))
    await desk.do(do.Schedule(acme, paris(1, 8, 6)))
    await desk.do(do.Cancel(acme, date(2027, 2, 1)))
    sent = invitations(desk)
    assert [(method, e["sequence"], e["status"], e.start) for method, e in sent] == [
        ("REQUEST", 0, "CONFIRMED", paris(1, 7, 21)),
        ("REQUEST", 1, "CONFIRMED", paris(1, 8, 6)),
        ("CANCEL", 2, "CANCELLED", paris(1, 8, 6)),
    ]
    assert len({event["uid"] for _, event in sent}) == 1
    event = sent[0][1]
    assert event["summary"].endswith("Acme / paie, été; nord")
    assert (event["organizer"], event["attendee"]) == (
        "mailto:mft@team.example",
        "mailto:operator@team.example",
    )


async def test_an_agreed_time_is_refused_in_a_freeze(desk):
    acme = await desk.confirmed(freeze="2027-01-07..2027-01-09")
    with pytest.raises(Refusal, match="frozen"):
        desk.act(do.Schedule(acme, paris(1, 9, 23)))


async def test_day_seven_invites_to_the_escalation_and_a_confirmation_cancels_it(desk):
    acme = await desk.emailed()
    await desk.wait(days=7)
    await desk.do(do.Confirm(acme))
    sent = invitations(desk, "security@team.example")
    assert [(method, event.start) for method, event in sent] == [
        ("REQUEST", paris(1, 14, 8)),
        ("CANCEL", paris(1, 14, 8)),
    ]


async def test_no_reminder_leaves_on_a_public_holiday(make_desk):
    desk = make_desk(policy={"holidays": "FR"})
    desk.clock.now = paris(5, 3, 9)  # Three days before Ascension Day.
    acme = await desk.emailed()
    await desk.wait(days=3)
    assert desk.case(acme).reminders == 0
    await desk.wait(days=1)
    assert desk.case(acme).reminders == 1


def test_the_years_expiries_are_all_day_entries_that_move_in_place(desk):
    def written():
        return Calendar.from_ical(desk.store.read(expiries, texts_for(desk.settings))).events

    acme = desk.add("Acme")
    desk.add("Overdue", days=-3, protocol="pgp")
    desk.add("Distant", days=400)
    overdue, before = written()
    assert (overdue["summary"], overdue.start) == ("PGP key expires: Overdue", date(2027, 1, 1))
    desk.act(do.Set(acme, {"expires_on": "2027-03-01"}))
    _, after = written()
    assert (after["uid"], after.start) == (before["uid"], date(2027, 3, 1))
    assert after["sequence"] > before["sequence"]
