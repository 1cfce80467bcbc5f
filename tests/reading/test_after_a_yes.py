"""Only thanks, a closing, a signature and small print may follow a yes."""

import textwrap

import pytest

from bot.mail.incoming import read
from tests.reading.samples import TOKEN, mail

AUTHOR = "Prénom Nom <pnom@banque-exemple.example>"
CARD = (
    "Prénom NOM\nResponsable des échanges interbancaires | Direction SI\n"
    "12/14, rue du 4 septembre - 75002 Paris\nTél. : +33 (0)1 00 00 00 00\n"
    "pnom@banque-exemple.example<mailto:pnom@banque-exemple.example>"
)
FOOTER = (
    "Ce courriel et ses annexes sont confidentiels et réservés à leurs destinataires. Si vous "
    "l'avez reçu par erreur, prévenez l'expéditeur puis effacez-le. Toute diffusion sans accord "
    "est interdite. La banque décline toute responsabilité s'il a été modifié.\n\n"
    "This email is confidential. If it was not meant for you, tell the sender. Thank you."
)
ENDINGS = [
    "",
    "Merci !",
    "Merci à tous et bonne journée",
    "Prénom",
    "PN",
    "C2 - Interne",
    "Prénom Nom | Cash management\n+44 20 0000 0000\nSuivez-nous sur le web",
    "Cdt\n\nSi ce mail vous parvient le soir, vous n'êtes pas tenu d'y répondre.",
    "Cdlt, Surnom",
    "Thanks,\nprénom",
    "Envoyé depuis mon appareil Galaxy",
    "Sent from my BlackBerry 10 smartphone.",
    "(Sent from my cell, please excuse any typos)",
    "Obtenir Outlook pour Android<https://outlook.example/?a>",
    CARD,
    f"Bien à vous,\n\n[cid:image001.png@01DA]\n{CARD}\nLa banque qui avance avec vous",
    f"-- \n{CARD}\nAbsente le mercredi\n\nSA au capital de 1 000 000 euros, RCS Paris 000 000 000",
    "Kind regards\n\nPrénom Nom (she/her)\nHead of payment operations\n3rd floor, 1 High Street",
    f"Cordialement / Best regards\n{CARD}\n\nRéfléchissez avant d'imprimer.\n\n{FOOTER}",
    f"{CARD}\n______\n" + "\n".join(textwrap.fill(part, 72) for part in FOOTER.split("\n")),
    FOOTER,
]
REMARKS = [
    "Le feu vert de la conformité reste nécessaire.",
    "moyennant un test concluant",
    "Hors période de paie",
    "Contingent on the change board",
    "Merci de prévenir la trésorerie au préalable.",
    "Sofern der Partner zustimmt",
    "仅限测试环境",
    "RECETTE EXCLUSIVEMENT",
    "Sent from my phone so treat as provisional",
    "Cordialement, modulo le gel de janvier",
    "Ce message ne vaut accord que pour la clé de test.",
]


def answer(text):
    return read(bytes(mail(text, subject=TOKEN, From=AUTHOR))).answer


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_signature_changes_no_answer(ending):
    assert answer(f"Bonjour,\n\nOUI\n\n{ending}") is True
    assert answer(f"NON\nMauvaise empreinte.\n\n{ending}") is False


@pytest.mark.parametrize("remark", REMARKS)
def test_any_remark_above_or_below_any_signature_makes_a_yes_unclear(remark):
    for ending in ENDINGS:
        assert answer(f"OUI\n{remark}\n\n{ending}") is None, ending
        assert answer(f"OUI\n\n{ending}\n\n{remark}") is None, ending


@pytest.mark.parametrize(
    "text",
    [
        *(f"OUI\n{words}" for words in ("Validation Conformité", "Provisoire", "En interne")),
        *(f"OUI\n{sign}" for sign in ("22h", "2027-01-15", "❌", "https://wiki.example/terms")),
        "Bonjour, hors paie\nOUI",
    ],
)
def test_a_few_words_do_not_pass_for_a_name(text):
    assert answer(f"{text}\n\n{CARD}") is None
