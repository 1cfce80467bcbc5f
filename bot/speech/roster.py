"""The table's names, and the words of a transcript that sound like them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.process import cdist

from bot.rotation.names import fold
from bot.speech.sounds import outline, sound

_WORD = re.compile(r"[^\W_]+")
_LEGAL_FORM = re.compile(r"[ ,]+(SAS?U?|S\.A\.|SARL|SE|AG|NV|BV|GmbH|Ltd|LLC|Inc|PLC)\.?$", re.I)
# The words of an order. On their own they are never taken for a name that sounds like them.
_ORDINARY = frozenset(
    """
    a an and are before did do does for from give has have hold how in is it its key keys me new
    next not now of on our partner partners please put remind replied reply rotate rotation start
    status tell that the then they this to today tomorrow until was what when which with yesterday
    au aujourd avant avec c ce cle cles d dans de demain des donne du elle en est et hier hui il ils
    j jusqu l la lance le les maintenant mais mets moi n ne notre nouvelle ou par partenaire
    partenaires pas pause pour puis qu quand que quel quelles qui relance repondu s sa son statut
    sur un une quelle quels expire expirent relancez matin soir morning evening days jours
    monday tuesday wednesday thursday friday lundi mardi mercredi jeudi vendredi
    """.split()  # noqa: SIM905
)
_FAINTEST = 65  # Likeness runs from 0 to 100.
_RIVALRY = 14  # Names within this of the likeliest are its rivals.
_MAX_RIVALS = 3
_MAX_WORDS = 12


@dataclass(frozen=True, slots=True)
class Echo:
    """`text[start:end]` sounds like `spoken`, which is a way to say `partner`."""

    partner: str
    spoken: str
    start: int
    end: int
    likeness: float

    def overlaps(self, start: int, end: int) -> bool:
        return self.start < end and start < self.end


def words(text: str) -> list[re.Match[str]]:
    return list(_WORD.finditer(text))


def is_ordinary(text: str) -> bool:
    return _ORDINARY.issuperset(fold(text).split())


def _holds_an_order(text: str) -> bool:
    """A near match must not swallow `demain` or `not`."""
    return any(w in _ORDINARY and (len(w) > 4 or w in ("not", "pas")) for w in fold(text).split())


class Roster:
    def __init__(self, partners: Sequence[str]) -> None:
        self.partners = partners
        forms = ((p, said) for p in partners for said in (p, _LEGAL_FORM.sub("", p)))
        self._forms = [(partner, said) for partner, said in dict.fromkeys(forms) if sound(said)]
        self._sounds = [sound(said) for _, said in self._forms]
        self._outlines = [outline(sounds) for sounds in self._sounds]
        self._beginnings: dict[str, list[tuple[str, str]]] = defaultdict(list)
        longest = 0
        for partner in dict.fromkeys(partners):
            parts = words(partner)
            longest = max(longest, len(parts))
            for said in (partner[: word.end()] for word in parts[:-1]):
                self._beginnings[sound(said)].append((partner, said))
        self._reach = min(longest + 3, _MAX_WORDS)  # One word may be heard as several.

    def echoes(self, text: str) -> Iterator[list[Echo]]:
        """For each place that may name a partner, the rival names. The clearest place is first."""
        spans = self._spans(text)
        if not spans or not self._forms:
            return
        heard = [sound(text[start:end]) for start, end in spans]
        likeness = np.rint(
            0.65 * cdist(heard, self._sounds, scorer=fuzz.ratio)
            + 0.35 * cdist([outline(h) for h in heard], self._outlines, scorer=fuzz.ratio)
        )
        orders = np.array([_holds_an_order(text[start:end]) for start, end in spans])
        likeness[orders[:, None] & (likeness < 100)] = 0
        starts, ends = np.array(spans).T
        # Of two equal matches the longer wins: `Norvatek France` over `Norvatek`.
        rank = likeness + np.array([len(sounds) for sounds in heard])[:, None] / 1000
        while rank.max() >= _FAINTEST:
            start, end = spans[rank.max(axis=1).argmax()]
            here = np.flatnonzero((starts < end) & (start < ends))
            near = rank[here]
            best = near.max(axis=0)
            rivals: dict[str, Echo] = {}
            for form in np.argsort(-best, kind="stable")[: 4 * _MAX_RIVALS]:
                span = here[near[:, form].argmax()]
                partner, said = self._forms[int(form)]
                echo = Echo(partner, said, *spans[int(span)], float(likeness[span, form]))
                nested = start <= echo.start and echo.end <= end and spans[span] != (start, end)
                if best[form] >= best.max() - _RIVALRY and not (nested and best.max() >= 100):
                    rivals.setdefault(echo.partner, echo)
            yield list(rivals.values())[:_MAX_RIVALS]
            rank[here] = 0

    def beginnings(self, text: str) -> Iterator[list[Echo]]:
        """Places that sound like the first words of names, the longest first."""
        for start, end in sorted(self._spans(text), key=lambda span: span[0] - span[1]):
            if begun := self._beginnings.get(sound(text[start:end])):
                yield [Echo(partner, said, start, end, 100) for partner, said in begun]

    def _spans(self, text: str) -> list[tuple[int, int]]:
        found = words(text)
        spans = (
            (first.start(), last.end())
            for place, first in enumerate(found)
            for last in found[place : place + self._reach]
        )
        return [(start, end) for start, end in spans if not is_ordinary(text[start:end])]
