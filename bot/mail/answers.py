"""An approver's answer by mail. Anything short of a plain yes or no decides nothing."""

import re

from bot.keys.tokens import TOKEN

_ANSWERS = {"oui": True, "yes": True, "non": False, "no": False}
_LONGEST = 10_000


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)


_HELLO = (
    "bonjour|bonsoir|salut|coucou|hello|hi|hey|dear|greetings|good (?:morning|afternoon|evening)"
    "|ch[eè]re?s?|madame|monsieur|mesdames|messieurs"
)
_GREETING = re.compile(
    rf"\W*+(?:{_HELLO})\b(?:,? (?!(?:oui|yes|non|no)\b)[\w'.-]++){{0,4}}\s*+(?:[,.!:;–—-]++|$)",
    re.IGNORECASE,
)
_CONDITION = _words(
    # In a French signature, "SI" is the IT department.
    r"(?-i:[Ss]i)|^\W*si|s'ils?(?! (?:vous|te) pla)"
    r"|sauf|mais|[àa] (?:la )?condition|sous r[ée]serve"
    "|pourvu|[àa] moins|tant que|if|unless|but|provided|providing|on condition|subject to"
    "|(?:as|so) long as|assuming|except"
)
# A refusal may give its reason, or say when to ask again. A yes that does so is not a plain yes.
_RESERVATION = _words(
    r"seulement|uniquement|apr[eè]s|avant|quand|lorsqu\w*"
    r"|d[eè]s qu\w*|une fois|attend\w*|pas|jamais"
    r"|[àa] partir|jusqu\w*|cependant|toutefois|par contre|d'abord|annul\w*|refus\w*|^\W*non?|stop"
    r"|il faut|en fait|est-ce|pourquoi|only|after|before|once|when|until|wait\w*|not|\w+n't|never"
    "|hold|pending|however|though|(?-i:first)|cancel"
    "|actually|as soon as|make sure|why|(?:can|could) you"
)
_TIMING = _words(
    r"demain|soir|nuit|semaine|week-?end|(?:lun|mar|mercre|jeu|vendre|same)di|dimanche|plus tard"
    r"|tomorrow|tonight|next|later|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|\d\d? ?(?:h\d{0,2}|[ap]m|:\d\d)|\d\d?/\d\d?|le \d\d?|\d\d?(?:st|nd|rd|th)(?! floor)"
)
_SIGN_OFF = re.compile(
    r"--|(?:bien |très )?(?:cordialement|cdl?t|[àa] vous|salutations|bonne \w+)\W*"
    r"|(?:(?:best|kind|warm) )?(?:regards|wishes)\W*|(?:best|cheers|sincerely)\W*",
    re.IGNORECASE,
)
_PLEASANTRY = _words(r"bon week-?end|bonne (?:semaine|nuit)|have a \w+ \w+|merci d'avance")
_PHONE = re.compile(
    r"(?:envoyé (?:de|depuis|à partir d\w+|avec)|sent (?:from|via|with)"
    r"|(?:get|obtenir|télécharge[rz]) outlook)\b[^,;?]{0,120}",
    re.IGNORECASE,
)
_POSTSCRIPT = re.compile(r"\W*+(?:P\.?S|N\.?B)\b", re.IGNORECASE)
_FOOTER_OPENS = re.compile(
    r"\W*+(?:(?:this|cet?|cette|le présent) (?:message|e?-?mail|courri\w+|communication|transm\w+)"
    r"|the (?:information|contents?) |les informations |le contenu d|disclaimer|confidential"
    r"|avertissement|if you (?:are not the|(?:have )?received? this)|please consider the env"
    r"|si vous (?:n'(?:en )?êtes pas le|avez reçu ce|recevez ce)|.{0,60}(?:imprime[rz]|printing))",
    re.IGNORECASE,
)
_SMALL_PRINT = _words(
    r"intended (?:recipient|solely|only|for)|(?:is|are|be|contains?) (?:strictly )?confidential"
    r"|in error|by mistake|(?:before|not|only) print\w*"
    r"|(?:est|sont) (?:strictement )?confidentiel\w*"
    r"|informations confidentielles|par erreur|(?:pas|de ses) (?:le )?destinataires?|n'imprimez"
    r"|avant d'imprimer|(?:liable|liability|responsabilité)"
)
_LINK = re.compile(r"(?:https?://|mailto:|www\.)\S+")
_QUESTION = re.compile("[?？¿❓❔]")


def answer_in(own_text: str) -> bool | None:
    """True for yes, False for no."""
    if len(own_text) > _LONGEST:
        return None
    lines = [line.strip() for line in TOKEN.sub("", own_text).replace("’", "'").splitlines()]
    aside = []
    for number, line in enumerate(lines):
        greeting = _GREETING.match(line)
        words = re.findall(r"[^\W_]+", line[greeting.end() :] if greeting else line)
        aside.append(line if not words else greeting[0] if greeting else "")
        if words:
            answer = _ANSWERS.get(" ".join(words).lower())
            if answer is None or _QUESTION.search(line):
                return None
            following = _without_small_print(lines[number + 1 :])
            return None if _qualified([*aside, *following], answer) else answer
    return None


def _qualified(lines: list[str], answer: bool) -> bool:
    signed = False
    for line in lines:
        signed = (signed or bool(_SIGN_OFF.fullmatch(line))) and not _POSTSCRIPT.match(line)
        line = _PLEASANTRY.sub("", _LINK.sub("", line))
        if _PHONE.fullmatch(line) and not _CONDITION.search(line):
            continue
        if _QUESTION.search(line) or _CONDITION.search(line):
            return True
        if answer and (_RESERVATION.search(line) or (not signed and _TIMING.search(line))):
            return True
        if not answer and _ANSWERS.get(line.strip(" .!").lower()):
            return True
    return False


def _without_small_print(lines: list[str]) -> list[str]:
    """A company's legal footer is full of "if", in as many paragraphs as it has languages."""
    signed = False
    for number, line in enumerate(lines):
        signed = signed or bool(_SIGN_OFF.fullmatch(line))
        opens = _FOOTER_OPENS.match(line) and _SMALL_PRINT.search(
            " ".join(lines[number : number + 4])
        )
        if opens or (signed and _SMALL_PRINT.search(line)):
            return [*lines[:number], *filter(_POSTSCRIPT.match, lines[number:])]
    return lines
