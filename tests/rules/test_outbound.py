"""An outbound rotation, from the scan to the old key's removal."""

from datetime import date, timedelta

import asyncssh
import pytest

from bot.keys.private import generate
from bot.keys.public import fingerprint_of
from bot.rotation import actions as do
from bot.rotation.model import Algorithm, Basis, Status
from bot.rotation.replies import Intent, Reading
from tests.desk import APPROVER, OPERATOR, REHEARSAL, SECURITY, body, make_settings, refused

LOGIN = {"host": "acme.example", "account": "bank"}


async def test_a_whole_rotation_on_the_manual_target(desk):
    acme = await desk.confirmed()
    assert desk.case(acme).latest.confirmation is Basis.PROVEN

    await desk.approve(acme)
    assert desk.case(acme).status is Status.CONFIRMED
    assert "(umask 077; releve key export Acme --output - > RLV-" in desk.told(OPERATOR)[-1]

    await desk.do(do.Done(acme))
    case = desk.case(acme)
    assert (case.status, case.connection.expires_on) == (Status.ACTIVATED, date(2028, 1, 4))
    assert "remove our old key after 11 January 2027" in body(desk.mails_to("acme.example")[-1])

    await desk.wait(days=7)
    assert "remove our old key from your server now" in body(desk.mails_to("acme.example")[-1])
    await desk.reply(acme, "Removed.")
    await desk.do(do.Accept(desk.proposals()[0].id))
    await desk.do(do.Done(acme))
    case = desk.case(acme)
    assert (case.open, case.latest.release) == (None, Basis.VOUCHED)


def days_mailed(desk, address="acme.example"):
    return [mail["Date"].datetime.date().isoformat() for mail in desk.mails_to(address)]


@pytest.mark.parametrize(
    ("algorithm", "kind", "bits"),
    [
        ("rsa", "ssh-rsa", 4096),
        ("ed25519", "ssh-ed25519", 256),
        ("ecdsa", "ecdsa-sha2-nistp384", 384),
    ],
)
async def test_the_first_mail_carries_the_key_in_both_forms(desk, algorithm, kind, bits):
    rotation = desk.case(await desk.emailed(algorithm=algorithm)).latest
    [mail] = desk.mails_to("acme")
    files = {part.get_filename(): part.get_content() for part in mail.iter_attachments()}
    assert [name.rpartition("-")[2] for name in files] == ["openssh.txt", "rfc4716.txt"]
    for text in files.values():
        key = asyncssh.import_public_key(text)
        assert (key.get_fingerprint(), key.get_algorithm()) == (rotation.new_key, kind)
    assert rotation.reference in mail["Subject"]
    for fact in rotation.new_key, rotation.reference, f"{bits} bits", "9 February 2027":
        assert fact in body(mail)


async def test_the_mail_is_in_the_partners_language_and_can_be_overridden(make_desk, tmp_path):
    (tmp_path / "en/outbound").mkdir(parents=True)
    (tmp_path / "en/outbound/first.txt").write_text("Ours: {{ key.fingerprint }}")
    mail = make_settings(tmp_path).mail.model_dump() | {"templates": tmp_path}
    desk = make_desk(mail=mail)
    await desk.emailed("Acme", language="fr")
    beta = await desk.emailed("Beta")
    assert "sans remplacer" in body(desk.mails_to("acme")[0])
    assert body(desk.mails_to("beta")[0]).strip() == f"Ours: {desk.case(beta).latest.new_key}"


async def test_a_rotation_starts_sixty_days_before_expiry(desk):
    await desk.emailed(days=62)
    await desk.wait(days=3)
    assert days_mailed(desk) == ["2027-01-06"]


async def test_reminders_stay_in_the_thread_then_escalate(desk):
    acme = await desk.emailed()
    await desk.wait(days=7)
    assert any("next reminder is the last" in text for text in desk.told(OPERATOR))
    await desk.wait(days=13)
    assert days_mailed(desk) == ["2027-01-04", "2027-01-07", "2027-01-11", "2027-01-14"]
    first, *reminders = desk.mails_to("acme")
    for reminder in reminders:
        assert reminder["References"].split()[0] == first["Message-ID"]
        assert reminder["Subject"] == f"Re: {first['Subject']}"
    assert (desk.case(acme).status, desk.case(acme).reminders) == (Status.ESCALATED, 3)
    assert any("Acme: escalated" in mail["Subject"] for mail in desk.mails_to("security@"))


