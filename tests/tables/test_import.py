"""Importing, adopting work in progress, and exporting."""

import csv
import zipfile
from datetime import date

import pytest

from bot.agents.importing import import_sheet
from bot.agents.scan import plan
from bot.agents.technical import custody
from bot.config_file import load as load_settings
from bot.faults import Refusal
from bot.keys.private import generate
from bot.rotation import actions as do
from bot.rotation.model import Algorithm, Basis, Status
from bot.tables import files, writing
from bot.views import table
from bot.views.message import texts_for
from tests.desk import APPROVER, OPERATOR, SETTINGS_FILE

BEGUN = """\
#,Partenaire,Email contact,Date expiration,Statut,Date email envoyé,Date activation B2Bi,Nb relances
1,Fresh,a@fresh.example,15/9/2027,Nouveau,—,—,0
2,Waiting,a@waiting.example,20/2/2027,En attente,28/11/2026,—,1
3,Confirmed,a@confirmed.example,20/2/2027,Confirmé partenaire,28/11/2026,—,0
4,Late,a@late.example,1/10/2024,Actif,4/6/2023,7/6/2023,0
5,Stuck,a@stuck.example,18/7/2027,Escalade,8/6/2026,—,3
"""


def load(desk, text, by=OPERATOR, **options):
    sheet = files.read(text.encode() if isinstance(text, str) else text, desk.settings)
    return desk.store.write(lambda work: import_sheet(work.by(desk.actor(by)), sheet, **options))


def cases(desk):
    return {case.connection.name: case for case in desk.store.read(lambda work: work.cases())}


def refused(desk, text, **options):
    with pytest.raises(Refusal) as raised:
        load(desk, text, **options)
    return texts_for(desk.settings).refusal(raised.value).splitlines()


def test_import_and_export_at_the_terminal(releve, tmp_path):
    (tmp_path / "releve.toml").write_text(SETTINGS_FILE)
    (tmp_path / "team.csv").write_text(BEGUN)
    assert "Added: 5; changed: 0" in releve("import", "team.csv").stdout
    assert "not an earlier export" in releve("export", "team.csv", ok=False).stderr
    assert (tmp_path / "team.csv").read_text() == BEGUN
    releve("export", "out.xlsx")
    sheet = files.read(
        (tmp_path / "out.xlsx").read_bytes(), load_settings(tmp_path / "releve.toml")
    )
    assert [row.progress.reminders for row in sheet.rows] == [0, 0, 0, 3, 1]


async def test_an_import_mails_nobody_and_the_first_plan_shows_the_work_in_progress(desk):
    load(desk, BEGUN)
    await desk.settle()
    assert (desk.mails, desk.messages) == ([], [])
    steps = [
        (p.case.connection.name, p.step.action.kind, p.step.reason) for p in desk.store.read(plan)
    ]
    assert steps == [
        ("Confirmed", "ask_adoption", "key_never_seen"),
        ("Late", "start", "overdue"),
        ("Late", "alert_expiry", "expired"),
        ("Waiting", "ask_adoption", "key_never_seen"),
    ]
    late = cases(desk)["Late"].latest
    assert (late.activation, late.confirmed_at, late.retired_at) == (Basis.TABLE, None, None)


async def test_a_key_that_we_never_saw_is_asked_about_once_and_never_chased(desk):
    load(desk, "\n".join(BEGUN.splitlines()[:4]))
    await desk.do(do.Scan())
    await desk.wait(days=15)
    assert (desk.mails_to("waiting.example"), desk.mails_to("confirmed.example")) == ([], [])
    assert [entry.facts["reason"] for entry in desk.journal("proposed")] == ["adoption"] * 2
    assert desk.journal("approval_requested") == []

    waiting, pair = cases(desk)["Waiting"], generate(Algorithm.ED25519)
    desk.store.write(lambda work: custody.attach(work.by(desk.actor()), waiting, pair))
    await desk.wait(days=3)
    assert len(desk.mails_to("waiting.example")) == 1


def test_a_dry_run_and_a_second_import_change_nothing(desk):
    assert len(load(desk, BEGUN, dry_run=True).added) == 5
    assert (cases(desk), desk.journal()) == ({}, [])
    load(desk, BEGUN)
    before = cases(desk), desk.journal()
    assert load(desk, BEGUN).unchanged == 5
    assert (cases(desk), desk.journal()) == before


def test_every_bad_row_is_listed_and_nothing_is_imported(desk):
    desk.add("Acme")
    before = cases(desk)
    lines = refused(
        desk,
        "Partner,Expiry,Contact,Status,Target\n"
        "Acme,1/3/2027,new@acme.example\n"
        "Good,1/3/2027\n"
        "\n"
        "Bad,soon,nobody,Done?\n"
        ",1/3/2027\n"
        "GOOD,1/4/2027\n"
        "Elsewhere,1/3/2027,,,moon\n"
        "Comma, Inc,1/3/2027,a@b.example,New,manual\n"
        'Open,1/3/2027,"a@b.example\n'
        "Swallowed,1/3/2027\n",
    )
    assert [line.partition(":")[0] for line in lines] == [
        *("Row 5, column “Contact”", "Row 5, column “Expiry”", "Row 5, column “Status”"),
        *("Row 6", "Row 7", "Row 8", "Row 9", "Row 10", "Nothing was imported."),
    ]
    assert "Same connection as row 3" in lines[4]
    assert cases(desk) == before


