from datetime import date

import pytest

from bot.mail.doubts import doubts
from bot.mail.headers import Dmarc
from bot.mail.incoming import read
from bot.mail.machines import Kind
from bot.mail.sorting import Known, Rule, sort
from tests.reading.samples import CONTACT, TOKEN, US, forwarding, mail

AUTOMATIC = {"Auto_Submitted": "auto-replied"}
DAEMON = {"From": "MAILER-DAEMON@relay.example"}


def report(fields, kind="delivery-status"):
    return (
        f"From: postmaster@relay.example\nTo: {US}\nSubject: Notification\n"
        f"Content-Type: multipart/report; report-type={kind}; boundary=b\n\n"
        f"--b\n\nVoir le rapport.\n--b\nContent-Type: message/{kind}\n\n"
        f"Reporting-MTA: dns; relay.example\n\n{fields}\n"
        f"--b\nContent-Type: text/rfc822-headers\n\nFrom: {US}\nX-Releve: n1\n"
        "Message-ID: <rewritten@relay.example>\n--b--\n"
    ).encode()


def outcome(action, status, address=CONTACT):
    return f"Final-Recipient: rfc822; {address}\nAction: {action}\nStatus: {status}\n"


def calendar_answer():
    message = mail("", subject="Acceptée : Bascule de la clé")
    message.add_alternative("BEGIN:VCALENDAR\nMETHOD:REPLY\nEND:VCALENDAR\n", subtype="calendar")
    return message


MACHINES = {
    "standard bounce": (Kind.BOUNCE, report(outcome("failed", "5.1.1"))),
    "standard delay": (Kind.DELAY, report(outcome("delayed", "4.4.1"))),
    "delivery receipt": (Kind.REPORT, report(outcome("delivered", "2.0.0"))),
    "read receipt": (Kind.REPORT, report("Disposition: displayed", "disposition-notification")),
    "receipt in prose": (Kind.REPORT, mail("Votre message a été lu le 4.", subject="Lu : Clé")),
    "calendar answer": (Kind.REPORT, calendar_answer()),
    "bounce in prose": (Kind.BOUNCE, mail("Boîte inconnue.", subject="Erreur", **DAEMON)),
    "delay in prose": (Kind.DELAY, mail("We will keep trying.", subject="Notice", **DAEMON)),
    "French Exchange": (
        Kind.BOUNCE,
        mail("Adresse introuvable.", subject="Non remis : Clé", From="postmaster@partner.example"),
    ),
    "a gateway": (
        Kind.BOUNCE,
        mail(
            "The message could not be delivered.", subject="Delivery failure", From="gw@p.example"
        ),
    ),
    "a gateway's reply": (Kind.BOUNCE, mail(f"Votre message n'a pas pu être remis à\n{CONTACT}")),
    "marked reply": (Kind.AUTO_REPLY, mail("Merci.", **AUTOMATIC)),
    "French Outlook": (Kind.AUTO_REPLY, mail("En congés.", subject="Réponse automatique : Clé")),
    "behind a tag": (Kind.AUTO_REPLY, mail("Away.", subject="[EXTERNAL] Automatic reply: Key")),
    "Lotus Notes": (Kind.AUTO_REPLY, mail("", subject="Support/PARTNER est absent(e).")),
    "says so": (Kind.AUTO_REPLY, mail("Bonjour,\nCeci est un message automatique.")),
    "ticket opened": (
        Kind.AUTO_REPLY,
        mail("Votre demande a bien été enregistrée.", subject="[Ticket #48213] Clé"),
    ),
}
PEOPLE = {
    "absent soon": mail("Je suis absent demain, la clé est posée.", subject="Absent demain"),
    "out of office soon": mail("Key added.", subject="Out of office next week, key added"),
    "about a failure": mail("The file could not be delivered.", subject="Delivery failure on SFTP"),
    "answers a notice": mail("C'est fait.", subject="RE: Réponse automatique : Clé"),
    "a postmaster": mail("Your mail was not delivered, I fixed it.", From="postmaster@p.example"),
    "wants no responder": mail("C'est fait.", X_Auto_Response_Suppress="All", Auto_Submitted="no"),
    "through a list": mail("C'est fait.", Precedence="list", List_Id="<mft.partner.example>"),
    "in a ticket": mail("Votre demande a été prise en compte, clé posée.", subject="[#48213] Clé"),
    "forwards a bounce": forwarding(mail("User unknown", subject="Returned mail", **DAEMON)),
    "quotes a notice": mail("Fait.\n\n> Ceci est un message automatique."),
    "on automation": mail("Possible ?", subject="Rotation automatique : question"),
}


