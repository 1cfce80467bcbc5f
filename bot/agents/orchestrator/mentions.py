"""The connections that a message names, however they are spelt."""

from collections import defaultdict

from rapidfuzz import fuzz, process

from bot.rotation.names import fold
from bot.store import connections, journal
from bot.store.work import Work

MAX_FOUND = 12
_LONGEST_NAME = 8  # In words.
_MOST_GUESSES = 30
_LIKENESS = 82
# Frequent both in names and in messages. They count only within a whole name.
_COMMON = frozenset(
    """the and for des les une sur pour avec est par bank banque group groupe service services
    client prod production test sftp key cle flux mail partner partenaire""".split()  # noqa: SIM905
)


class Index:
    def __init__(self, names: dict[int, str]) -> None:
        self.names = names
        # Without spaces, since speech and haste turn "Acme Corp" into "AcmeCorp" and back.
        self._whole: defaultdict[str, set[int]] = defaultdict(set)
        self._words: defaultdict[str, set[int]] = defaultdict(set)
        for number, name in names.items():
            partner = fold(name.partition(" / ")[0])
            for spelling in (partner, fold(name)):
                self._whole[spelling.replace(" ", "")].add(number)
            for word in set(partner.split()) - _COMMON:
                self._words[word].add(number)
        self._spellings = [*self._whole.keys() | self._words.keys()]

    def find(self, text: str) -> list[int]:
        """Whole names first, then rare words of a name, then near misses."""
        words = fold(text).split()
        named: list[int] = []
        loose: list[str] = []
        place = 0
        while place < len(words):
            for length in range(min(_LONGEST_NAME, len(words) - place), 0, -1):
                if found := self._whole.get("".join(words[place : place + length])):
                    named += sorted(found)
                    break
            else:
                loose.append(words[place])
            place += length
        for word in [*dict.fromkeys(w for w in loose if w not in _COMMON)][:_MOST_GUESSES]:
            if len(found := self._guess(word)) <= MAX_FOUND:
                named += sorted(found)
        return [*dict.fromkeys(named)]

    def _guess(self, word: str) -> set[int]:
        if len(word) >= 3 and word in self._words:
            return self._words[word]
        if len(word) < 5:
            return set()
        near = process.extractOne(word, self._spellings, scorer=fuzz.ratio, score_cutoff=_LIKENESS)
        return self._whole.get(near[0]) or self._words[near[0]] if near else set()


class Mentions:
    """Keeps the index until a name changes, which always leaves a journal entry."""

    def __init__(self) -> None:
        self._known: tuple[int, Index] | None = None

    def find(self, work: Work, text: str) -> list[int]:
        head, known = journal.head(work.tx).seq, self._known
        if known and not _renamed(work, *known):
            index = known[1]
        else:
            index = Index(connections.all_names(work.tx))
        self._known = (head, index)
        return index.find(text)


def _renamed(work: Work, since: int, index: Index) -> bool:
    concerned = journal.concerned(work.tx, since)
    names = connections.all_names(work.tx, concerned) if concerned else {}
    return any(index.names.get(number) != name for number, name in names.items())
