"""An operator's work from a phone."""

from datetime import date, datetime, timedelta

import pytest

from bot.agents.orchestrator.main import Orchestrator
from bot.demo.claude import ClaudeStandIn
from bot.handlers.commands import ACTIONS
from bot.handlers.screens import SCREENS
from bot.rotation import actions as do
from bot.rotation.model import Status
from bot.store import appointments, memory
from tests.desk import MONDAY, PEOPLE
from tests.telegram.conftest import APPROVER, OPERATOR


def notes(desk):
    return [(entry.connection_id, entry.facts["text"]) for entry in desk.journal("note")]


async def test_a_whole_rotation_from_the_phone(office):
    desk, telegram = office.desk, office.telegram
    added = await office.ask(
        "/add Acme Corp expires=+40 contact=sftp@acme.example algorithm=ed25519"
    )
    await office.press(added, "Rotate now")
    assert len(desk.mails_to("acme.example")) == 1

    await office.press(await office.ask("/status acme"), "Vouch for it")
    await office.press(await telegram.next_message(APPROVER, "Approve the new key"), "Approve")
    checklist = await office.ask("/checklist acme")
    assert "releve key export 'Acme Corp'" in checklist.text

    await office.press(checklist, "Done")
    assert desk.case(1).status is Status.ACTIVATED
    await office.ask("/retire acme")
    await office.ask("/done acme")
    assert desk.case(1).latest.retired_at


async def test_markup_and_accents_in_a_name_stay_text(office):
    name = "Crédit_Œuvre <b>&* [x](y) `_"
    office.desk.add(name)
    for line in ("/list", "/status credit", f"/note {name} <i>vu_", "/history credit"):
        assert name in (await office.ask(line)).text
    assert name in (await office.press(await office.ask("/list"), name)).text


async def test_where_a_name_ends_and_its_note_begins(office):
    desk = office.desk
    epsilon, acme, corp = map(desk.add, ("Société Épsilon", "Acme", "Acme Corp"))
    expected = {
        "/note Société Épsilon rappeler lundi": (epsilon, "rappeler lundi"),
        "/NOTE@releve_bot societe  epsilon : deux\nlignes": (epsilon, "deux\nlignes"),
        "/note epsilon vu": (epsilon, "vu"),
        "/note Acme Corp a appelé": (corp, "a appelé"),
        "/note Acme a appelé": (acme, "a appelé"),
        "/note « Acme » Corp a appelé": (acme, "Corp a appelé"),
        "/note Acme - 50 % fait": (acme, "- 50 % fait"),
    }
    for line in expected:
        await office.ask(line)
    assert notes(desk) == list(expected.values())


async def test_an_ambiguous_name_gives_buttons_and_changes_nothing(office):
    desk = office.desk
    _, test = (desk.add("Acme", label=label) for label in ("Prod", "Test"))
    question = await office.ask("/note acme rappeler lundi")
    assert (question.labels, notes(desk)) == (["Acme / Prod", "Acme / Test"], [])

    await office.press(question, "Test")
    assert notes(desk) == [(test, "rappeler lundi")]
    detail = await office.press(await office.ask("/status acme"), "Prod")
    assert detail.text.startswith("Acme / Prod: New")


async def test_a_short_name_typed_in_full_is_not_taken_when_a_longer_one_fits_too(office):
    office.desk.add("Acme")
    office.desk.add("Acme Corp Europe")
    assert (await office.ask("/note Acme Corp rappeler")).labels == ["Acme Corp Europe", "Acme"]


@pytest.mark.parametrize("words", ["a rappeler", "Zeta rappelle"])
async def test_a_note_is_not_filed_on_a_guess(office, words):
    alpha = office.desk.add("Banque Alpha")
    question = await office.ask(f"/note Banque {words}")
    assert notes(office.desk) == []
    await office.press(question, "Banque Alpha")
    assert notes(office.desk) == [(alpha, words)]


