"""A partner leaves: the work stops, the history stays, and it can be undone."""

import pytest

from bot.agents.importing import import_sheet
from bot.rotation import actions as do
from bot.rotation.model import Status
from bot.rotation.people import Channel
from bot.tables import files
from bot.views import briefing, invitations, report, table
from bot.views.message import texts_for
from bot.web.metrics import Census
from tests.desk import APPROVER, MONDAY, OPERATOR, SECURITY, refused


@pytest.fixture
def desk(automated):
    return automated


async def archive(desk, number):
    await desk.do(do.Archive(number))
    await desk.do(do.Accept(desk.proposals()[-1].id))


async def test_it_waits_for_a_click_that_vouches_for_each_key(desk):
    acme = await desk.confirmed()
    key = desk.case(acme).open.new_key
    await desk.do(do.Archive(acme))
    assert key in desk.told(OPERATOR)[-1] and "Relève removes no key" in desk.told(OPERATOR)[-1]
    assert desk.case(acme).open and not desk.case(acme).connection.archived_at
    await desk.do(do.Accept(desk.proposals()[0].id))
    [entry] = desk.journal("archived")
    assert (entry.actor, entry.facts["keys"]) == (OPERATOR, [key])
    assert f"archived by {OPERATOR}" in desk.told(SECURITY)[-1]


async def test_a_key_that_the_card_did_not_list_stops_the_click(desk):
    acme = desk.add()
    await desk.do(do.Archive(acme))
    await desk.do(do.Rotate(acme))
    with refused("archive_outdated"):
        desk.act(do.Accept(desk.proposals()[0].id))


@pytest.mark.parametrize("stage", ["emailed", "confirmed", "activated"])
async def test_nothing_is_sent_tried_or_raised_afterwards(desk, stage):
    acme = await (desk.emailed() if stage == "emailed" else desk.confirmed())
    if stage == "activated":
        await desk.approve(acme)
    await archive(desk, acme)
    before = len(desk.mails_to("acme")), len(desk.logins)
    desk.installed.clear()
    for days in 3, 7, 50, 365:
        await desk.wait(hours=24 * days)
    assert (len(desk.mails_to("acme")), len(desk.logins)) == before
    assert not desk.journal("expiry_alert") and not desk.proposals()
    assert desk.store.read(briefing.agenda) == briefing.Agenda([], [], [], [], {}, late=False)
    assert (desk.case(acme).status is Status.ACTIVATED) == (stage == "activated")


async def test_its_approval_and_its_actions_are_refused(desk):
    acme = await desk.confirmed()
    request = desk.case(acme).request.id
    await archive(desk, acme)
    with refused("request_void"):
        desk.act(do.Decide(request, approve=True), APPROVER)
    again = do.Add({"partner": "Acme", "expires_on": "2028-01-01"})
    for action in do.Rotate(acme), do.Probe(acme), do.Archive(acme), again:
        with refused("archived"):
            desk.act(action)


async def test_it_waits_for_a_target_that_is_at_work(desk):
    acme = await desk.confirmed()
    desk.act(do.Decide(desk.case(acme).request.id, approve=True), APPROVER)
    with refused("target_busy"):
        desk.act(do.Archive(acme))


@pytest.mark.parametrize("action", [do.Archive, do.Unarchive])
def test_it_is_an_operators_own_doing(desk, action):
    acme = desk.add()
    with refused("needs_a_person"):
        desk.act(action(acme), channel=Channel.MODEL)
    with refused("not_operator"):
        desk.act(action(acme), APPROVER)


async def test_it_leaves_the_lists_and_figures_but_its_rotation_still_counts(desk):
    acme, t, census = await desk.confirmed(), texts_for(desk.settings), Census()
    await desk.approve(acme)
    desk.add("Beta")
    assert len(desk.store.read(census.read)) == 2
    await archive(desk, acme)
    assert len(desk.store.read(census.read)) == 1
    assert [row["partner"] for row in desk.store.read(table.rows)] == ["Beta"]
    assert b"Acme" not in desk.store.read(invitations.expiries, t)
    page, share = desk.store.read(report.html, t)
    above, _, below = page.decode().partition("Archived connections")
    assert share.total == 1 and "Acme" not in above and "Acme" in below
    assert t("report.rotated", rotated=1, on_time=1) in above


async def test_an_import_neither_revives_nor_doubles_it(desk):
    await archive(desk, acme := desk.add())
    sheet = files.read(b"Partner,Expiry date\nAcme,2027-06-01\n", desk.settings)
    imported = desk.store.write(lambda work: import_sheet(work.by(desk.actor()), sheet))
    said = table.report(texts_for(desk.settings), imported, dry_run=False).text
    assert not imported.added and "`unarchive`:\n• Acme" in said
    assert desk.case(acme).connection.archived_at == MONDAY


async def test_taken_up_again_it_starts_anew_and_asks_to_remove_the_dropped_key(desk):
    acme = await desk.emailed()
    dropped = desk.case(acme).open.new_key
    await archive(desk, acme)
    await desk.do(do.Unarchive(acme))
    with refused("not_archived"):
        desk.act(do.Unarchive(acme))
    await desk.wait(days=1)
    assert desk.case(acme).status is Status.EMAILED
    assert desk.case(acme).open.older_keys == (dropped,)


async def test_a_compromised_key_does_not_come_back_quietly(desk):
    acme = desk.add(days=300)
    await desk.do(do.Rotate(acme, compromised=True))
    await archive(desk, acme)
    await desk.do(do.Unarchive(acme))
    assert desk.case(acme).open.compromised
