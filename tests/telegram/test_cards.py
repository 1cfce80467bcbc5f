"""Approval cards, and the outbox's other messages."""

import threading

from bot.agents import notices
from bot.handlers import answers, turn
from bot.rotation import actions as do
from bot.rotation.effects import News
from bot.rotation.model import Approval, Status
from bot.rotation.people import Channel
from tests import desk as team
from tests.telegram.conftest import APPROVER, GROUP, OPERATOR, SECURITY


async def cards(office):
    acme = await office.desk.confirmed()
    shown = [await office.telegram.next_message(n, "Approve the new") for n in (APPROVER, SECURITY)]
    return acme, *shown


def now_showing(office, card):
    return office.telegram.screens[card.chat][card.id]


async def test_the_first_press_decides_and_every_card_shows_who(office):
    acme, first, second = await cards(office)
    await office.start()  # Buttons outlive the process.
    presses = [office.telegram.press(APPROVER, first, "Approve") for _ in range(2)]
    await office.settle()

    request = office.desk.case(acme).request
    assert (request.decided_by, request.decided_through) == ("Approver", "telegram")
    assert len(office.desk.journal("approved")) == 1
    for card in (first, second):
        assert "pproved by Approver" in now_showing(office, card).text
        assert now_showing(office, card).labels == ["Refuse"]
    assert "Already approved by Approver" in (await office.press(second, "Approve")).text
    assert set(presses) <= office.telegram.toasts.keys()


async def test_a_decision_by_mail_shows_on_the_card_which_can_still_refuse(office):
    acme, card, _ = await cards(office)
    decision = do.Decide(office.desk.case(acme).request.id, approve=True)
    await office.desk.do(decision, team.SECURITY, Channel.MAIL)
    assert now_showing(office, card).text.startswith("Approved by Security officer")

    await office.press(now_showing(office, card), "Refuse")
    assert office.desk.case(acme).status is Status.ESCALATED
    assert now_showing(office, card).labels == []


async def test_a_slow_decision_still_lands_on_its_card(office, monkeypatch):
    _, card, _ = await cards(office)
    telegram, press = office.telegram, answers._press
    monkeypatch.setattr(turn, "WORKING_AFTER", 0)
    go = threading.Event()
    monkeypatch.setattr(answers, "_press", lambda *given: go.wait(10) and press(*given))
    telegram.press(APPROVER, card, "Approve")
    await telegram.until(lambda: any(one.silent for one in telegram.screens[APPROVER].values()))
    go.set()
    await office.settle()
    assert now_showing(office, card).labels == ["Refuse"]
    assert not any("Working" in one.text for one in telegram.screens[APPROVER].values())


async def test_a_card_in_the_group_obeys_approvers_alone(office):
    acme, *_ = await cards(office)
    card = await office.ask("/approvals", chat=GROUP)
    refusal = await office.press(card, "Approve", OPERATOR)
    assert "approver" in refusal.text
    assert office.desk.case(acme).request.state is Approval.PENDING
    assert now_showing(office, card).labels == ["Approve", "Refuse"]

    await office.press(card, "Approve", APPROVER)
    assert office.desk.case(acme).approved


async def test_a_card_for_a_voided_request_approves_nothing(office):
    acme, card, _ = await cards(office)
    await office.ask("/set Acme host=other.example")
    assert "no longer stands" in (await office.press(card, "Approve")).text
    assert not office.desk.case(acme).approved


async def test_whoever_blocked_the_bot_gets_each_message_once_by_mail(office):
    desk = office.desk
    office.telegram.blocked.add(APPROVER)
    office.telegram.chats.remove(OPERATOR)  # Never started it.
    await desk.confirmed()
    for _ in range(2):
        news = News("telegram.new_group_id", facts={"group": -7})
        desk.store.write(notices.tell_operators, news)
    await office.settle()

    def subjects(address):
        return [mail["Subject"] for mail in desk.mails_to(address)]

    assert sum("Approve the new key" in one for one in subjects("approver@")) == 1
    assert sum("new id" in one for one in subjects("operator@")) == 2
    assert sum("Telegram refuses" in one for one in subjects("operator@")) == 1


async def test_a_message_waits_out_an_outage_and_leaves_once(office):
    office.telegram.fail("sendMessage", 502, times=2)
    await office.desk.confirmed()
    for chat in (APPROVER, SECURITY):
        shown = office.telegram.screens[chat].values()
        assert sum("Approve the new key" in one.text for one in shown) == 1
