"""What may follow a yes: thanks, a closing, a signature, a legal footer. Nothing else may.

A line must be recognised as one of those. The lists of reservations only narrow that further.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

from bot.mail.markup import LINK_TARGET
from bot.rotation.names import unaccented


def words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)


_WRAPPED = 40  # A line this long, with no full stop, may go on in the next.
_LONGEST_LABEL = 12  # Words.
_HARMLESS = "=~+|<>─━👍✅✔🙂😊"
_WORD = re.compile(r"(?<!\w)[^\W\d_]+")
_THANKS = words(
    r"(?:(?:un )?grand |et )?merci(?: beaucoup| bien| d'avance| par avance)?"
    r"(?: à (?:tous|vous|toi))?"
    r"(?: pour (?:le|ce|votre|ton) (?:suivi|travail|retour|aide))?|(?:je vous|en vous) remerci\w+"
    r"|(?:many )?(?:thanks|thank you|thx)(?: a lot| (?:very|so) much| in advance| all| team)?"
)
_CLOSING = words(
    r"(?:et |and |with )?(?:(?:bien |très )?(?:cordialement|sincèrement|amicalement)"
    r"|bien à (?:vous|toi)"
    r"|(?:bien )?(?:cdl?t|crdl?t)|(?:sincères |meilleures |cordiales )?salutations(?: distinguées)?"
    r"|(?:très )?(?:bon(?:ne)?|belle|excellente) (?:fin de )?(?:journée|soirée|semaine|réception"
    r"|week-?end|après-midi|nuit)(?: à (?:tous|vous|toi))?|à bientôt"
    r"|(?:(?:best|kind|warm) )?(?:regards|wishes|rgds)|best|br|cheers|(?:yours )?sincerely"
    r"|have a (?:good|nice|great) \w+)"
)
_PHONE = re.compile(
    r"\W*+(?:envoyé (?:de|depuis|à partir d\w+|avec)|sent (?:from|via|with|using|by)|from(?= my)"
    r"|von meinem|(?:get|obtenir|télécharge[rz]) (?=outlook))(?: m(?:on|a|y)\b)?"
    r"(?P<device>(?:\W*+(?:(?-i:[A-Z]\w*+)|[a-z]?\d\w*+|i(?:phone|p[ao]d|os)|smartphone|téléphone"
    r"|mobile|phone|cell|device|tablet+e?|galaxy|appareil|app|application|gesendet|l|le|un|a|pour"
    r"|for|on|sur|de"
    r"|(?:please |veuillez )?excuse[rz]?(?: \w{2,3})? (?:typo|brevi|faute|brièveté)\w*)\b)++)\W*+",
    re.IGNORECASE,
)
_PICTURE = re.compile(r"\[(?:cid:|image|logo|signature|une image)[^\]]{0,200}\]", re.IGNORECASE)
_DETAILS = re.compile(
    r"(?:https?://|mailto:|tel:|www\.)[^\s>]++|(?<![\w.+-])[\w.+-]++@[\w.-]++"
    r"|\d(?:[ .()-]{0,2}\d){8,}|(?<![\w.-])[\w.-]{1,60}\.(?:com|fr|eu|net|org|example)\b"
)
_ROLE = words(
    r"responsable|resp|direct(?:eur|rice|ion|or)|chef+e?|chargée?|ingénieure?|architecte?|analyste?"
    r"|administrat\w+|gestionnaire|consultante?|experte?|adjointe?|approbat\w+|approver|présidente?"
    r"|service|département|pôle|équipe|head|chief|manager|officer|engineer|lead|senior|vice|deputy"
    r"|president|department|team|rssi|ciso|dsi|cio|cto"
)
_STREET = words(r"rue|avenue|av|boulevard|bd|quai|place|allée|chemin|cours|route|étage|street|road")
_STOCK_LINE = re.compile(
    r"\W*+(?:horaires|ouvert|du lundi au|absente? les? |mon(?:day)?(?: ?[-–] ?| to )fri"
    r"|(?:office|working) (?:hours|days)|(?:suivez|retrouvez)-nous|follow us)",
    re.IGNORECASE,
)
_COMMON = words(
    r"de|du|des|d|la|le|les|l|et|en|of|the|and|for|van|von|t[ée]l|téléphone|phone|mob|mobile|fax"
    r"|portable|fixe|poste|ext|e|mail|email|courriel|web|site|bureau|office|cedex|floor|banque|bank"
    r"|groupe?|sécurité|security|informations?|systèmes?|flux|paiements?|payments?|opérations"
    r"|operations|she|her|he|him|disclaimer|avertissement|confidentiality|notice"
)
_MARKING = words(
    r"(?:classification\W*)?(?:c\d\W*)?(?:interne|internal|confidenti[ae]l|restricted)"
)
_COMPANY = words(r"au capital|RCS|SIRE[NT]|siège social|ORIAS|registered (?:in|office)")

CONDITION = words(
    # In a French signature, "SI" is the IT department.
    r"(?-i:[Ss]i)|^\W*si|s'ils?(?! (?:vous|te) pla)"
    r"|sauf|mais|[àa] (?:la )?condition|sous r[ée]serve"
    "|pourvu|[àa] moins|tant que|if|unless|but|provided|providing|on condition|subject to"
    "|(?:as|so) long as|assuming|except"
)
QUESTION = re.compile("[?？¿❓❔]")
_RESERVATION = words(
    r"seulement|uniquement|apr[eè]s(?!-vente)|avant|quand|lorsqu\w*|d[eè]s qu\w*"
    r"|une fois|atten[dt]\w*"
    r"|pas(?!-de)|jamais|[àa] partir|jusqu\w*|cependant|toutefois|par contre|d'abord|annul\w*"
    r"|refus\w*|non?|n?ok|ko|stop|faut|doi\w+|devra|requise?|à \w+(?:er|ir)|je|nous"
    r"|only|after|before"
    r"|once|when|until|wait\w*|not|\w+n't|never|hold|pending|however|though|(?-i:first)|cancel"
    r"|must|should|needs?|required|to \w+|we|^\W*(?:P\.?S|N\.?B)"
)
_TIMING = words(
    r"demain|soir|nuit|semaine|week-?end|(?:lun|mar|mercre|jeu|vendre|same)di|dimanche|plus tard"
    r"|tomorrow|tonight|next|later|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|\d\d? ?(?:h\d{0,2}|[ap]m|:\d\d)|\d\d?/\d\d?|le \d\d?|\d\d?(?:st|nd|rd|th)(?! floor)"
)
_OUR_BUSINESS = words(
    r"cl[ée]f?s?|keys?|rotation|activ(?:at|e)\w*|bascul\w*|empreinte|fingerprint|recette|go|oui|yes"
    r"|(?:mon|my) \w+|je|(?-i:I)(?= )|^\W*(?:P\.?S|N\.?B)"
)

_FOOTER_OPENS = re.compile(
    r"\W*+(?:(?:this|cet?|cette|le présent) (?:message|e?-?mail|courri\w+|communication|transm\w+)"
    r"|the (?:information|contents?) |les informations |le contenu d|disclaimer|confidential"
    r"|avertissement|if you (?:are not the|(?:have )?received? this)|please consider the env"
    r"|si vous (?:n'(?:en )?êtes pas le|avez reçu ce|recevez ce)|.{0,60}(?:imprime[rz]|printing))",
    re.IGNORECASE,
)
_SMALL_PRINT = words(
    r"intended (?:recipient|solely|only|for)|(?:is|are|be|contains?) (?:strictly )?confidential"
    r"|in error|by mistake|(?:before|not|only) print\w*"
    r"|(?:est|sont) (?:strictement )?confidentiel\w*|intention exclusive|solely intended"
    r"|informations confidentielles|par erreur|(?:pas|de ses) (?:le )?destinataires?|n'imprimez"
    r"|(?:tenue?s? d'y|obligation (?:to|de|d'y)) (?:répondre|reply|respond)"
    r"|avant d'imprimer|liable|liability|(?:toute|sa) responsabilit[ée]|(?:anti)?virus\w*"
)
_LEGAL = words(
    r"(?:ce|cet|du|this|the|tout|les) (?:présent )?(?:messages?|e?-?mails?|courri\w+)|e-?mails"
    r"|(?:confiden|destinat|recipient|addressee|expéditeur|émetteur|sender|interdit|prohibit|unlawful"
    r"|unauthori|diffus|disclos|divulg|responsabilit|liab|intégrité|integrity|internet|virus|antivirus"
    r"|électroni|electroni|imprim|print|environ|détrui|delet|destroy|altér|alter|falsif|privileg"
    r"|privacy|personnelles|personal|regulat|opinion|copyright|nachricht|vertraulich|mensaje)\w*"
    r"|in error|par erreur|(?:please visit|veuillez consulter) .{0,80}informations?"
)


def only_signs_off(lines: list[str], author: str) -> bool:
    """`author` is the From header, by which a name is told from a remark of a word or two."""
    lines = [_PICTURE.sub("", line) for line in lines]
    card_ends = _end_of_card(lines)
    signed = False
    for number, line in enumerate(lines):
        if not line:
            continue
        paragraph = next(_unwrapped(lines[number : number + 8]))
        if (signed or _FOOTER_OPENS.match(line)) and _SMALL_PRINT.search(paragraph):
            return _is_footer(lines[number:])
        rest = _without_courtesies(_DETAILS.sub("", line))
        signed = signed or _opens_signature(line, rest, author)
        thanks_someone = _THANKS.match(line) and len(_WORD.findall(rest)) == 1
        said = _without_courtesies(LINK_TARGET.sub("", line))
        if not (signed or thanks_someone or is_decoration(said)):
            return False
        if not _is_label(rest, author, in_card=signed and number < card_ends):
            return False
    return True


def above_signature(lines: list[str], author: str) -> Iterator[str]:
    for line in lines:
        rest = _without_courtesies(_DETAILS.sub("", line))
        if _opens_signature(line, rest, author) or _FOOTER_OPENS.match(line):
            return
        yield rest


def is_decoration(text: str) -> bool:
    """Punctuation and rules. A picture or a figure may say anything, as 👎 and 50% do."""
    return all(unicodedata.category(c)[0] in "PZCM" or c in _HARMLESS for c in text)


def names_only(text: str) -> bool:
    return not _reserved(text) and all(map(_is_name, _WORD.findall(text)))


def _without_courtesies(line: str) -> str:
    if (phone := _PHONE.fullmatch(line)) and not _reserved(phone["device"]):
        return ""
    return _CLOSING.sub("", _THANKS.sub("", line))


def _opens_signature(line: str, rest: str, author: str) -> bool:
    if line == "--" or _MARKING.fullmatch(line) or (_CLOSING.search(line) and names_only(rest)):
        return True
    return _signs(re.split(r"\|| [-–] ", rest)[0], author)


def _signs(line: str, author: str) -> bool:
    """The author's name, initials or company, or a plain job title."""
    names, domain = _WORD.findall(unaccented(author)), unaccented(author).rpartition("@")[2]
    initials = {name[0] for name in names}
    written = _WORD.findall(line)
    unknown = [word for word in written if not (_COMMON.match(word) or _ROLE.match(word))]
    theirs = [
        unaccented(word) in names
        or (len(word) > 2 and unaccented(word) in domain)
        or (len(word) <= 3 and word.isupper() and set(unaccented(word)) <= initials)
        for word in unknown
    ]
    if not theirs:
        return bool(_ROLE.search(line))
    return all(theirs) or (theirs[0] and names_only(line))


