import pytest

from bot.mail.incoming import read
from tests.reading.samples import CONTACT, TOKEN, forwarding, mail

OWN = "Bonjour,\n\nLa clé est installée."
HISTORIES = {
    "Outlook": "De\u00a0: MFT <mft@team.example>\nEnvoyé\u00a0: lundi 4 janvier 2027 09:00\n"
    "À\u00a0: Contact\nObjet\u00a0: Clé\n\nMerci d'ajouter cette clé.",
    "Outlook on the web": "______________________\nFrom: MFT\nSent: 04 January 2027 09:00\n"
    "To: Contact\nSubject: Key\n\nPlease add this key.",
    "old Outlook": "-----Message d'origine-----\nDe : MFT\n\nMerci d'ajouter cette clé.",
    "Gmail": "Le lun. 4 janv. 2027 à 09:00, MFT <\nmft@team.example> a écrit :\n\n> Merci.",
    "Gmail, broken at the bracket": "On Mon, Jan 4, 2027 at 9:00 AM MFT <mft@team.example\n"
    "> wrote:\n\n> Please.",
    "a link in the name": "On 4 Jan 2027 at 09:00 MFT\n<\nmailto:MFT <mft@team.example>\n"
    "> wrote:\n\nPlease.",
    "Apple": "> Le 4 janv. 2027 à 09:00, MFT <mft@team.example> a écrit :\n>\n> Merci.",
    "Thunderbird": "Le 04/01/2027 à 09:00, MFT a écrit\u00a0:\n> Merci.",
    "Yahoo": "Le lundi 4 janvier 2027 à 09:00:00 UTC+1, MFT <mft@team.example> a écrit :\n\nMerci.",
    "Lotus Notes": "De :    mft@team.example\nA :     Contact\nDate :  04/01/2027 09:00\n\nMerci.",
    "Zimbra": "----- Mail original -----\nDe: MFT\nMerci.",
    "Android": "---- MFT a écrit ----\n\nMerci.",
    "GLPI": "=-=-=-= Pour répondre, écrivez au dessus de cette ligne =-=-=-=\nMerci.",
    "ticket": "##- Veuillez écrire votre réponse au-dessus de cette ligne -##\nMerci.",
}


@pytest.mark.parametrize("program", HISTORIES)
def test_quoted_history_is_left_out(program):
    assert read(bytes(mail(f"{OWN}\n\n{HISTORIES[program]}"))).new_text == OWN


@pytest.mark.parametrize(
    "history",
    [
        '<div class="gmail_attr">Le lun. 4 janv. 2027 à 09:00, MFT &lt;<a href="mailto:x">'
        "mft@team.example</a>&gt; a écrit&nbsp;:<br></div><blockquote>Merci.<p>MFT</blockquote>",
        '<hr><div id="divRplyFwdMsg"><b>De :</b> MFT<br><b>Envoyé :</b> 4 janvier 2027 09:00<br>'
        "<b>Objet :</b> Clé</div><div>Merci.</div>",
        '<blockquote type="cite"><div>Le 4 janv. 2027, MFT a écrit :</div>Merci.</blockquote>',
    ],
    ids=["Gmail", "Outlook", "Apple"],
)
def test_quoted_history_is_left_out_of_html(history):
    own = (
        "<style>p{margin:0}</style><p>Bonjour,</p><p>&nbsp;</p><p>La cl&eacute; est\ninstallée.</p>"
    )
    assert read(bytes(mail(own + history, html=True))).new_text == OWN


def test_answers_between_quoted_lines_are_kept():
    text = "Le 04/01/2027 à 09:00, MFT a écrit :\n> En recette ?\nOui.\n> En production ?\nJeudi."
    assert read(bytes(mail(text))).new_text == "Oui.\nJeudi."


@pytest.mark.parametrize(
    "text",
    [
        "Ouvrez ce flux :\nDe : 10.20.30.40\nÀ : sftp.partner.example\nMerci.",
        "Notre prestataire a écrit :\nla clé sera posée jeudi.",
        "Le 12/01/2027 à 10:00, nous ferons ceci :\najout de la clé.",
        "##- Please type your reply above this line -##\nThe key is installed.",
    ],
)
def test_a_senders_own_lines_are_not_taken_for_history(text):
    assert read(bytes(mail(text))).new_text.endswith(text.splitlines()[-1])


def test_a_forward_gives_the_first_sender_their_words_and_their_thread():
    header = f"De : Contact <{CONTACT}>\nDate : 4 janvier 2027 à 10:00\nObjet : Re: Clé"
    original = f"{header}\n\nInstallée.\n\n{HISTORIES['Thunderbird']}"
    quoted = "".join(f"> {line}\n" for line in original.splitlines())
    attached = forwarding(mail("Installée.", In_Reply_To="<releve.n1@team.example>"))
    for message in (
        mail(f"Pour info.\n\n---------- Forwarded message ---------\n{original}"),
        mail(f"Pour info.\n\nDébut du message réexpédié :\n\n{quoted}"),
        mail(f"Pour info.\n\n{original}", subject="TR: Clé"),
        attached,
    ):
        found = read(bytes(message))
        assert (found.new_text, found.forwarded_from) == ("Pour info.", CONTACT)
        assert found.forwarded_text == "Installée."
    assert read(bytes(attached)).thread == ("<releve.n1@team.example>",)


