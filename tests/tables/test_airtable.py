"""Airtable's columns, limits and faults."""

import asyncio
import json
from contextlib import closing
from datetime import timedelta

import pytest

from bot.faults import Refusal, Unavailable
from bot.rotation import actions as do
from bot.store import runs
from bot.sync import loop, setup
from bot.sync.loop import Sync
from bot.tables.airtable import PER_SECOND, Base
from bot.views.message import texts_for
from tests.desk import SETTINGS_FILE, make_settings
from tests.servers.airtable import ORIGINAL, Airtable


def many(table, count):
    for number in range(count):
        table.add({"Partenaire": f"Partner {number}", "Date expiration": "2027-12-01"})


async def fails(team):
    with pytest.raises(Unavailable) as failure:
        await team.sync.tick()
    return str(failure.value)


def test_setup_shows_then_adds_what_is_lacking_and_sync_loads_the_rows(releve, tmp_path):
    with Airtable() as airtable:
        table = airtable.original()
        many(table, 2)
        section = "".join(f"{key} = {json.dumps(v)}\n" for key, v in airtable.settings.items())
        (tmp_path / "releve.toml").write_text(f"{SETTINGS_FILE}[airtable]\n{section}")
        for column in ("Label", "Relève follow-up", "Port", "Host", "Account", "Target"):
            table.add_column(column, "singleLineText")
        before = [field["name"] for field in table.fields]

        shown = releve("airtable", "setup").stdout
        added = ["Contact email", "Protocol", "Direction", "Language", "Test"]
        assert f"To add to “SFTP_Partners”: {', '.join(added)}." in shown
        assert [field["name"] for field in table.fields] == before + added
        assert "Connections: 2" in releve("airtable", "sync").stdout
        assert airtable.penalties == 0


async def test_setup_changes_nothing_until_it_is_agreed_to(make_team, airtable):
    table, team = airtable.original(), make_team()
    await setup.prepare(team.desk.store, team.base, team.desk.actor(), lambda *_: False)
    assert [field["name"] for field in table.fields] == list(ORIGINAL)


async def test_setup_creates_the_table_and_connections_get_their_rows(make_team):
    team = make_team(language="fr")
    team.desk.add("Acme")
    team.desk.add("Acme", label="paie", direction="inbound", test=True)
    await team.set_up()
    await team.poll()
    shown = [(r["Partenaire"], r.get("Libellé"), r.get("Sens")) for r in team.table.rows]
    assert sorted(shown, key=str) == [("Acme", "paie", "Entrant"), ("Acme", None, None)]
    assert (team.desk.proposals(), team.desk.journal("changed")) == ([], [])


async def test_a_column_is_recognised_by_a_setting(make_team, airtable):
    table = airtable.add_table("SFTP_Partners", {"Tiers": "singleLineText", "Fin": "dateTime"})
    table.add({"Tiers": "Acme", "Fin": "2027-05-31T22:00:00.000Z"})
    team = make_team(table={"columns": {"partner": "Tiers", "expires_on": "Fin"}})
    await team.poll()
    assert str(team.case("Acme").connection.expires_on) == "2027-06-01"


async def test_dates_kept_as_text_do_not_change_order_once_their_proof_is_gone(make_team, airtable):
    table = airtable.original(**{"Date expiration": "singleLineText"})
    table.add({"Partenaire": "Acme", "Date expiration": "9/15/2027"})
    table.add({"Partenaire": "Beta", "Date expiration": "10/3/2027"})
    team = make_team()
    await team.set_up()
    team.restart()
    await team.type("Acme", {"Date expiration": "2027-09-15"})
    assert str(team.case("Beta").connection.expires_on) == "2027-10-03"


async def test_a_new_connection_never_overwrites_a_row_that_waits(team):
    waiting = {"Partenaire": "Beta", "Label": "pay", "Date expiration": "2027-05-01", "Port": 2222}
    team.table.add(waiting)
    team.desk.add("Beta")
    await team.poll()
    assert (team.table.rows[1], len(team.table.rows)) == (waiting, 3)


async def test_renaming_the_table_and_its_columns_breaks_nothing(team):
    team.table.name = "Flux"
    for name in ("Partenaire", "Contact email", "Statut"):
        team.table.column(name)["name"] = f"Colonne {len(name)}"
    team.restart()
    await team.desk.do(do.Scan())
    await team.poll()
    assert team.table.row("Acme")["Colonne 6"] == "Email envoyé"
    assert (team.alerts(), team.desk.proposals()) == ([], [])


