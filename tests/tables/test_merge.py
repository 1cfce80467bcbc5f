"""Who owns which cell, and what waits for a click."""

from datetime import date

import pytest

from bot.keys.private import generate
from bot.rotation import actions as do
from bot.rotation.model import Algorithm, Basis, Status
from bot.sync import notes
from tests.desk import APPROVER, OPERATOR

NOTES = "Notes échange"


async def answer(team, click, by=OPERATOR):
    [proposal] = team.desk.proposals()
    await team.desk.do(click(proposal.id), by)
    await team.sync.tick()


async def approved(team):
    await team.desk.do(do.Scan())
    await team.desk.do(do.Confirm(team.acme))
    await team.desk.approve(team.acme)
    await team.sync.tick()


async def test_filling_a_blank_contact_needs_no_click(team):
    assert team.case("Acme").connection.contacts == ("sftp@acme.example",)
    assert team.desk.proposals() == []


async def test_status_dates_and_count_are_pushed_without_waiting_for_a_poll(team):
    await team.desk.do(do.Scan())
    await team.sync.tick()
    row = team.table.row("Acme")
    assert (row["Statut"], row["Date email envoyé"]) == ("Email envoyé", "2027-01-04")

    await team.desk.do(do.Remind(team.acme))
    await team.sync.tick()
    row = team.table.row("Acme")
    assert (row["Statut"], row["Nombre relances"]) == ("En attente", 1)


async def test_a_table_in_step_costs_one_call_a_poll(team):
    await approved(team)
    await team.poll()
    team.airtable.calls.clear()
    await team.poll()
    await team.sync.tick()
    assert [method for method, _ in team.airtable.calls] == ["GET"]


async def test_activation_and_rollback_write_the_expiry_date(team):
    await approved(team)
    await team.desk.do(do.Done(team.acme))
    await team.sync.tick()
    row = team.table.row("Acme")
    assert (row["Statut"], row["Date expiration"]) == ("Activé", "2028-01-04")
    assert "vouched" in row["Relève follow-up"]

    await team.desk.do(do.Rollback(team.acme))
    await team.desk.do(do.Done(team.acme))
    await team.sync.tick()
    assert team.table.row("Acme")["Date expiration"] == "2027-02-20"


async def test_an_edit_to_the_old_expiry_date_does_not_undo_an_activation(team):
    await approved(team)
    team.table.edit("Acme", {"Date expiration": "2027-02-01"})
    await team.desk.do(do.Done(team.acme))
    await team.sync.tick()
    assert team.case("Acme").connection.expires_on == date(2028, 1, 4)
    assert team.table.row("Acme")["Date expiration"] == "2028-01-04"


async def test_edits_on_both_sides_to_different_fields_are_all_kept(team):
    team.desk.act(do.Set(team.acme, {"language": "fr"}))
    await team.type("Acme", {"Partenaire": "Acme Group", "Date expiration": "2027-02-10"})
    connection = team.case("Acme Group").connection
    assert (connection.id, connection.expires_on) == (team.acme, date(2027, 2, 10))
    assert team.table.row("Acme Group")["Language"] == "fr"


@pytest.mark.parametrize(
    ("column", "cell", "field", "value"),
    [
        ("Host", "sftp.acme.example", "host", "sftp.acme.example"),
        ("Port", 2222, "port", 2222),
        ("Account", "bank", "account", "bank"),
        ("Direction", "Inbound", "direction", "inbound"),
        ("Protocol", "PGP", "protocol", "pgp"),
        ("Target", "manual", "target", "manual"),
        ("Test", True, "test", True),
        ("Contact email", "other@acme.example", "contacts", ("other@acme.example",)),
        ("Contact email", None, "contacts", ()),
        ("Date expiration", "2027-02-21", "expires_on", date(2027, 2, 21)),
    ],
)
async def test_an_edit_that_could_redirect_a_key_waits_for_a_click(
    team, column, cell, field, value
):
    before = team.case("Acme").connection
    await team.type("Acme", {column: cell})
    assert team.case("Acme").connection == before
    assert team.table.row("Acme").get(column) == cell

    await answer(team, do.Accept)
    assert getattr(team.case("Acme").connection, field) == value
    assert team.table.row("Acme").get(column) == cell


