"""Tying a mail to its rotation, and what follows each verdict."""

from datetime import date

import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    PrivateFormat,
)

from bot.agents import replies
from bot.demo.mail_servers import reply_to
from bot.keys.private import KeyPair, generate
from bot.rotation import actions as do
from bot.rotation.model import Algorithm, Basis, Status
from bot.rotation.replies import Intent, Reading
from bot.store import keyring
from tests.desk import OPERATOR, body
from tests.mailbox.office import letter

CONTACT = "sftp@acme.example"
LOGIN = {"host": "acme.example", "account": "bank"}
PASSED = "mx.google.com; dmarc=pass (p=REJECT) header.from=acme.example"
AUTOMATIC = {"Auto_Submitted": "auto-replied"}
BOUNCE = """\
From: MAILER-DAEMON@relay.example
Subject: Undelivered Mail Returned to Sender
Content-Type: multipart/report; report-type=delivery-status; boundary="part"

--part

Your message could not be delivered to {address}: {why}
--part
Content-Type: message/delivery-status

Reporting-MTA: dns; relay.example

Final-Recipient: rfc822; {address}
Action: failed
Status: {status}
Diagnostic-Code: smtp; 550 {status} {why}

--part
Content-Type: message/rfc822

"""


@pytest.fixture
async def acme(desk, office):
    """With no host, so that only words can confirm it."""
    office.readings["Installed."] = Reading(Intent.INSTALLED)
    return await desk.emailed()


@pytest.fixture
def sent(desk, acme):
    return desk.mails_to(CONTACT)[-1]


def bounce(returned, address=CONTACT, status="5.1.1", why="User unknown"):
    notice = BOUNCE.format(address=address, status=status, why=why).replace("\n", "\r\n")
    return notice.encode() + returned.as_bytes() + b"\r\n--part--\r\n"


async def test_a_reply_starts_a_login_which_proves_the_key(office, desk):
    acme = await desk.emailed(**LOGIN)
    desk.install(acme)
    await office.receive(reply_to(desk.mails[-1], "Done."))
    assert desk.case(acme).latest.confirmation is Basis.PROVEN
    assert [(row.rule, row.rotation_id) for row in office.rows()] == [("partner", 1)]


async def test_a_verified_word_in_our_thread_confirms(office, desk, acme, sent):
    await office.receive(reply_to(sent, "Installed.", Authentication_Results=PASSED))
    assert desk.case(acme).latest.confirmation is Basis.VERIFIED_SENDER
    assert office.read_by_model == ["Installed."]


async def test_a_word_that_is_struck_through_goes_to_an_operator(office, desk, acme, sent):
    reply = reply_to(sent, "Installed.", Authentication_Results=PASSED)
    reply.add_alternative("<del>Installed.</del>", subtype="html")
    [told] = await office.receive(reply)
    assert "struck some words through" in told
    assert desk.case(acme).latest.confirmation is None


async def test_our_own_mail_coming_back_moves_nothing(office, desk, acme, sent):
    before = desk.case(acme), desk.journal()
    assert await office.receive(sent) == []
    assert (desk.case(acme), desk.journal()) == before
    assert office.rules() == ["own_mail"]


async def test_a_reference_ties_where_the_message_id_was_rewritten(office, desk, acme, sent):
    rewritten = "<rewritten@outlook.example>"
    await office.receive(reply_to(sent, "Installed.", In_Reply_To=rewritten, References=rewritten))
    assert desk.case(acme).latest.confirmation is Basis.UNVERIFIED_SENDER


async def test_the_thread_tells_one_contacts_connections_apart(office, desk, acme, sent):
    other = await desk.emailed(label="Cards")
    await office.receive(reply_to(desk.mails[-1], "Installed.", Subject="Your key"))
    assert (desk.case(acme).status, desk.case(other).status) == (Status.EMAILED, Status.CONFIRMED)


async def test_a_reply_that_names_another_rotation_than_its_thread_confirms_neither(
    office, desk, acme, sent
):
    cards = await desk.emailed(label="Cards")
    text = f"Installed for {desk.case(cards).latest.reference}."
    office.readings[text] = Reading(Intent.INSTALLED)
    await office.receive(reply_to(sent, text))
    assert {desk.case(number).status for number in (acme, cards)} == {Status.EMAILED}
    assert [proposal.connection_id for proposal in desk.proposals()] == [acme, cards]


async def test_a_contacts_word_outside_the_thread_goes_to_an_operator(office, desk, acme):
    [told] = await office.receive(letter(CONTACT, "Installed."))
    assert "outside our thread" in told
    assert desk.case(acme).status is Status.WAITING


