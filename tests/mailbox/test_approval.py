"""Approval by mail."""

import re
from urllib.parse import parse_qsl

import pytest

from bot.demo.mail_servers import reply_to
from bot.keys.tokens import TOKEN
from bot.rotation.model import Approval, Status
from bot.store import inbox
from tests.desk import APPROVER, SECURITY, body
from tests.mailbox.office import letter

ADDRESS = "approver@team.example"
FAILED = "mx.google.com; dmarc=fail (p=REJECT) header.from=team.example"


@pytest.fixture
async def acme(desk):
    return await desk.confirmed()


@pytest.fixture
def asked(desk, acme):
    return desk.mails_to(ADDRESS)[-1]


async def test_a_yes_approves_and_triggers_no_second_request(office, desk, acme, asked):
    logins = len(desk.logins)
    await office.receive(reply_to(asked, "OUI"))
    await desk.wait(days=2)

    request = desk.case(acme).request
    assert (request.state, request.decided_by) == (Approval.APPROVED, APPROVER)
    assert request.decided_through == "mail"
    assert len(desk.journal("approval_requested")) == 1
    assert len([mail for mail in desk.mails_to(ADDRESS) if TOKEN.search(mail["Subject"])]) == 1
    assert (len(desk.logins), office.read_by_model) == (logins, [])
    filed = desk.store.read(lambda work: inbox.of_rotation(work.tx, request.rotation_id))
    assert [row.rule for row in filed] == ["approval"]


async def test_the_yes_that_the_mailto_link_prepares_approves(office, desk, acme, asked):
    link = dict(parse_qsl(re.search(r"mailto:\S+\?([^\s>]+)", body(asked))[1]))
    await office.receive(letter(ADDRESS, f"{link['body']}\n\nSent from my iPad", link["subject"]))
    assert desk.case(acme).approved


async def test_a_no_from_the_mailto_link_escalates(office, desk, acme, asked):
    await office.receive(letter(ADDRESS, "NON", TOKEN.search(asked["Subject"])[0]))
    assert desk.case(acme).status is Status.ESCALATED


@pytest.mark.parametrize(
    ("text", "how", "told"),
    [
        ("Yes, if the partner has tested it", {}, "not a plain yes or no"),
        ("OUI", {"Authentication_Results": FAILED}, "failed its DMARC check"),
        ("OUI", {"sender": "approver@home.example"}, "It came from approver@home.example"),
    ],
)
async def test_an_answer_that_decides_nothing_is_told_to_the_approver_alone(
    office, desk, acme, asked, text, how, told
):
    before = len(desk.mails)
    await office.receive(reply_to(asked, text, **how))

    assert desk.case(acme).request.state is Approval.PENDING
    [notice] = desk.mails[before:]
    assert notice["To"] == ADDRESS
    assert told in body(notice)

    await office.receive(reply_to(asked, "OUI"))
    assert desk.case(acme).approved


async def test_a_yes_that_only_its_html_shows_struck_through_is_told_so(office, desk, acme, asked):
    answer = reply_to(asked, "OUI")
    answer.add_alternative("<p><s>OUI</s></p>", subtype="html")
    await office.receive(answer)
    assert desk.case(acme).request.state is Approval.PENDING
    assert "struck through" in body(desk.mails_to(ADDRESS)[-1])


async def test_another_approvers_token_decides_nothing(office, desk, acme, asked):
    await office.receive(reply_to(asked, "OUI", "security@team.example"))
    assert desk.case(acme).request.state is Approval.PENDING
    assert "someone else's" in body(desk.mails_to("security@team.example")[-1])


@pytest.mark.parametrize(
    ("subject", "told"),
    [("Re: approval", "no token"), ("MFT-20270104-090000-" + "A" * 20, "not one")],
)
async def test_a_yes_without_a_valid_token_is_told_so(office, desk, acme, subject, told):
    await office.receive(letter(ADDRESS, "OUI", subject))
    assert desk.case(acme).request.state is Approval.PENDING
    assert told in body(desk.mails_to(ADDRESS)[-1])


async def test_two_requests_in_one_answer_decide_neither(office, desk, acme, asked):
    globex = await desk.confirmed("Globex")
    tokens = [TOKEN.search(mail["Subject"])[0] for mail in (asked, desk.mails_to(ADDRESS)[-1])]
    await office.receive(letter(ADDRESS, "OUI", " ".join(tokens)))
    assert not (desk.case(acme).approved or desk.case(globex).approved)
    assert "several requests" in body(desk.mails_to(ADDRESS)[-1])


@pytest.mark.parametrize("header", [{"Auto_Submitted": "auto-replied"}, {"Precedence": "bulk"}])
async def test_an_automatic_yes_decides_nothing_and_gets_no_answer(
    office, desk, acme, asked, header
):
    before = len(desk.mails)
    assert await office.receive(reply_to(asked, "OUI", **header)) == []
    assert desk.case(acme).request.state is Approval.PENDING
    assert desk.mails[before:] == []


async def test_a_late_answer_is_told_who_decided(office, desk, acme, asked):
    await desk.approve(acme, SECURITY)
    await office.receive(reply_to(asked, "OUI"))
    assert len(desk.journal("approved")) == 1
    assert SECURITY in body(desk.mails_to(ADDRESS)[-1])
    assert "decided nothing" in desk.mails_to(ADDRESS)[-1]["Subject"]


async def test_a_token_is_never_stored_in_the_clear(office, desk, asked):
    token = TOKEN.search(asked["Subject"])[0]
    await office.receive(letter(ADDRESS, f"Is {token} mine?", token), letter(subject=token))
    assert token.encode() in office.content(office.rows()[0])
    assert token[-20:].encode() not in office.database()