@pytest.mark.parametrize("line", ["/hold a", "/hold acm +10", "/set a account=bank"])
async def test_the_start_of_a_word_shows_a_connection_but_does_not_act_on_it(office, line):
    await office.desk.emailed()
    before = office.desk.journal()
    assert (await office.ask("/status a")).text.startswith("Acme")
    question = await office.ask(line)
    assert (question.labels, office.desk.journal()) == (["Acme"], before)
    await office.press(question, "Acme")
    assert office.desk.journal() != before


async def test_dates_and_fields_follow_the_name(office):
    desk = office.desk
    acme = await desk.emailed("Acme 2027")
    await office.ask("/hold acme 2027 20/1/2027")
    assert desk.case(acme).latest.promised_for == date(2027, 1, 20)

    await office.ask("/set Acme 2027 hôte=sftp.acme.example fenêtre=mar,jeu 20h-23h compte = bank")
    row = desk.case(acme).connection
    assert (row.host, row.window, row.account) == ("sftp.acme.example", "mar,jeu 20h-23h", "bank")

    await office.ask("/cancel acme +30")
    assert desk.case(acme).connection.next_attempt_on == date(2027, 2, 3)


async def test_bad_input_names_its_cause_and_changes_nothing(office):
    await office.desk.emailed()
    before = office.desk.journal()
    for line, cause in {
        "/remind": "For example: /remind Acme",
        "/cancel Acme": "/cancel NAME DAY",
        "/cancel Acme soon": "“soon” is not a date",
        "/remind Acme 31/2/2027 9h": "is not a date and a time",
        "/probe Acne": "Did you mean: Acme?",
        "/note Acne rappeler lundi": "Did you mean: Acme?",
        "/note Acme": "note",
        "/status %": "No partner is named",
        "/set Acme colour=red": "“colour” is not a field",
        "/accept 99999999999999999999": "/accept NUMBER",
        "/scan Acme": "/scan:",
        "/rotate Acme now": "/rotate NAME",
        "/staus": "Did you mean /status?",
        "/": "I do not know this command",
    }.items():
        assert cause in (await office.ask(line)).text, line
    assert office.desk.journal() == before


async def test_every_command_in_the_menu_answers_with_no_argument(office):
    await office.desk.emailed()
    await office.settle()
    menu = office.telegram.menus[str(OPERATOR)]
    assert menu.keys() == {*ACTIONS, *SCREENS, "reset"} - {"start"}
    for command in menu:
        assert (await office.ask(f"/{command}")).text
    assert office.desk.journal("telegram.parked") == []


async def test_the_report_comes_as_a_file(office):
    office.desk.add("Société Épsilon")
    await office.ask("/report")
    name, content = (await office.telegram.next_message(OPERATOR)).document
    assert name == "releve-2027-01-04.html" and "Société Épsilon" in content.decode()


async def test_a_command_needs_the_role(office):
    office.desk.add()
    assert "operator" in (await office.ask("/rotate Acme", APPROVER)).text
    assert office.desk.case(1).latest is None


async def test_each_person_reads_their_own_language(office):
    await office.start(people=[PEOPLE[0] | {"language": "fr"}, *PEOPLE[1:]])
    office.desk.add()
    assert "Acme : Nouveau" in (await office.ask("/status acme")).text
    assert "Acme: New" in (await office.ask("/status acme", APPROVER)).text
    menus = office.telegram.menus
    assert (menus["1"]["help"], menus["2"]["help"]) == ("Les commandes", "The commands")


async def test_a_plain_status_leads_with_what_needs_someone(office):
    await office.desk.emailed("Aardvark")
    await office.desk.confirmed("Zenith")
    today = await office.ask("/status")
    assert today.text.startswith("Needs someone\n• Zenith")
    assert "Approve the new key for Zenith" in (await office.press(today, "Approvals")).text

    await office.ask("/hold Aardvark")
    assert "Aardvark" in (await office.ask("/status")).labels
    office.desk.clock.now += timedelta(days=7)
    assert "(LATE)" in (await office.ask("/status")).text