async def test_last_years_thread_is_not_this_years(office, desk, acme, sent):
    await desk.do(do.Cancel(acme, date(2027, 2, 1)))
    await desk.do(do.Rotate(acme))
    [told] = await office.receive(reply_to(sent, "Installed."))
    assert "outside our thread" in told
    assert desk.case(acme).latest.confirmation is None


async def test_in_doubt_an_operator_says_which_connection(office, desk, acme):
    cards = await desk.emailed(label="Cards", **LOGIN)
    desk.install(cards)
    await office.receive(letter(CONTACT, "Installed."))
    assert {desk.case(number).status for number in (acme, cards)} == {Status.EMAILED}

    [question] = [one for one in desk.proposals() if one.connection_id == cards]
    await desk.do(do.Accept(question.id))
    rotation = desk.case(cards).latest
    assert (rotation.confirmation, rotation.involved) == (Basis.PROVEN, ())
    assert office.rows()[0].rotation_id == rotation.id


async def test_many_candidates_make_one_notice(office, desk):
    for label in "ABCD":
        await desk.emailed(label=label)
    [told] = await office.receive(letter(CONTACT, "Installed."))
    assert "Acme / A, Acme / B, Acme / C, Acme / D" in told


async def test_a_colleagues_reply_is_tied_but_not_trusted(office, desk, acme, sent):
    [told] = await office.receive(reply_to(sent, "Installed.", "network@acme.example"))
    assert "NOT A KNOWN CONTACT" in told
    assert desk.case(acme).status is Status.WAITING


async def test_a_colleagues_new_mail_is_only_a_guess(office, desk, acme):
    [told] = await office.receive(letter("network@acme.example", "Installed."))
    assert "is this mail about this rotation?" in told
    assert desk.case(acme).status is Status.EMAILED


async def test_a_look_alike_domain_is_flagged(office, acme, sent):
    impostor = "sftp@acrne.example"
    told = await office.receive(reply_to(sent, "Installed.", impostor), letter(impostor))
    assert ["IMITATES" in one for one in told] == [True, True]


async def test_a_forward_by_our_team_is_the_partners_but_never_trusted(office, desk, acme):
    text = (
        "FYI\n\n---------- Forwarded message ---------\n"
        f"From: Acme <{CONTACT}>\nDate: Mon, 4 Jan 2027\nSubject: Key\n"
        "To: <operator@team.example>\n\nInstalled."
    )
    [told] = await office.receive(letter("operator@team.example", text, "Fwd: Key"))
    assert f"From {CONTACT}" in told and "forwarded by one of our team" in told
    assert "> Installed." in told
    assert desk.case(acme).latest.confirmation is None


async def test_our_teams_own_words_in_the_thread_are_not_the_partners(office, desk, acme, sent):
    [told] = await office.receive(reply_to(sent, "Installed.", "security@team.example"))
    assert "one of our team" in told
    assert desk.case(acme).status is Status.EMAILED


async def test_a_resolved_ticket_in_a_new_thread_starts_a_login(office, desk):
    acme = await desk.emailed(**LOGIN)
    desk.install(acme)
    subject = f"[#4711] Resolved: {desk.case(acme).latest.reference}"
    text = "Your ticket has been resolved. The new key is installed."
    await office.receive(
        letter("desk@tickets.example", text, subject, Auto_Submitted="auto-generated")
    )
    assert desk.case(acme).latest.confirmation is Basis.PROVEN


async def test_an_out_of_office_moves_nothing_and_offers_its_date_and_deputy(
    office, desk, acme, sent
):
    text = "I am out of the office until 18 January 2027. Please contact deputy@acme.example."
    office.readings[text] = Reading(Intent.INSTALLED)
    before = desk.case(acme).latest, len(desk.mails)
    await office.receive(reply_to(sent, text, **AUTOMATIC))
    assert (desk.case(acme).latest, len(desk.mails)) == before
    assert office.read_by_model == []

    for proposal in desk.proposals():
        await desk.do(do.Accept(proposal.id))
    case = desk.case(acme)
    assert case.latest.promised_for in (date(2027, 1, 18), date(2027, 1, 19))
    assert case.connection.contacts == (CONTACT, "deputy@acme.example")


async def test_a_hard_bounce_stops_the_reminders_and_asks_for_a_contact(office, desk, acme, sent):
    [told] = await office.receive(bounce(sent))
    assert "/set Acme contact=" in told
    await desk.wait(days=4)
    assert desk.mails_to(CONTACT) == [sent]