@pytest.mark.parametrize("name", MACHINES)
def test_a_machines_mail_is_known_for_what_it_is(name):
    kind, message = MACHINES[name]
    found = read(bytes(message))
    assert (found.kind, found.automatic) == (kind, True)


@pytest.mark.parametrize("name", PEOPLE)
def test_a_persons_mail_reaches_its_rotation(name):
    found = read(bytes(PEOPLE[name]))
    assert (found.kind, sort(found, Known(our_address=US, tied=True))) == (Kind.HUMAN, Rule.PARTNER)


@pytest.mark.parametrize(
    ("message", "known", "rule"),
    [
        (mail(From=US, Message_ID="<releve.1@team.example>"), {"seen_before": True}, Rule.OWN_MAIL),
        (mail(From=US, X_Releve="1", Message_ID="<new@relay.example>"), {}, Rule.OWN_MAIL),
        (mail("Écrit depuis la boîte partagée.", From=US), {}, Rule.UNKNOWN),
        (mail(X_Releve="1", **AUTOMATIC), {}, Rule.AUTO_REPLY),  # The partner's own Relève.
        (mail(**AUTOMATIC), {"seen_before": True}, Rule.DUPLICATE),
        (mail("OUI", subject=TOKEN, **AUTOMATIC), {}, Rule.AUTO_REPLY),
        (mail("Nos offres", List_Unsubscribe="<mailto:stop@shop.example>"), {}, Rule.BULK),
        (mail("OUI", subject=TOKEN), {"tied": True}, Rule.APPROVAL),
    ],
)
def test_the_first_rule_that_matches_decides(message, known, rule):
    assert sort(read(bytes(message)), Known(our_address=US, **known)) is rule


def test_a_bounce_names_the_dead_address_and_our_mail():
    full = outcome("failed", "5.2.2", "full@partner.example")
    found = read(report(f"{full}\n{outcome('failed', '5.1.1')}"))
    assert (found.failed_recipients, found.hard_bounce) == ((CONTACT,), True)
    assert found.thread[:2] == ("<releve.n1@team.example>", "<rewritten@relay.example>")


@pytest.mark.parametrize("status", ["5.2.2", "5.7.1", "4.4.7", "5.3.4"])
def test_a_full_mailbox_or_a_filter_is_no_hard_bounce(status):
    found = read(report(outcome("failed", status)))
    assert (found.kind, found.hard_bounce) == (Kind.BOUNCE, False)


def test_a_bounce_in_prose_is_read_apart_from_the_copy_that_it_returns():
    copy = f"Message-ID: <releve.n1@team.example>\nTo: {CONTACT}, other@partner.example\n\nQuota"
    found = read(bytes(mail(f"<{CONTACT}>: no mailbox here.\n\n{copy}", subject="Fail", **DAEMON)))
    assert (found.failed_recipients, found.hard_bounce) == ((CONTACT,), True)
    assert found.thread == ("<releve.n1@team.example>",)


@pytest.mark.parametrize(
    ("notice", "day"),
    [
        ("Je suis absente jusqu’au 15 janvier inclus.", date(2027, 1, 16)),
        ("Absent du 4 au 8 janvier, je serai de retour le lundi 11 janvier.", date(2027, 1, 11)),
        ("En congés du 21/12/2026 au 05/02/2027.", date(2027, 2, 6)),
        ("Actuellement en déplacement, de retour le 1er février.", date(2027, 2, 1)),
        ("Absente, je reviens le 2 août 2027.", date(2027, 8, 2)),
        ("En congé parental jusqu'au vendredi 9 juillet.", date(2027, 7, 10)),
        ("I am out of the office until Monday, January 18th.", date(2027, 1, 18)),
        ("On annual leave, returning on 12 Jan 2027.", date(2027, 1, 12)),
        ("I am away until 01/20.", date(2027, 1, 20)),
        ("I am away until 02/03.", None),
        ("Absent, de retour le 2 janvier.", None),
        ("Je suis absent pour une durée indéterminée.", None),
    ],
)
def test_an_absence_gives_the_first_day_back(notice, day):
    found = read(bytes(mail(notice, **AUTOMATIC)))
    assert (found.absent, found.back_on, found.has_content) == (True, day, False)


def test_an_absence_names_a_deputy_but_not_its_own_signature():
    signature = f"\n\nService flux\n{CONTACT}"
    referral = "Je suis absent. En cas d’urgence, contactez Secours@partner.example."
    assert read(bytes(mail(referral + signature, **AUTOMATIC))).deputy == "secours@partner.example"
    assert read(bytes(mail("Je suis absent." + signature, **AUTOMATIC))).deputy is None