async def test_a_list_turns_its_pages_in_place(office):
    for number in range(12):
        office.desk.add(f"Partner {number:02}")
    first = await office.ask("/list")
    second = await office.press(first, "Next")
    assert (second.id, second.labels) == (first.id, ["Partner 10", "Partner 11", "‹ Previous"])
    assert (await office.press(second, "Previous")).text == first.text


async def test_an_action_set_for_later_is_listed_and_cancelled(office):
    await office.desk.emailed()

    def upcoming():
        return office.desk.store.read(lambda work: appointments.upcoming(work.tx))

    await office.ask("/remind acme demain à 9h")
    assert [(one.at, one.action) for one in upcoming()] == [
        (datetime(2027, 1, 5, 9, tzinfo=MONDAY.tzinfo), do.Remind(1))
    ]
    await office.start()
    await office.press(await office.ask("/scheduled"), "Cancel #1")
    assert upcoming() == []


async def test_a_proposal_is_accepted_on_its_card(office):
    acme = office.desk.add(days=300)
    await office.ask("/rotate_all")
    card = await office.ask("/proposals")
    office.telegram.press(OPERATOR, card, "Accept")
    await office.settle()
    assert office.desk.case(acme).open
    after = office.telegram.screens[OPERATOR][card.id]
    assert "accepted" in after.text and "Accept" not in after.labels


@pytest.mark.parametrize("press_again", [True, False])
async def test_a_button_acts_once_and_only_on_its_own_rotation(office, press_again):
    desk = office.desk
    acme = await desk.emailed()
    shown = await office.ask("/status acme")
    if press_again:
        await office.press(shown, "Remind")
    else:
        await desk.do(do.Cancel(acme, date(2027, 2, 1)))
        await desk.do(do.Rotate(acme))
    sent = len(desk.mails)
    answer = await office.press(shown, "Remind")
    assert ("used already" if press_again else "out of date") in answer.text
    assert len(desk.mails) == sent


async def test_without_claude_free_text_shows_the_names_in_it(office):
    await office.desk.emailed("Société Épsilon")
    answer = await office.ask("c'est bon pour epsilon ?")
    assert "Claude is not configured" in answer.text
    assert "Société Épsilon: Emailed" in answer.text and "Remind" in answer.labels


async def test_claude_acts_on_free_text_and_reset_clears_its_memory(office):
    desk = office.desk
    acme = await desk.emailed()

    def remembered():
        return desk.store.read(lambda work: memory.recent(work.tx, OPERATOR))

    async with ClaudeStandIn() as claude:
        await office.start(Orchestrator, claude=claude.settings)
        await office.ask("Relance Acme")
        assert desk.case(acme).reminders == 1 and remembered()
        calls = len(claude.requests)
        await office.ask("/reset")
        assert (remembered(), len(claude.requests)) == ([], calls)
        await office.orchestrator.close()


async def test_a_new_rotation_is_offered_with_the_status_and_not_after_any_change(office):
    office.desk.add("Acme", days=300)
    assert (await office.ask("/set acme langue=fr")).labels == ["Status"]
    assert "Rotate now" in (await office.ask("/status acme")).labels


async def test_a_connection_is_archived_and_taken_up_again_from_the_phone(office):
    office.desk.add("Acme", days=300)
    assert (await office.ask("/archive acme")).labels == ["Proposals"]
    card = await office.ask("/proposals")
    assert "/unarchive takes it up again" in card.text
    await office.press(card, "Accept")
    assert "Acme" not in (await office.ask("/list")).text
    shown = await office.ask("/status acme")
    assert shown.text.startswith("Acme: Archived")
    await office.press(shown, "Unarchive")
    assert "Acme" in (await office.ask("/list")).text