async def test_a_bounce_that_quotes_nothing_of_ours_moves_nothing(office, desk, acme):
    assert await office.receive(bounce(letter("mft@team.example"))) == []
    assert desk.case(acme).connection.recipients == (CONTACT,)


@pytest.mark.parametrize(
    "how", [{"status": "5.2.2", "why": "Mailbox full"}, {"address": "member@acme.example"}]
)
async def test_a_bounce_that_blames_no_contact_is_only_shown(office, desk, acme, sent, how):
    [told] = await office.receive(bounce(sent, **how))
    assert "reminders go on" in told
    assert desk.case(acme).connection.recipients == (CONTACT,)


@pytest.mark.parametrize("quotes_our_letter", [True, False])
async def test_a_bounce_that_names_nobody_blames_only_our_letters_one_recipient(
    office, desk, acme, sent, quotes_our_letter
):
    returned = sent if quotes_our_letter else letter(text=desk.case(acme).latest.reference)
    await office.receive(bounce(returned, address="unknown"))
    assert bool(desk.case(acme).connection.bounced) == quotes_our_letter


async def test_a_bounced_approval_request_is_not_the_partners_bounce(office, desk):
    acme = await desk.confirmed()
    address = "approver@team.example"
    [told] = await office.receive(bounce(desk.mails_to(address)[-1], address))
    assert "rejects our mail to Approver" in told
    assert desk.case(acme).connection.recipients == (CONTACT,)


async def test_a_mail_that_comes_twice_counts_once(office, desk, sent):
    reply = reply_to(sent, "Which port?").as_bytes()
    await office.receive(reply, reply, b"Received: by relay.example\n" + reply)
    assert sorted(office.rules()) == ["duplicate", "duplicate", "partner"]
    assert len(desk.journal("reply")) == 1


async def test_a_calendar_answer_is_noise(office):
    answer = letter("approver@team.example", "", "Accepted: Acme")
    calendar = "BEGIN:VCALENDAR\nMETHOD:REPLY\nEND:VCALENDAR\n"
    answer.add_alternative(calendar, "calendar", params={"method": "REPLY"})
    assert await office.receive(answer) == []


async def test_an_inbound_key_is_taken_and_our_own_quoted_key_is_not(office, desk, acme):
    attached = next(desk.mails[-1].iter_attachments()).get_content()
    line = attached.rpartition(" ")[0]  # Its comment names the other rotation.
    inbound = await desk.emailed(label="In", direction="inbound")
    theirs = generate(Algorithm.ED25519).public
    text = f"Ours:\n{theirs.line}\nYours:\n{line}"
    await office.receive(reply_to(desk.mails[-1], text, Authentication_Results=PASSED))
    assert desk.case(inbound).latest.new_key == theirs.fingerprint

    before = len(desk.mails_to(CONTACT))
    await office.receive(reply_to(desk.mails_to(CONTACT)[-1], f"We have installed:\n{line}"))
    assert (desk.journal("key_rejected"), len(desk.mails_to(CONTACT))) == ([], before)


async def test_a_private_key_is_cut_out_banned_and_raises_the_alarm(office, desk, sent):
    pair = generate(Algorithm.ED25519)
    secret = pair.private.decode()
    told = await office.receive(reply_to(sent, f"Here is the key.\n{secret}"))

    assert "URGENT" in told[0] and pair.public.fingerprint in told[0]
    assert "(folder INBOX)" in told[0]
    assert "URGENT" in desk.mails_to("security@team.example")[-1]["Subject"]
    assert desk.journal("key_banned")[0].facts["fingerprint"] == pair.public.fingerprint
    kept = office.content(office.rows()[0]) + office.database()
    shown = "".join([*told, *office.read_by_model, *map(body, desk.mails)])
    for line in secret.splitlines()[3:-2]:
        assert line.encode() not in kept and line not in shown


def our_key_file(desk, number):
    fingerprint = desk.case(number).latest.new_key
    return desk.store.read(lambda w: keyring.pair(w.tx, w.vault, fingerprint)).private.decode()


def cut_short(file):
    """Before its secret begins: all that is left can be made from the public key."""
    first, _, rest = file.partition("\n")
    return f"{first}\n{''.join(rest.split())[:128]}\n"


@pytest.mark.parametrize("sender", ["someone@stranger.example", CONTACT])
async def test_a_file_that_only_names_our_key_waits_for_a_click(office, desk, acme, sender):
    file = cut_short(our_key_file(desk, acme))
    told = await office.receive(letter(sender, file), letter(sender, file, "Again"))
    assert (desk.case(acme).latest.escalation, desk.journal("key_banned")) == (None, [])
    assert any("URGENT" in text and "without proof" in text for text in told)
    assert file.split()[-1].encode() not in office.content(office.rows()[0]).replace(b"=\r\n", b"")

    [asked] = [one for one in desk.proposals() if one.reason == "leak.claimed"]
    await desk.do(do.Accept(asked.id))
    assert desk.case(acme).latest.escalation == "key_leaked"