def test_a_reply_is_no_forward():
    assert read(bytes(mail(f"{OWN}\n\n{HISTORIES['Outlook']}"))).forwarded_from is None


FOOTER = (
    "Ce message et ses pièces jointes sont confidentiels.\n"
    "Si vous n'en êtes pas le destinataire, merci de le détruire."
)
ANSWERS = {
    True: [
        "OUI",
        "yes!",
        f"Oui. {TOKEN}",
        f"{TOKEN}\nOUI",
        "Bonjour,\n\nOUI\n\nCordialement,\nResponsable SI\n+33 1 00 00 00 00",
        "Bonjour à tous\n*OUI*\nMerci, bon week-end",
        "Bonjour, oui.",
        "OUI\n\nEnvoyé de mon iPhone",
        "OUI\n\nEnvoyé à partir de Outlook pour iOS<https://outlook.example/?x>",
        "Hi team,\nYES\n\nSent from my phone",
        f"OUI\n\nApprobateur\n\n{FOOTER}",
        "YES\nRegards\nFirst Example Bank\n\nWe accept no liability if mail is not secure.",
        "YES\n\nThis email is confidential. If you received it in error, tell us.",
    ],
    False: ["NON", "No.", "NON\nL'empreinte n'est pas la bonne."],
    None: [
        "",
        "OK",
        "OUI 👎",
        "YES\nI checked the fingerprint.",
        "OUI ?",
        "Oui mais jeudi",
        "OUI / NON",
        "Oui, si le partenaire confirme",
        "OUI\nsi le partenaire confirme",
        "OUI\n\nUniquement après la clôture.",
        "OUI\nJeudi à 20h.",
        "YES\nIs the fingerprint right?",
        "YES\n\nRegards\n\nPS: wait for my call",
        "YES\nbut not today\n\nSent from my iPhone",
        f"OUI\nà condition de prévenir par mail\n{FOOTER}",
        "OUI\nNON",
        "NON\nsauf urgence",
        "Bonjour, pas encore.\nOUI",
        "Je regarde.\nOUI",
        "> OUI",
    ],
}


@pytest.mark.parametrize(("text", "answer"), [(t, a) for a in ANSWERS for t in ANSWERS[a]])
def test_only_a_plain_yes_or_no_decides(text, answer):
    request = "Le 04/01/2027 à 09:00, MFT a écrit :\n> Répondez OUI ou NON, si vous voulez.\n> OUI"
    found = read(bytes(mail(f"{text}\n\n{request}", subject=f"RE: {TOKEN.lower()}")))
    assert (found.answer, found.tokens) == (answer, (TOKEN,))
    assert TOKEN not in found.new_text + repr(found)


@pytest.mark.parametrize(
    "header", [{"Auto_Submitted": "auto-replied"}, {"Authentication_Results": "mx; dmarc=fail"}]
)
def test_an_automatic_or_forged_yes_decides_nothing(header):
    assert read(bytes(mail("OUI", subject=TOKEN, **header))).answer is None


@pytest.mark.parametrize(
    "html",
    [
        *(f"<{tag}>OUI</{tag}>" for tag in ("s", "STRIKE", "del")),
        "<div><s><div>Bonjour,</div><b>OUI</b></s></div>",
        '<span style="color:red;text-decoration-line: line-through;">OUI</span>',
        "<style>p{margin:0} p .s1, .x {text-decoration: line-through}</style><p><b class=s1>OUI",
        "<style><!-- @media screen{#a{text-decoration:line-through}} --></style><p id='a'>OUI",
        "<blockquote>Répondez OUI ou NON.</blockquote>O<s>U</s>I",
        "~OUI~",
        "~~OUI~~",
        "OUI&#x336;",
        "<s>NON</s>",
    ],
)
def test_an_answer_that_is_struck_through_decides_nothing(html):
    both = mail("OUI", subject=TOKEN)
    both.add_alternative(html, subtype="html")
    alone = read(bytes(mail(html, subject=TOKEN, html=True)))
    assert (alone.struck, alone.answer) == (True, None)
    if "<" in html:
        assert read(bytes(both)).answer is None


@pytest.mark.parametrize(
    "html",
    [
        "<style>span.msoDel{text-decoration:line-through}</style><span class=MsoNormal>OUI</span>",
        "<strong>OUI</strong><br>~~~~~~~~<blockquote><s>Une ancienne clé</s></blockquote>",
        "<p>OUI</p><hr>De : MFT<br>Envoyé : 4 janvier 2027 09:00<br>Objet : Clé<p><s>Demain</s>",
    ],
)
def test_a_stroke_outside_the_senders_words_changes_no_answer(html):
    assert read(bytes(mail(html, subject=TOKEN, html=True))).answer is True


def test_a_mail_is_read_as_an_editor_saved_it():
    raw = (
        "\ufeffSubject: RE: =?iso-8859-1?q?cl=E9?= =?utf-8?b?cw==?= à jour ✅\n\nVoilà ✅".encode()
    )
    found = read(raw)
    assert (found.subject, found.new_text, found.stored) == ("RE: clés à jour ✅", "Voilà ✅", raw)