async def test_a_batch_is_one_question_asked_once_and_a_rejection_puts_the_cells_back(team):
    team.table.add({"Partenaire": "Beta", "Date expiration": "2027-09-01"})
    await team.poll()
    team.table.edit("Beta", {"Host": "beta.example"})
    await team.type("Acme", {"Contact email": "thief@else.example"})
    await team.poll()
    [card] = [text for text in team.desk.told(OPERATOR) if "need a click" in text]
    assert "beta.example" in card
    assert "thief@else.example" in card

    await answer(team, do.Reject)
    await team.poll()
    assert team.table.row("Acme")["Contact email"] == "sftp@acme.example"
    assert "Host" not in team.table.row("Beta")
    assert team.desk.proposals() == []


async def test_an_edit_made_after_the_card_is_not_covered_by_its_click(team):
    await team.type("Acme", {"Host": "sftp.acme.example"})
    team.table.edit("Acme", {"Host": "thief.example"})
    await answer(team, do.Accept)
    assert team.case("Acme").connection.host == "sftp.acme.example"
    assert team.desk.proposals()[0].actions == (do.Set(team.acme, {"host": "thief.example"}),)


async def test_an_edit_that_is_undone_withdraws_its_question(team):
    await team.type("Acme", {"Host": "sftp.acme.example"})
    await team.type("Acme", {"Host": None})
    assert team.desk.proposals() == []


async def test_whoever_accepts_a_new_contact_cannot_approve_the_key(team):
    await team.type("Acme", {"Contact email": "other@acme.example"})
    await team.desk.wait(days=3)
    [edits] = [p for p in team.desk.proposals() if p.reason == "airtable.edits"]
    await team.desk.do(do.Accept(edits.id), APPROVER)
    assert team.case("Acme").barred == {APPROVER}


async def test_an_edit_that_would_be_refused_is_an_alert_and_not_a_question(team):
    await team.type("Acme", {"Target": "simulated"})
    assert team.desk.proposals() == []
    assert "simulated" in team.alerts()[-1]


async def test_a_new_row_with_a_host_waits_whole_and_keeps_its_work_in_progress(team):
    row = {"Date expiration": "2027-02-01", "Statut": "En attente", "Host": "beta.example"}
    team.table.add({"Partenaire": "Beta", NOTES: "By phone."} | row)
    await team.poll()
    assert team.case("Beta") is None

    await answer(team, do.Accept)
    beta = team.case("Beta")
    assert (beta.connection.host, beta.connection.notes) == ("beta.example", "By phone.")
    assert (beta.status, beta.open.lacks_adopted_key) == (Status.WAITING, True)
    assert len(team.table.rows) == 2


async def test_a_rejected_new_row_is_asked_again_only_once_it_changes(team):
    team.table.add({"Partenaire": "Beta", "Date expiration": "2027-02-01", "Host": "b.example"})
    await team.poll()
    await answer(team, do.Reject)
    await team.poll()
    assert (team.case("Beta"), team.desk.proposals()) == (None, [])
    await team.type("Beta", {"Host": "beta.example"})
    assert len(team.desk.proposals()) == 1


async def test_a_second_row_of_a_partner_is_another_connection(team):
    team.table.add({"Partenaire": "ACME", "Date expiration": "2027-05-01", "Direction": "Inbound"})
    await team.poll()
    await answer(team, do.Accept)
    assert team.case("ACME / inbound").connection.inbound
    assert [row.get("Label") for row in team.table.rows] == [None, "inbound"]


async def test_deleting_a_row_and_typing_it_again_does_not_replace_the_contact(team):
    team.table.records.clear()
    cells = {"Date expiration": "2027-02-20", "Contact email": "thief@else.example"}
    team.table.add({"Partenaire": "Acme"} | cells)
    await team.poll()
    assert team.case("Acme").connection.contacts == ("sftp@acme.example",)
    assert [proposal.reason for proposal in team.desk.proposals()] == ["airtable.edits"]


@pytest.mark.parametrize("typed", ["Activé", "Actif", "Confirmé partenaire"])
async def test_a_typed_status_activates_nothing_and_asks_what_happened(team, typed):
    await team.desk.do(do.Scan())
    await team.sync.tick()
    await team.type("Acme", {"Statut": typed})
    await team.poll()
    assert team.case("Acme").status is Status.EMAILED
    assert team.table.row("Acme")["Statut"] == "Email envoyé"
    assert sum("What happened?" in text for text in team.desk.told(OPERATOR)) == 1

    await answer(team, do.Accept)
    case = team.case("Acme")
    assert (case.status, case.latest.confirmation) == (Status.CONFIRMED, Basis.VOUCHED)
    assert not case.approved