async def test_our_whole_key_is_banned_at_once_whoever_sends_it(office, desk, acme):
    file = our_key_file(desk, acme)
    await office.receive(letter(text=cut_short(file)), letter(text=file))
    assert (desk.case(acme).latest.escalation, desk.proposals()) == ("key_leaked", [])


async def test_the_contact_in_our_thread_is_believed_about_a_key_file(office, desk, acme, sent):
    await office.receive(reply_to(sent, cut_short(our_key_file(desk, acme))))
    assert desk.case(acme).latest.escalation == "key_leaked"


async def test_a_key_sent_with_its_hidden_private_half_is_not_taken_after_a_restart(office, desk):
    acme = await desk.emailed(direction="inbound")
    key = ed25519.Ed25519PrivateKey.generate()
    locked = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, BestAvailableEncryption(b"word"))
    text = f"{KeyPair.of(key).public.line}\n\n{locked.decode()}"
    await office.servers.deliver(reply_to(desk.mails[-1], text, Authentication_Results=PASSED))
    await office.poll()
    await office.restart()
    await office.catch_up()
    assert desk.case(acme).latest.new_key is None
    assert "private key" in body(desk.mails_to(CONTACT)[-1])


async def test_strangers_cannot_flood_the_operators(office, desk):
    told = await office.receive(*(letter(text=f"Offer {n}") for n in range(30)))
    assert len(told) == 11 and "More than 10 mails from strangers" in told[-1]
    assert office.rules() == ["unknown"] * 30
    assert desk.mails == []

    await desk.wait(days=1)
    assert len(await office.receive(letter())) == 1


async def test_chatter_in_a_thread_does_not_crowd_out_the_contact(office, desk, acme, sent):
    await office.receive(*(reply_to(sent, f"Note {n}", "bot@acme.example") for n in range(15)))
    assert len(office.read_by_model) == 10
    await office.receive(reply_to(sent, "Installed."))
    assert desk.case(acme).status is Status.CONFIRMED


async def test_junk_is_read_for_partners_and_silent_for_the_rest(office, desk, acme, sent):
    assert await office.receive(letter(), folder="Junk") == []
    await office.receive(reply_to(sent, "Installed."), folder="Junk")
    assert desk.case(acme).status is Status.CONFIRMED


async def test_a_mail_that_crashes_is_parked_and_the_rest_go_on(
    office, desk, acme, sent, monkeypatch
):
    receive = replies.receive

    def crashing(work, connection, reply):
        receive(work, connection, reply)
        assert reply.text != "Installed."

    poison = reply_to(sent, "Installed.")
    with monkeypatch.context() as patch:
        patch.setattr(replies, "receive", crashing)
        await office.receive(poison, reply_to(sent, "Which port?"))
    assert office.rules() == ["parked", "partner"]
    assert desk.case(acme).status is Status.WAITING
    assert sum("set aside" in told for told in desk.told(OPERATOR)) == 1

    await office.receive(poison)
    assert desk.case(acme).status is Status.CONFIRMED


def from_outlook(sent, own, quoted):
    header = "De : MFT <mft@team.example>\nEnvoyé : 4 janvier 2027 09:00\nÀ : Acme\nObjet : Clé"
    text = f"{own}\n\n________\n{header}\n\n{quoted}"
    return letter(CONTACT, text, "RE: Clé", In_Reply_To=sent["Message-ID"])


async def test_answers_typed_inside_outlooks_history_reach_an_operator(office, desk, acme, sent):
    own = "Installed, see below in red."
    office.readings[own] = Reading(Intent.INSTALLED)
    _, asked, *_, last = [line for line in body(sent).splitlines() if line]
    quoted = body(sent).replace(asked, f"{asked}\nOnly on the test server.")
    [told] = await office.receive(from_outlook(sent, own, quoted))

    assert f"{asked[-30:]} »\n> Only on the test server.\n> \n> {own}" in str(told)
    assert last not in str(told)
    assert desk.case(acme).status is Status.WAITING


async def test_an_untouched_history_adds_nothing(office, desk, acme, sent):
    own = "The key below is installed."
    office.readings[own] = Reading(Intent.INSTALLED)
    await office.receive(from_outlook(sent, own, body(sent)))
    assert desk.case(acme).status is Status.CONFIRMED
