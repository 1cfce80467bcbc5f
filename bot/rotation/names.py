"""Finding a connection by the name that a person typed."""

import difflib
import re
import unicodedata
from collections.abc import Mapping

from bot.faults import Refusal

_LIGATURES = str.maketrans({"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d"})
_ACCENTS = re.compile(r"[\u0300-\u036f]")
_WORD = re.compile(r"[^\W_]+")
MAX_CANDIDATES = 10


def unaccented(text: str) -> str:
    """In lower case too."""
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold().translate(_LIGATURES)))


def fold(name: str) -> str:
    """Without case, accents or punctuation: `Société  Épsilon` is `societe epsilon`."""
    return " ".join(_WORD.findall(unaccented(name)))


def is_enough(typed: str, name: str) -> bool:
    """Both folded. "a" is no reason to roll back Acme's key, even if no other name begins so."""
    return typed == name or (len(typed) >= 3 and f" {typed} " in f" {name} ")


def pick(typed: str, names: Mapping[int, str]) -> int:
    """The one connection meant, by its name or by words of it. Anything less is only suggested."""
    wanted = fold(typed)
    folded = {number: fold(name) for number, name in names.items()}
    exact = [number for number, name in folded.items() if name == wanted]
    found = exact or [n for n, name in folded.items() if wanted and f" {wanted}" in f" {name}"]
    if len(found) == 1 and is_enough(wanted, folded[found[0]]):
        return found[0]
    if len(found) > 1:
        candidates = sorted(names[number] for number in found)
        more = max(len(found) - MAX_CANDIDATES, 0)
        raise Refusal(
            "refusal.ambiguous_partner", name=typed, names=candidates[:MAX_CANDIDATES], more=more
        )
    spelling = {name: names[number] for number, name in folded.items()}
    close = [folded[found[0]]] if found else difflib.get_close_matches(wanted, spelling, n=3)
    raise Refusal("refusal.unknown_partner", name=typed, names=[spelling[name] for name in close])
