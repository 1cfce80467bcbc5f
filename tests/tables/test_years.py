"""The team's own table, lived in for a busy month and for two years."""

from datetime import date, timedelta

from bot.faults import Refusal
from bot.rotation import actions as do
from bot.rotation.model import Approval, Basis
from bot.store import rotations
from bot.sync import allowance
from tests.desk import APPROVER, OPERATOR, SECURITY

COLUMNS = ("Partenaire", "Date expiration", "Statut", "Date email envoyé", "Nombre relances")
ROWS = [
    ("Fresh", "2026-09-15", "Nouveau", None, 0),
    ("Halfway", "2024-08-20", "En attente", "2024-06-02", 1),
    ("Recent", "2027-07-10", "Activé", "2026-02-25", 0),
    ("Forgotten", "2024-10-01", "Actif", "2024-06-04", 0),
    ("Silent", "2024-07-18", "Escalade", "2024-06-08", 3),
]
AWAY = (date(2027, 1, 6), date(2027, 1, 20))
CLICKED = ("first_scan", "adoption", "reply_unproven", "removal_claimed")


def all_cases(desk):
    return desk.store.read(lambda work: work.cases())


async def working_day(desk):
    """Partners answer what they were last asked, and the team does what it is asked to."""
    hand = SECURITY if AWAY[0] <= desk.clock.now.date() < AWAY[1] else OPERATOR
    clicks = [do.Accept(p.id) for p in desk.proposals() if p.reason in CLICKED]
    for case in (case for case in all_cases(desk) if case.open and not case.open.stopped):
        number, rotation = case.connection.id, case.open
        asked = rotation.release_asked_at if rotation.activation else not rotation.confirmation
        if rotation.operation_by_hand:
            clicks.append(do.Done(number))
        elif case.request and case.request.state is Approval.PENDING:
            await desk.approve(number, APPROVER)
        elif asked and rotation.new_key and rotation.emailed_to and not case.questions:
            await desk.reply(number)
    for click in clicks:
        try:
            await desk.do(click, hand)
        except Refusal as refusal:
            assert refusal.code in ("refusal.operators_click", "refusal.not_operator")
            assert hand != OPERATOR


async def test_two_years_from_the_original_table(make_team, airtable):
    table = airtable.original()
    for row in ROWS:
        table.add(dict(zip(COLUMNS, row, strict=True)) | {"Notes échange": "Sans incident."})
    b2bi = {"b2bi": {"kind": "manual", "platform": "Axway B2Bi"}}
    team = make_team(language="fr", targets=b2bi, activation={"default_target": "b2bi"})
    desk = team.desk
    await team.set_up()
    for case in all_cases(desk):  # RSA keys would take most of this test's time.
        desk.act(do.Set(case.connection.id, {"algorithm": "ed25519"}))
    await desk.wait(minutes=1)
    assert [mail["To"] for mail in desk.mails if "@team." not in mail["To"]] == []
    for name, *_ in ROWS:
        table.edit(name, {"Email contact": f"Flux <sftp@{name.lower()}.example>"})

    while desk.clock.now.date() < date(2029, 1, 4):
        busy = any(case.open and not case.open.stopped for case in all_cases(desk))
        await desk.wait(hours=24 * (1 if busy or desk.proposals() else 20))
        await working_day(desk)
        await team.sync.tick()
    await team.poll()

    history = desk.store.read(lambda work: rotations.history(work.tx))
    for name in ("Fresh", "Halfway", "Recent", "Forgotten"):
        connection, row = team.case(name).connection, table.row(name)
        ours = [r for r in history if r.connection_id == connection.id and r.retired_at]
        assert len(ours) >= 2
        assert {rotation.activation for rotation in ours} == {Basis.VOUCHED}
        assert row["Date expiration"] == connection.expires_on.isoformat() > "2029-01-04"
        assert row["Notes échange"].startswith("Sans incident.\n")
        assert row["Notes échange"].count("rotation terminée") == len(ours)
    silent = table.row("Silent")
    assert (silent["Statut"], silent["Nombre relances"]) == ("Escalade", 3)
    assert SECURITY in silent["Suivi Relève"]
    assert desk.mails_to("silent.example") == []
    during = [e for e in desk.journal("activated") if AWAY[0] <= e.at.date() < AWAY[1]]
    assert {entry.actor for entry in during} == {SECURITY}


async def test_a_month_of_65_rows_fits_the_free_plan(make_team, airtable):
    """A fifth of the year's rotations, and someone who keeps typing all month."""
    table = airtable.original()
    for number in range(65):
        expires = date(2027, 3, 2) + timedelta(days=number * 2 if number < 13 else 200)
        table.add({"Partenaire": f"P{number}", "Date expiration": expires.isoformat()})
    team = make_team()
    desk = team.desk
    desk.clock.now -= timedelta(days=3, hours=9)  # Midnight on the 1st.
    table.add_column("Contact", "email")
    table.add_column("Algorithm", "singleLineText")
    for number in range(65):
        table.edit(f"P{number}", {"Contact": f"a@p{number}.example", "Algorithm": "ed25519"})
    await team.set_up()

    while (desk.clock.now + timedelta(hours=2)).month == 1:
        await team.poll()
        if desk.clock.now.hour == 8:
            await desk.wait(minutes=1)
            desk.clock.now -= timedelta(minutes=1)
            await team.sync.tick()
        if desk.clock.now.hour == 10:
            await working_day(desk)
            await team.sync.tick()
            table.edit("P63", {"Notes échange": f"Typed on {desk.clock.now.date()}."})
    print(f"Airtable calls in the month: {len(airtable.calls)}")
    assert len(airtable.calls) == desk.store.read(allowance.spent) < allowance.FREE_PLAN
    assert sum(row.get("Statut") == "Activé" for row in table.rows) >= 10


async def test_pushes_wait_for_the_poll_once_they_would_break_the_allowance(team):
    team.desk.store.write(allowance.spend, 300)
    team.airtable.calls.clear()
    await team.desk.do(do.Scan())
    await team.sync.tick()
    assert team.airtable.calls == []
    await team.poll()
    assert team.table.row("Acme")["Statut"] == "Email envoyé"
