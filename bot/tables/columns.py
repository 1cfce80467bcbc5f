"""What the team's columns are called, in French and English."""

import re
from collections.abc import Mapping, Sequence

from bot.faults import Refusal
from bot.rotation.model import Language
from bot.rotation.names import fold

# The French heading that we write, the English one, then others that we read. Earlier names win.
_NAMES = {
    "partner": "Partenaire|Partner|Nom partenaire|Partner name|Partenaires|Partners|Société"
    "|Company|Nom|Name",
    "label": "Libellé|Label|Connexion|Connection",
    "contacts": "Email contact|Contact email|Emails contact|Email contacts|Contact emails"
    "|Mail contact|Courriel contact|Email partenaire|Partner email|Adresse email|Adresse mail"
    "|Email address|Email|Emails|Mail|Courriel|Contacts|Contact",
    "expires_on": "Date expiration|Expiry date|Expiration date|Date expiration clé|Expiration clé"
    "|Key expiry date|Key expiry|Expiration|Expiry|Expire le|Expires on|Expires|Date échéance"
    "|Échéance",
    "status": "Statut|Status|État|State",
    "emailed_on": "Date email envoyé|Email sent date|Date email sent|Date envoi email|Date envoi"
    "|Date mail envoyé|Email envoyé|Email sent|Email date|Emailed on",
    "confirmed_on": "Date confirmation|Confirmation date|Confirmed on|Confirmation",
    "activated_on": "Date activation|Activation date|Date activation B2Bi|B2Bi activation date"
    "|Activated on|Activation",
    "reminders": "Nb relances|Reminders|Nombre relances|Relances|Reminder count|Number of reminders"
    "|Reminders sent",
    "outlook": "Suivi Relève|Relève follow-up",
    "notes": "Notes échange|Notes|Notes échanges|Exchange notes|Note|Commentaires|Commentaire"
    "|Comments|Comment|Remarques",
    "protocol": "Protocole|Protocol",
    "direction": "Sens|Direction",
    "host": "Hôte|Host|Hôte SFTP|SFTP host|Hostname|Serveur|Server|Serveur SFTP|SFTP server",
    "port": "Port|Port|Port SFTP|SFTP port",
    "account": "Compte|Account|Compte SFTP|SFTP account|Utilisateur|Identifiant|Username|User"
    "|Login",
    "language": "Langue|Language",
    "algorithm": "Algorithme|Algorithm|Type clé|Key type",
    "target": "Cible|Target",
    "test": "Test|Test|Essai",
    "window": "Fenêtre activation|Activation window|Fenêtre|Window",
    "freeze": "Période gel|Freeze period|Gel|Freeze",
}
FIELDS = tuple(_NAMES)
REQUIRED = ("partner", "expires_on")
DATES = ("expires_on", "emailed_on", "confirmed_on", "activated_on")
_SMALL_WORDS = frozenset({"d", "de", "du", "des", "l", "la", "le", "of"})
_HINT = re.compile(r"\([^()]*\)")  # As in "Date expiration (JJ/MM/AAAA)".


def _key(heading: str) -> str:
    words = fold(_HINT.sub("", heading)).split()
    return "".join(word for word in words if word not in _SMALL_WORDS)


_KNOWN = {
    _key(name): (field, rank)
    for field, names in _NAMES.items()
    for rank, name in enumerate(names.split("|"))
}


def heading(field: str, language: Language, renamed: Mapping[str, str]) -> str:
    return renamed.get(field) or _NAMES[field].split("|")[language is Language.EN]


def recognise(headings: Sequence[str], renamed: Mapping[str, str]) -> dict[str, int]:
    """Each field's position. `renamed` is the `table.columns` setting: field to heading."""
    if unknown := sorted(renamed.keys() - _NAMES.keys()):
        raise Refusal("table.unknown_setting", field=unknown[0], fields=FIELDS)
    chosen = {fold(name): (field, -1) for field, name in renamed.items()}
    found = [
        (*known, position)
        for position, name in enumerate(headings)
        if (known := chosen.get(fold(name)) or _KNOWN.get(_key(name)))
    ]
    best: dict[str, tuple[int, int]] = {}
    for field, rank, position in sorted(found):
        first_rank, first = best.setdefault(field, (rank, position))
        if first_rank == rank and first != position:
            raise Refusal("table.column_twice", first=headings[first], second=headings[position])
    return {field: position for field, (_, position) in best.items()}