def test_only_an_operator_imports(desk):
    with pytest.raises(Refusal, match="not_operator"):
        load(desk, BEGUN, by=APPROVER)


async def test_an_old_file_undoes_neither_a_status_nor_an_expiry_nor_a_later_detail(desk):
    old = "Partner,Expiry,Status,Contact,Host\nacme,23/2/2027,Escalade,,\n"
    acme = await desk.confirmed()
    await desk.approve(acme)
    await desk.do(do.Done(acme))
    before = desk.case(acme)
    assert load(desk, old).outdated == [before.connection]
    assert desk.case(acme) == before
    assert (before.status, before.connection.expires_on) == (Status.ACTIVATED, date(2028, 1, 4))


async def test_a_file_saved_before_a_rollback_does_not_postpone_the_old_key(desk):
    acme = await desk.confirmed()
    await desk.approve(acme)
    await desk.do(do.Done(acme))
    saved = writing.as_csv(desk.store.read(table.rows), desk.settings)
    await desk.do(do.Rollback(acme))
    await desk.do(do.Done(acme))
    load(desk, saved)
    assert desk.case(acme).connection.expires_on == date(2027, 2, 23)


def test_a_files_notes_are_added_to_those_typed_since(desk):
    acme = desk.add("Acme", notes="First.\nTyped since.")
    assert load(desk, "Partner,Expiry,Notes\nAcme,23/2/2027,First.").unchanged == 1
    load(desk, "Partner,Expiry,Notes\nAcme,23/2/2027,New.")
    assert desk.case(acme).connection.notes == "First.\nTyped since.\nNew."


def test_replacing_a_contact_by_file_bars_the_importer_from_approving(desk):
    acme = desk.add("Acme")
    load(desk, "Partner,Expiry,Contact\nAcme,23/2/2027,other@acme.example")
    assert desk.case(acme).barred == {OPERATOR}


def test_a_partners_rows_are_told_apart_by_what_differs(desk):
    header = "Partner,Expiry,Direction,Host\n"
    rows = ["Acme,1/3/2027,out,a.example\n", "Acme,1/4/2027,in,\n", "Acme,1/5/2027,out,b.example\n"]
    load(desk, header + rows[0])
    load(desk, header + "".join(rows))
    assert list(cases(desk)) == ["Acme", "Acme / inbound", "Acme / outbound b.example"]
    assert load(desk, header + "".join(reversed(rows))).unchanged == 3
    assert load(desk, header + rows[2]).unchanged == 1
    desk.act(do.Set(cases(desk)["Acme / inbound"].connection.id, {"account": "acme"}))
    assert load(desk, header + "".join(rows)).unchanged == 3
    moved = header + "".join(rows).replace("b.example", "c.example")
    assert "a change to Acme / outbound b.example" in refused(desk, moved)[0]


def test_a_lone_row_that_differs_never_overwrites_one_of_a_partners_several(desk):
    load(desk, "Partner,Label,Expiry,Host\nAcme,,1/3/2027,a.example\nAcme,pay,1/3/2027,b.example")
    assert "Label" in refused(desk, "Partner,Expiry,Host\nAcme,1/3/2027,c.example")[0]
    both = "Partner,Label,Expiry,Host\nAcme,,1/3/2027,c.example\nAcme,pay,1/3/2027,b.example"
    assert len(load(desk, both).changed) == 1


@pytest.mark.parametrize("language", ["fr", "en"])
@pytest.mark.parametrize("write", [writing.as_csv, writing.as_xlsx])
def test_an_export_imports_back_whole_and_holds_no_formula(make_desk, tmp_path, write, language):
    first, second = make_desk(language=language), make_desk(language=language)
    load(first, BEGUN)
    first.add("=1+1 Bank", label="@home", notes='\'=kept\n+33 1; "quoted"', language="fr")
    login = {"host": "10.0.0.1", "port": 2222, "account": "007", "algorithm": "ecdsa"}
    plans = {"window": "tue 20:00-23:00", "freeze": "2027-12-20..2028-01-05"}
    first.add("Acme", test=True, target="simulated", direction="inbound", **login, **plans)
    first.add("Acme", label="-pgp", protocol="other", contacts=["+a@x.example", "b@x.example"])
    rows = first.store.read(table.rows)
    content = write(rows, first.settings)

    load(second, content)
    assert second.store.read(table.rows) == rows
    assert load(first, content).unchanged == len(rows)
    if write is writing.as_xlsx:
        (tmp_path / "out.xlsx").write_bytes(content)
        with zipfile.ZipFile(tmp_path / "out.xlsx") as book:
            assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")
    else:
        lines = csv.reader(content.decode().splitlines(), delimiter=";,"[language == "en"])
        assert not [cell for line in lines for cell in line if cell.startswith(tuple("=+-@"))]