async def test_a_reminder_waits_for_a_working_day(desk):
    await desk.wait(hours=48)
    await desk.emailed()
    await desk.wait(days=6)
    assert days_mailed(desk) == ["2027-01-06", "2027-01-11"]


async def test_after_an_outage_the_partner_gets_one_mail(desk):
    await desk.emailed()
    await desk.wait(hours=24 * 8)
    await desk.wait(days=1)
    assert days_mailed(desk) == ["2027-01-04", "2027-01-12"]


async def test_a_promised_date_pauses_reminders_but_not_past_the_margin(desk):
    acme, beta = await desk.emailed("Acme"), await desk.emailed("Beta", days=29)
    for number in acme, beta:
        await desk.reply(number, reading=Reading(Intent.PROMISED, date(2027, 1, 25)))
    await desk.wait(days=24)
    assert days_mailed(desk, "acme") == ["2027-01-04", "2027-01-26"]
    assert days_mailed(desk, "beta")[:2] == ["2027-01-04", "2027-01-20"]


async def test_an_overdue_key_gets_a_deadline_in_the_future(desk):
    acme = await desk.emailed(days=-400)
    assert desk.case(acme).latest.deadline == date(2027, 1, 14)


async def test_a_key_that_works_needs_no_reminder_and_no_reply(desk):
    acme = await desk.emailed(**LOGIN)
    desk.install(acme)
    await desk.wait(days=3)
    assert (desk.case(acme).latest.confirmation, len(desk.mails_to("acme"))) == (Basis.PROVEN, 1)


async def test_a_wrong_done_goes_to_an_operator_with_a_mail_ready(desk):
    acme = await desk.emailed(**LOGIN)
    await desk.reply(acme, "Done!")
    assert "> Done!" in desk.told(OPERATOR)[-1]
    assert len(desk.mails_to("acme")) == 1
    await desk.do(do.Accept(desk.proposals()[0].id))
    assert "your server refused it" in body(desk.mails_to("acme")[-1])


async def test_two_refusals_end_the_unasked_logins_and_three_a_day_end_them_all(desk):
    acme = await desk.emailed(**LOGIN)
    await desk.wait(days=10)
    assert len(desk.logins) == 2
    for _ in range(5):
        await desk.reply(acme)
    assert len(desk.logins) == 5
    with refused("login_budget"):
        desk.act(do.Probe(acme))


@pytest.mark.parametrize(
    ("facts", "basis"),
    [
        ({"verified": True}, Basis.VERIFIED_SENDER),
        ({}, Basis.UNVERIFIED_SENDER),
        ({"known_contact": False}, None),
        ({"in_thread": False}, None),
        ({"automatic": True}, None),
        ({"reading": None}, None),
    ],
)
async def test_without_a_login_only_a_clear_word_from_a_known_contact_confirms(desk, facts, basis):
    acme = await desk.emailed(**LOGIN)
    desk.unreachable.add("acme.example")
    await desk.reply(acme, **{"reading": Reading(Intent.INSTALLED)} | facts)
    assert desk.case(acme).latest.confirmation is basis
    if basis:
        assert "(not proven)" in desk.told(APPROVER)[-1].splitlines()[0]


async def test_a_reply_after_escalation_is_read_but_restarts_nothing(desk):
    acme = await desk.emailed(**LOGIN)
    await desk.wait(days=10)
    desk.install(acme)
    await desk.reply(acme, "Sorry, done now.")
    assert (desk.case(acme).status, desk.case(acme).request) == (Status.ESCALATED, None)
    await desk.do(do.Accept(desk.proposals()[0].id))
    assert desk.case(acme).request.state == "pending"


async def test_resume_restarts_the_reminders(desk):
    acme = await desk.emailed()
    await desk.wait(days=14)
    await desk.do(do.Resume(acme), SECURITY)
    await desk.wait(days=4)
    assert (days_mailed(desk)[4:], desk.case(acme).reminders) == (["2027-01-21"], 4)


async def test_cancel_holds_the_next_attempt_until_its_date(desk):
    acme = await desk.emailed()
    key = desk.case(acme).latest.new_key
    await desk.do(do.Cancel(acme, date(2027, 1, 12)))
    await desk.wait(days=9)
    assert days_mailed(desk) == ["2027-01-04", "2027-01-12"]
    assert f"please remove it now: {key}" in body(desk.mails_to("acme")[-1])