@pytest.mark.parametrize("damage", ["deleted", "retyped"])
async def test_a_lost_column_is_one_alert_and_setup_fills_it_again(team, damage):
    if damage == "deleted":
        team.table.drop_column("Contact email")
    else:
        team.table.retype("Contact email", "email")
    team.table.add({"Partenaire": "Beta", "Date expiration": "2027-02-01"})
    await team.poll()
    await team.poll()
    [alert] = team.alerts()
    assert "Column “Contact email”" in alert
    assert team.case("Acme").connection.contacts == ("sftp@acme.example",)
    assert (team.desk.proposals(), team.case("Beta")) == ([], None)

    await team.set_up()
    assert team.table.row("Acme")["Contact email"] == "sftp@acme.example"
    assert team.case("Beta")


@pytest.mark.parametrize("error", [{"error": "#ERROR!"}, [{"specialValue": "NaN"}]])
async def test_a_formula_error_is_an_alert_that_repeats_weekly(make_team, airtable, error):
    table = airtable.original(**{"Date expiration": "formula"})
    table.add({"Partenaire": "Acme", "Date expiration": "2027-09-01"})
    team = make_team()
    await team.set_up()
    await team.type("Acme", {"Date expiration": error})
    assert "“Acme”, column “Date expiration”: Its formula gives an error." in team.alerts()[0]
    assert str(team.case("Acme").connection.expires_on) == "2027-09-01"
    team.desk.clock.now += timedelta(days=7)
    await team.poll()
    assert len(team.alerts()) == 2


async def test_a_status_without_its_option_is_an_alert_and_the_rest_is_written(team):
    team.table.column("Statut")["options"]["choices"].pop(1)
    await team.desk.do(do.Scan())
    await team.sync.tick()
    team.desk.clock.now += timedelta(days=1)
    await team.poll()
    assert "Add the option “Emailed”" in team.alerts()[-1]
    assert team.table.row("Acme")["Date email envoyé"] == "2027-01-04"


async def test_an_empty_table_deletes_nothing_and_is_told_once(team):
    team.table.records.clear()
    await team.poll()
    await team.poll()
    [alert] = team.alerts()
    assert "Nothing was deleted here.\n\nAcme" in alert
    assert (bool(team.case("Acme")), team.table.rows) == (True, [])
    await team.set_up()
    assert team.table.row("Acme")["Contact email"] == "sftp@acme.example"


async def test_a_large_table_is_paged_and_a_push_reads_only_its_row(make_team, airtable):
    many(airtable.original(), 205)
    airtable.stale_offsets = 1
    team = make_team()
    for _ in range(3):
        await team.sync.tick()
    assert all("added" in row["Notes échange"] for row in team.table.rows)
    airtable.calls.clear()
    team.desk.act(do.Note(team.case("Partner 204").connection.id, "Seen."))
    await team.sync.tick()
    assert [method for method, _ in airtable.calls] == ["GET", "PATCH"]
    assert team.table.row("Partner 204")["Notes échange"].endswith("note: Seen.")

    # A poll reads the whole table without our lines; writing that row must still keep them.
    team.desk.act(do.Note(team.case("Partner 204").connection.id, "Again."))
    await team.poll()
    await team.sync.tick()
    lines = team.table.row("Partner 204")["Notes échange"].splitlines()
    assert [line.split()[-1] for line in lines[-2:]] == ["Seen.", "Again."]


async def test_requests_stay_under_five_a_second(tmp_path):
    with Airtable() as airtable:
        many(table := airtable.original(), 650)
        base = Base(make_settings(tmp_path, airtable=airtable.settings))
        assert len(await base.records(table.id)) == 650
        assert airtable.penalties == 0
        base.close()


async def test_nothing_is_sent_during_the_penalty(team):
    team.airtable.penalise()
    await team.desk.do(do.Scan())
    assert "429" in await fails(team)
    team.airtable.calls.clear()
    team.desk.clock.now += timedelta(seconds=29)
    await fails(team)
    await team.sync.refresh()
    assert team.airtable.calls == []

    team.airtable.penalty_seconds = 0
    team.airtable.penalise()
    team.desk.clock.now += timedelta(seconds=1)
    await team.sync.tick()
    assert team.table.row("Acme")["Statut"] == "Email envoyé"


async def test_a_lost_answer_makes_no_duplicate_row_or_line(team):
    team.desk.add("Beta")
    team.desk.act(do.Note(team.acme, "Once."))
    for _ in range(2):
        team.airtable.lost_answers = 1
        await fails(team)
        team.desk.clock.now += timedelta(minutes=1)
    await team.poll()
    assert [row["Partenaire"] for row in team.table.rows] == ["Acme", "Beta"]
    assert team.table.row("Acme")["Notes échange"].count("Once.") == 1
    assert team.table.row("Beta")["Notes échange"].count("added") == 1


