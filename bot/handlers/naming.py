"""Where a partner's name ends in `/note Société Épsilon rappeler lundi`, and whose name it is."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from bot.faults import Refusal
from bot.rotation.actions import Action
from bot.rotation.names import MAX_CANDIDATES, fold
from bot.store import connections, lookup
from bot.store.schema import Tx

T = TypeVar("T", bound=Action | int)
_QUOTED = re.compile(r'["“«]([^"“”«»]+)["”»](.*)', re.DOTALL)
_LONGEST_NAME = 20  # Words.


class Ambiguous(Exception):
    """Each choice is a connection's name, and what the line would mean for it."""

    def __init__(self, choices: list[tuple[str, Action | int]], more: bool) -> None:
        self.choices = choices
        self.more = more


@dataclass(frozen=True, slots=True)
class _Reading(Generic[T]):
    meaning: T
    words: int
    exact: bool


def quoted(name: str) -> str:
    """As a button types it: there is then no doubt where it ends."""
    return f'"{fold(name)}"'


def resolve(tx: Tx, text: str, build: Callable[[int, str], T], *, free_text: bool = False) -> T:
    """`build` takes a connection and what follows its name, and refuses what makes no sense.

    A name typed in full wins, unless the line also fits a longer one. Otherwise nothing is guessed.
    """
    readings: dict[int, _Reading[T]] = {}
    refusal = None
    splits = _splits(text)
    for words, (name, rest) in enumerate(splits):
        if not (found := lookup.matching(tx, name, MAX_CANDIDATES + 1)):
            break
        for match in found:
            # In "Banque a rappeler", the "a" is no start of "Alpha".
            if free_text and words and f" {name} " not in f" {match.folded} ":
                continue
            try:
                readings[match.id] = _Reading(build(match.id, rest), words, match.folded == name)
            except Refusal as error:
                refusal = error
    if not readings:
        raise refusal or _unknown(tx, splits[0][0] if len(splits) == 1 else text)
    ranked = sorted(readings.items(), key=lambda pair: (-pair[1].words, not pair[1].exact))
    best = ranked[0][1]
    if best.exact or len(ranked) == 1:
        return best.meaning
    choices: list[tuple[str, Action | int]] = [
        (connections.get(tx, number).name, reading.meaning)
        for number, reading in ranked[:MAX_CANDIDATES]
    ]
    raise Ambiguous(choices, more=len(ranked) > MAX_CANDIDATES)


def only(tx: Tx, text: str) -> int:
    """For a line that holds a name and nothing else."""
    name = fold(text)
    if exact := connections.named_exactly(tx, name):
        return exact
    found = lookup.matching(tx, name, MAX_CANDIDATES + 1) if name else []
    if not found:
        raise _unknown(tx, text)
    if len(found) == 1:
        return found[0].id
    choices: list[tuple[str, Action | int]] = [
        (connections.get(tx, match.id).name, match.id) for match in found[:MAX_CANDIDATES]
    ]
    raise Ambiguous(choices, more=len(found) > MAX_CANDIDATES)


def within(tx: Tx, text: str) -> list[int]:
    return []


def _splits(text: str) -> list[tuple[str, str]]:
    """Each folded name that the text could begin with, the shortest first, and what follows it."""
    if marked := _QUOTED.match(text):
        cuts = [(marked[1], marked[2])]
    else:
        ends = [word.end() for word in re.finditer(r"\S+", text)][:_LONGEST_NAME]
        cuts = [(text[:end], text[end:]) for end in ends]
    splits: dict[str, str] = {}
    for name, rest in cuts:
        splits[fold(name)] = rest.strip().removeprefix(":").strip()
    return [(name, rest) for name, rest in splits.items() if name]


def _unknown(tx: Tx, text: str) -> Refusal:
    """The usual refusal, with the names that are spelt nearly so."""
    try:
        connections.named(tx, text[:120])
    except Refusal as refusal:
        return refusal
    return Refusal("refusal.unknown_partner", name=text[:120], names=[])