async def test_a_new_contact_gets_the_key_not_a_reminder(desk):
    acme = await desk.emailed()
    await desk.do(do.Set(acme, {"contacts": ["new@elsewhere.example"]}))
    assert "Please add the attached public key" in body(desk.mails_to("elsewhere")[0])


async def test_the_host_key_is_pinned_by_the_approval_and_a_change_stops_the_rotation(desk):
    acme = await desk.confirmed(**REHEARSAL)
    assert fingerprint_of(desk.host_key) in desk.told(APPROVER)[-1]
    assert desk.case(acme).connection.host_key is None
    await desk.approve(acme)
    assert desk.case(acme).connection.host_key == desk.host_key

    await desk.do(do.Rotate(acme))
    desk.host_key = generate(Algorithm.ED25519).public.line
    desk.install(acme)
    await desk.reply(acme)
    assert desk.case(acme).latest.escalation == "host_key_changed"
    trust = next(one for one in desk.proposals() if one.reason == "host_key_changed")
    await desk.do(do.Accept(trust.id))
    assert desk.case(acme).request.host_key == desk.host_key


async def test_a_proof_does_not_follow_the_row_to_another_server(desk):
    acme = await desk.confirmed()
    await desk.do(do.Set(acme, {"host": "other.example"}))
    assert (desk.case(acme).status, desk.case(acme).request) == (Status.WAITING, None)


async def test_a_late_refusal_holds_what_is_not_activated_and_resume_asks_anew(desk):
    acme = await desk.confirmed()
    await desk.approve(acme)
    await desk.approve(acme, SECURITY, approve=False)
    assert "refused by Security officer" in "".join(desk.told(APPROVER))
    with refused("not_approved"):
        desk.act(do.Done(acme))
    await desk.do(do.Resume(acme))
    assert desk.case(acme).request.state == "pending"


async def test_a_refusal_stops_an_activation_that_is_already_queued(desk):
    acme = await desk.confirmed(**REHEARSAL)
    request = desk.case(acme).request.id
    desk.act(do.Decide(request, True), APPROVER)
    await desk.do(do.Decide(request, False), SECURITY)
    assert (desk.case(acme).status, desk.journal("activated")) == (Status.ESCALATED, [])


async def test_a_partner_with_room_for_one_key_is_urgent_and_gets_an_agreed_time(desk):
    acme = await desk.emailed(**REHEARSAL)
    await desk.reply(acme, reading=Reading(Intent.ONE_KEY_ONLY))
    assert any(mail["Subject"].startswith("URGENT") for mail in desk.mails_to("operator@"))
    await desk.do(do.Confirm(acme))
    await desk.approve(acme)
    await desk.do(do.Schedule(acme, desk.clock.now + timedelta(hours=5)))
    await desk.wait(hours=4)
    assert desk.case(acme).status is Status.CONFIRMED
    await desk.wait(hours=1)
    assert desk.case(acme).status is Status.ACTIVATED


async def test_keep_anniversary_counts_from_the_old_expiry(make_desk):
    desk = make_desk(policy={"keep_anniversary": True})
    acme = await desk.confirmed(**REHEARSAL)
    await desk.approve(acme)
    assert desk.case(acme).connection.expires_on == date(2028, 2, 23)


async def test_another_protocol_gets_expiry_alerts_and_never_a_key(desk):
    acme = await desk.emailed(protocol="pgp", days=31)
    await desk.wait(days=18)
    assert (desk.case(acme).latest, desk.mails_to("acme")) == (None, [])
    assert [entry.at.day for entry in desk.journal("expiry_alert")] == [4, 5, 21]
    assert any("the PGP key expires on 4 February" in text for text in desk.told(OPERATOR))
    with refused("not_sftp"):
        desk.act(do.Rotate(acme))


async def test_a_row_without_a_contact_asks_for_one(desk):
    acme = await desk.emailed(contacts=[])
    assert "Acme: needs a contact" in desk.told(OPERATOR)[-1]
    await desk.do(do.Set(acme, {"contacts": ["sftp@acme.example"]}))
    await desk.wait(days=1)
    assert desk.case(acme).status is Status.EMAILED


async def test_a_scheduled_action_survives_a_restart_and_can_be_cancelled(desk):
    acme = await desk.emailed()
    for hours in 24, 48:
        await desk.do(do.Later(desk.clock.now + timedelta(hours=hours), do.Remind(acme)))
    await desk.do(do.Unschedule(2))
    desk.restart()
    await desk.wait(days=2)
    assert days_mailed(desk) == ["2027-01-04", "2027-01-05"]