@pytest.mark.parametrize(
    ("text", "has_content"),
    [
        ("Votre demande n° 48213 a bien été prise en compte. Elle sera traitée sous 48 h.", False),
        ("Nous avons bien reçu votre message. Vous serez averti dès qu'il est résolu.", False),
        ("Votre ticket « Renouvellement de la clé SFTP » a été créé.", False),
        ("Your request (4821) has been received. To add comments, reply to this email.", False),
        (
            "Incident INC0012345 has been opened: SFTP key renewal.",
            False,
        ),
        ("Votre ticket 48213 a été résolu.", True),
        ("Thank you for contacting us. Your ticket has been resolved.", True),
        ("Nous avons bien reçu votre demande et la clé est installée.", True),
        ("Nous avons bien reçu votre demande. Quel compte est concerné ?", True),
        ("Votre demande a été enregistrée, mais notre serveur refuse ce format.", True),
        ("Intervention planifiée jeudi soir.", True),
    ],
)
def test_an_acknowledgement_is_told_from_news(text, has_content):
    assert read(bytes(mail(text, Auto_Submitted="auto-generated"))).has_content is has_content


GMAIL = "mx.google.com; dkim=pass header.i=@partner.example; dmarc={} (p=REJECT) header.from={}"
MICROSOFT = (
    "spf=pass (sender IP is 192.0.2.1) smtp.mailfrom=partner.example; team.example; dkim=none"
    " header.d=none;team.example; dmarc={} action=none header.from={};compauth=pass reason=100"
)
PASSED = GMAIL.format("pass", "partner.example")


@pytest.mark.parametrize(
    ("results", "verdict"),
    [
        ([PASSED], Dmarc.PASS),
        ([MICROSOFT.format("pass", "partner.example")], Dmarc.PASS),
        ([MICROSOFT.format("bestguesspass", "partner.example")], Dmarc.NONE),
        ([GMAIL.format("pass", "other.example")], Dmarc.NONE),
        ([GMAIL.format("fail", "partner.example"), PASSED], Dmarc.FAIL),
        (["mx.team.example; spf=pass", PASSED], Dmarc.NONE),
        (["mx; arc=pass (i=1; dmarc=pass header.from=partner.example )"], Dmarc.NONE),
        (['mx; spf=pass smtp.mailfrom="; dmarc=pass header.from=partner.example "@x'], Dmarc.NONE),
        ([], Dmarc.NONE),
    ],
)
def test_only_the_topmost_authentication_result_counts(results, verdict):
    headers = "".join(f"Authentication-Results: {result}\r\n" for result in results)
    assert read(headers.encode() + bytes(mail("Fait."))).dmarc is verdict


@pytest.mark.parametrize("name", [CONTACT, f'"<{CONTACT}>"', f"({CONTACT})", '"Flux, Support"'])
def test_a_display_name_is_not_the_sender(name):
    assert read(f"From: {name} <Other@else.example>\n\n".encode()).sender == "other@else.example"


@pytest.mark.parametrize(
    ("domain", "suspect"),
    [
        ("partner.example", False),
        ("support.partner.example", False),
        ("helpdesk.example", False),
        ("partrier.example", False),
        ("partnre.example", True),
        ("parttner.example", True),
        ("partner-sftp.example", True),
        ("partner.example.other.example", True),
        ("pаrtnеr.example".encode("idna").decode(), True),
    ],
)
def test_a_look_alike_domain_is_doubted(domain, suspect):
    found = doubts(read(bytes(mail(From=f"contact@{domain}"))), [CONTACT])
    assert found == (("doubt.look_alike",) if suspect else ())


def test_a_reply_to_is_doubted_unless_it_is_a_contact():
    found = read(bytes(mail(Reply_To="desk@else.example")))
    assert doubts(found, [CONTACT]) == ("doubt.reply_to",)
    assert doubts(found, [CONTACT, "Desk@else.example"]) == ()


@pytest.mark.parametrize("tag", ["[Réponse automatique]", "[Auto-Reply]", "[Out of office]"])
def test_a_responder_may_name_itself_in_brackets(tag):
    assert read(bytes(mail("Merci.", subject=f"{tag} Clé SFTP"))).kind == "auto_reply"


def test_an_old_responder_is_known_by_its_precedence_but_a_lists_member_is_not():
    text = "Je suis absent jusqu'au 11 janvier."
    assert read(bytes(mail(text, Precedence="bulk"))).absent
    assert not read(bytes(mail(text, Precedence="bulk", List_Id="<sftp.partner.example>"))).absent
    assert not read(bytes(mail(f"Clé installée. {text}", Precedence="bulk"))).absent