def _is_label(line: str, author: str = "", *, in_card: bool = False) -> bool:
    """A name, a title, an address or a motto, as opposed to a sentence."""
    if _STOCK_LINE.match(line) or _COMPANY.search(line):
        return not (_OUR_BUSINESS.search(line) or QUESTION.search(line) or CONDITION.search(line))
    written = _WORD.findall(line)
    if _reserved(line):
        return False
    if all(map(_is_name, written)) or _signs(line, author):
        return True
    if len(written) > _LONGEST_LABEL or line.rstrip().endswith((".", "!")):
        return False
    is_address = _STREET.search(line) and re.search(r"\d", line)
    return bool(is_address or _ROLE.match(written[0]) or (in_card and written[0][0].isupper()))


def _is_name(word: str) -> bool:
    return word[0].isupper() or any(known.match(word) for known in (_COMMON, _ROLE, _STREET))


def _reserved(line: str) -> bool:
    timed = _TIMING.search(line) and not _STREET.search(line)
    signs = (QUESTION, CONDITION, _RESERVATION, _OUR_BUSINESS)
    return bool(timed) or any(sign.search(line) for sign in signs)


def _end_of_card(lines: list[str]) -> int:
    """The end of the last paragraph that has a phone number, an address or a link."""
    last = max((n for n, line in enumerate(lines) if _DETAILS.search(line)), default=None)
    return 0 if last is None else [*lines, ""].index("", last)


def _is_footer(lines: list[str]) -> bool:
    """Sentence by sentence, so that a remark typed under the small print is still seen."""
    for paragraph in _unwrapped(lines):
        for sentence in re.split(r"(?<=[.!])\s+(?=[A-ZÀ-Ý][a-zà-ÿ'])", _DETAILS.sub("", paragraph)):
            legal = _LEGAL.search(sentence) and not _OUR_BUSINESS.search(sentence)
            if not (legal or _is_label(_without_courtesies(sentence))):
                return False
    return True


def _unwrapped(lines: list[str]) -> Iterator[str]:
    paragraph = ""
    for line, following in pairwise([*lines, ""]):
        paragraph = f"{paragraph} {line}".strip()
        goes_on = len(line) >= _WRAPPED and not line.endswith((".", "!"))
        if not (goes_on and following and not following[0].isupper()):
            yield paragraph
            paragraph = ""