async def test_a_status_typed_with_no_rotation_can_only_be_noted(team):
    await team.type("Acme", {"Statut": "Activé"})
    await answer(team, do.Accept)
    assert team.case("Acme").status is Status.NEW
    assert "the table said status “Activated”" in team.table.row("Acme")[NOTES]


async def test_notes_get_a_dated_line_and_keep_what_was_typed_a_moment_before(team):
    before = team.table.row("Acme")[NOTES]
    team.table.edit("Acme", {NOTES: f"Call first.\n{before}\nThey are slow."})
    team.desk.act(do.Note(team.acme, "Rang them."))
    await team.sync.tick()
    assert team.table.row("Acme")[NOTES] == (
        f"Call first.\n{before}\nThey are slow.\n2027-01-04 13:00 · note: Rang them."
    )
    assert team.case("Acme").connection.notes == "Call first.\nThey are slow."


async def test_notes_changed_on_both_sides_lose_nothing(team):
    team.desk.act(do.Set(team.acme, {"notes": "From a file."}))
    await team.type("Acme", {NOTES: "From the table."})
    await team.poll()
    assert team.case("Acme").connection.notes == "From the table.\nFrom a file."
    assert notes.typed(team.table.row("Acme")[NOTES]) == "From the table.\nFrom a file."


async def test_full_notes_lose_our_oldest_lines_and_none_of_theirs(team):
    old = [f"2026-01-01 08:00 · line {number} {'x' * 80}" for number in range(900)]
    team.table.edit("Acme", {NOTES: "\n".join(["Typed first.", *old, "Typed last."])})
    team.desk.act(do.Note(team.acme, "Newest."))
    await team.sync.tick()
    cell = team.table.row("Acme")[NOTES]
    assert len(cell) <= notes.ROOM
    assert notes.typed(cell) == "Typed first.\nTyped last."
    assert (old[0] in cell, old[-1] in cell, cell.endswith("Newest.")) == (False, True, True)


async def test_a_private_key_pasted_in_the_notes_is_neither_stored_nor_written_back(team):
    private = generate(Algorithm.ED25519).private
    team.table.edit("Acme", {NOTES: f"Theirs:\n{private}"})
    team.desk.act(do.Note(team.acme, "Seen."))
    await team.sync.tick()
    assert "PRIVATE KEY" not in team.case("Acme").connection.notes + team.table.row("Acme")[NOTES]


async def test_the_steps_of_other_protocols_are_left_to_people(team):
    await team.type("Acme", {"Protocol": "PGP"})
    await answer(team, do.Accept)
    await team.type("Acme", {"Statut": "Activé"})
    assert (team.table.row("Acme")["Statut"], team.desk.proposals()) == ("Activé", [])


async def test_the_table_is_read_again_before_a_scan_mails_anyone(team):
    await team.desk.do(do.Scan())
    team.table.add({"Partenaire": "Beta", "Date expiration": "2027-02-01"})
    await team.poll()
    team.desk.act(do.Set(team.case("Beta").connection.id, {"algorithm": "ed25519"}))
    team.table.edit("Beta", {"Contact email": "Ops <ops@beta.example>"})
    await team.desk.wait(days=1)
    assert len(team.desk.mails_to("ops@beta.example")) == 1


async def test_a_large_table_is_merged_to_its_last_row_and_asks_for_one_click(make_team, airtable):
    table, team = airtable.original(), make_team()
    for number in range(260):
        table.add({"Partenaire": f"P{number:03}", "Date expiration": "2027-12-01"})
    await team.set_up()
    for partner in "P000", "P259":
        table.edit(partner, {"Host": "sftp.example", "Date expiration": "2027-11-01"})
    await team.poll()
    assert {str(team.case(name).connection.expires_on) for name in ("P000", "P259")} == {
        "2027-11-01"
    }
    [asked] = [one for one in team.desk.proposals() if one.reason == "airtable.edits"]
    assert [action.fields for action in asked.actions] == [{"host": "sftp.example"}] * 2