async def test_our_own_unanswered_write_is_not_taken_for_a_persons(team):
    await team.desk.do(do.Scan())
    await team.desk.do(do.Confirm(team.acme))
    team.airtable.lost_answers = 1
    await fails(team)
    await team.desk.approve(team.acme)
    await team.desk.do(do.Done(team.acme))
    team.restart()
    await team.poll()
    assert (team.table.row("Acme")["Statut"], team.desk.proposals()) == ("Activé", [])


async def test_one_refused_row_holds_up_no_other(team):
    team.table.add({"Partenaire": "Beta", "Date expiration": "2027-09-01"})
    team.airtable.locked.add(team.table.find("Acme"))
    team.desk.act(do.Note(team.acme, "Seen."))
    await team.poll()
    assert "added" in team.table.row("Beta")["Notes échange"]
    assert "“Acme”: Airtable refused to write" in team.alerts()[-1]


async def test_rotations_go_on_while_airtable_is_down_and_it_catches_up(team):
    team.airtable.down = True
    await team.desk.do(do.Scan())
    await fails(team)
    await team.desk.wait(days=3)
    assert len(team.desk.mails_to("sftp@acme.example")) == 2
    team.airtable.down = False
    await team.poll()
    row = team.table.row("Acme")
    assert (row["Statut"], row["Nombre relances"]) == ("En attente", 1)


async def test_a_scan_does_not_wait_for_an_airtable_that_hangs(team, monkeypatch):
    monkeypatch.setattr(loop, "REFRESH_SECONDS", 0.05)
    await team.desk.do(do.Scan())
    team.airtable.answering.clear()
    await team.desk.wait(days=3)
    assert len(team.desk.mails_to("sftp@acme.example")) == 2


async def test_the_loop_pushes_when_the_journal_rings(team, monkeypatch):
    monkeypatch.setattr(loop, "GATHERING_SECONDS", 0)
    sync = Sync(team.desk.store, team.base)
    await sync.turn()
    turn = asyncio.create_task(sync.turn())
    await team.desk.do(do.Scan())
    await turn
    await sync.tick()
    assert team.table.row("Acme")["Statut"] == "Email envoyé"


async def test_runs_are_mirrored_once_and_without_their_bodies(make_team, airtable):
    team = make_team(airtable={"runs_table": "Runs"})
    facts = {"trigger": "mail", "prompt": "classify", "version": "1", "model": "small"}
    run = runs.Run(at=team.desk.clock.now, input="Dear bank", output="Dear partner", **facts)
    team.desk.store.write(lambda work: runs.add_all(work.tx, [run] * 12))
    airtable.lost_answers = 1
    with pytest.raises(Unavailable):
        await team.set_up()
    await team.poll()
    mirrored = airtable.table("Runs").rows
    assert [row["id"] for row in mirrored] == list(range(1, 13))
    assert "Dear" not in str(mirrored)


async def test_the_check_names_the_remedy(tmp_path, airtable):
    async def remedy(**section):
        settings = make_settings(tmp_path, airtable=airtable.settings | section)
        with pytest.raises(Refusal) as refusal:
            await setup.check(settings)
        return texts_for(settings).refusal(refusal.value)

    airtable.original()
    token, base, table = await asyncio.gather(  # Together, since each waits out its second.
        remedy(token="wrong"), remedy(base_id="appOther"), remedy(table="Other")
    )
    assert "airtable.token" in token
    assert "airtable.base_id" in base
    assert "releve airtable setup" in table


async def test_a_command_right_after_the_check_stays_within_the_rate(tmp_path):
    with Airtable() as airtable:
        airtable.original()
        settings = make_settings(tmp_path, airtable=airtable.settings)
        await setup.check(settings)
        with closing(Base(settings)) as base:
            for _ in range(PER_SECOND):
                await base.tables()
        assert airtable.penalties == 0


async def test_the_check_lists_missing_and_unusable_columns(tmp_path, airtable):
    airtable.original(**{"Date expiration": "checkbox"})
    settings = make_settings(tmp_path, airtable=airtable.settings)
    unusable, missing = map(texts_for(settings).refusal, await setup.check(settings))
    assert "“Date expiration”: Relève cannot use its type, checkbox" in unusable
    assert "“Contact email”: It is missing" in missing
