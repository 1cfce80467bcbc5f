"""Where a partner's name ends in `/note Société Épsilon rappeler lundi`, and whose name it is."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bot.faults import Refusal
from bot.rotation import names
from bot.rotation.actions import Action
from bot.rotation.details import MAX_NAME
from bot.rotation.names import MAX_CANDIDATES, fold, is_enough
from bot.store import connections
from bot.store.schema import Tx

_QUOTED = re.compile(r'["“«]([^"“”«»]+)["”»](.*)', re.DOTALL)
_LONGEST_NAME = 20  # Words.


class Ambiguous(Exception):
    """Each choice is a connection's name, and what the line would mean for it."""

    def __init__(self, tx: Tx, meanings: Sequence[tuple[int, Action | int]]) -> None:
        shown = meanings[:MAX_CANDIDATES]
        self.choices = [(connections.get(tx, number).name, meaning) for number, meaning in shown]
        self.more = len(meanings) > len(shown)


@dataclass(frozen=True, slots=True)
class _Reading[T: Action | int]:
    meaning: T
    words: int
    exact: bool
    sure: bool  # Enough to act on, if no other connection fits.


def quoted(name: str) -> str:
    """As a button types it: there is then no doubt where it ends."""
    return f'"{fold(name)}"'


def only[T: Action | int](tx: Tx, text: str, build: Callable[[int], T]) -> T:
    """For a line that holds a name and nothing else."""
    if exact := connections.named_exactly(tx, text):
        return build(exact)
    found = connections.matching(tx, fold(text)) if fold(text) else {}
    if not found:
        raise _unknown(tx, [text])
    meanings = [(number, build(number)) for number in found]
    (number, meaning), *others = meanings
    # A number is only to be shown, and a wrong guess then costs nothing.
    if others or not (isinstance(meaning, int) or is_enough(fold(text), found[number])):
        raise Ambiguous(tx, meanings)
    return meaning


def leading[T: Action | int](
    tx: Tx, text: str, build: Callable[[int, str], T], *, free_text: bool = False
) -> T:
    """`build` takes a connection and what follows its name, and refuses what makes no sense.

    A name typed in full wins, unless the line also fits a longer one. Otherwise nothing is guessed.
    """
    readings: dict[int, _Reading[T]] = {}
    refusal = None
    splits = _splits(text)
    for words, found in _fitting(tx, [fold(typed) for typed, _ in splits]):
        name, rest = fold(splits[words][0]), splits[words][1]
        for number, folded in found.items():
            # In "Banque a rappeler", the "a" is no start of "Alpha".
            if free_text and words and f" {name} " not in f" {folded} ":
                continue
            # And "Banque Zeta rappelle" may be about a bank that is not in the table.
            sure = not free_text or " " not in f" {folded}".rpartition(f" {name}")[2]
            sure &= is_enough(name, folded)
            try:
                meaning = build(number, rest)
            except Refusal as error:
                refusal = error
            else:
                readings[number] = _Reading(meaning, words, folded == name, sure)
    if not readings:
        raise refusal or _unknown(tx, [typed for typed, _ in splits[:3]] or [text])
    ranked = sorted(readings.items(), key=lambda pair: (-pair[1].words, not pair[1].exact))
    best = ranked[0][1]
    if best.exact or (best.sure and len(ranked) == 1):
        return best.meaning
    raise Ambiguous(tx, [(number, reading.meaning) for number, reading in ranked])


def _fitting(tx: Tx, starts: list[str]) -> Iterator[tuple[int, dict[int, str]]]:
    """The names that fit each start of the line, from the first that is a whole name, if any."""
    first = 0
    for words, start in enumerate(starts):
        if number := connections.named_exactly(tx, start):
            yield words, {number: start}
            first = words + 1
            break
    for words in range(first, len(starts)):
        if not (found := connections.matching(tx, starts[words])):
            break
        yield words, found


def _splits(text: str) -> list[tuple[str, str]]:
    """Each name that the text could begin with, the shortest first, and what follows it."""
    if marked := _QUOTED.match(text):
        cuts = [(marked[1], marked[2])]
    else:
        ends = [word.end() for word in re.finditer(r"\S+", text)][:_LONGEST_NAME]
        cuts = [(text[:end], text[end:]) for end in ends]
    splits: dict[str, tuple[str, str]] = {}
    for name, rest in cuts:
        splits.setdefault(fold(name), (name.strip(), rest.strip().removeprefix(":").strip()))
    return [split for folded, split in splits.items() if folded]


def _unknown(tx: Tx, attempts: list[str]) -> Refusal:
    """The usual refusal, for the first attempt that is spelt nearly like a name."""
    known = connections.all_names(tx)
    for typed in attempts:
        try:
            names.pick(typed[:MAX_NAME], known)
        except Refusal as refusal:
            if refusal.facts["names"]:
                return refusal
    return Refusal("refusal.unknown_partner", name=attempts[-1][:MAX_NAME], names=[])
