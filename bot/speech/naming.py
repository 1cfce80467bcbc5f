"""Which partners a sentence names, and how surely.

Sound finds the few names that some words may be. The model then weighs each against the words as
it first heard them, so a name that is not in the table wins against its neighbours that are.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bot.rotation.names import MAX_CANDIDATES, fold
from bot.speech.note import Phrase
from bot.speech.roster import Echo, Roster, is_ordinary, words
from bot.speech.sounds import consonants, sound

# Given a prompt, the log-probability that the speech begins with each text.
Weigh = Callable[[str, Sequence[str]], Sequence[float]]

# A name's fit is its log-odds against the words heard, less a quarter of its unlikeness.
_SURE_FIT = -6
_PLAUSIBLE_FIT = -16
_USUAL_TABLE = 65  # Among more names, one fits by chance more often, so each fit counts less.
_CLEAR_LEAD = 2
_SURE_LIKENESS = 75  # Against garbled words, any name fits.
_STRONG = 92  # A rival this alike is weighed even against a perfect match.
_CLEAR = 80  # Below this likeness, only one place in a sentence is worth weighing.
_MAX_WEIGHINGS = 4
_SHORT_SOUND = 6  # Below this, names sound like common words: `Clay` is `clé`.
_INITIALS = re.compile(r"\b[A-Z]{1,3}\b")
_NEXT_WORD = re.compile(r"[ -]([^\W_]+)")


@dataclass(frozen=True, slots=True)
class _Mention:
    start: int
    end: int
    phrase: Phrase


def phrases(text: str, roster: Roster, weigh: Weigh) -> list[Phrase]:
    mentions: list[_Mention] = []

    def free(echo: Echo) -> bool:
        return not any(echo.overlaps(mention.start, mention.end) for mention in mentions)

    weighings, crowding = 0, math.log(max(len(roster.partners) / _USUAL_TABLE, 1))
    for found in roster.echoes(text):
        rivals = [echo for echo in found if free(echo) and not _is_common_word(text, echo)]
        if not rivals:
            continue
        best = rivals[0]
        if _is_plain(text, rivals):
            mentions.append(_mention(text, [best], sure=True))
        elif weighings >= _MAX_WEIGHINGS:
            if best.likeness >= _STRONG:
                mentions.append(_mention(text, rivals, sure=False))
        elif best.likeness >= _CLEAR or not mentions or _is_proper(text, best):
            weighings += 1
            mentions += _judge(text, rivals, [fit - crowding for fit in _fits(text, rivals, weigh)])
    for begun in roster.beginnings(text):
        if free(begun[0]) and _is_proper(text, begun[0]):
            # `Gamma` is `Gamma Industries`, but `Gamma santé` is somebody else.
            ends_there = is_ordinary(_next_word(text, begun[0]))
            mentions.append(_mention(text, begun, sure=len(begun) == 1 and ends_there))
    return _cut(text, mentions)


def _is_proper(text: str, echo: Echo) -> bool:
    """The model gave it a capital, though no sentence starts there."""
    return text[echo.start].isupper() and text[: echo.start].rstrip()[-1:] not in ".?!"


def _next_word(text: str, echo: Echo) -> str:
    following = _NEXT_WORD.match(text, echo.end)
    return following[1] if following else ""


def _is_spelt(text: str, echo: Echo) -> bool:
    return fold(text[echo.start : echo.end]) == fold(echo.spoken)


def _is_common_word(text: str, echo: Echo) -> bool:
    short = len(sound(echo.spoken)) < _SHORT_SOUND
    return short and text[echo.start : echo.end].islower() and not _is_spelt(text, echo)


def _is_plain(text: str, rivals: list[Echo]) -> bool:
    best, *others = rivals
    telling = _is_spelt(text, best) or len(sound(best.spoken)) >= 2 * _SHORT_SOUND
    rivalled = any(other.likeness >= _STRONG or _are_twins(best, other) for other in others)
    return best.likeness == 100 and telling and not rivalled


def _are_twins(one: Echo, other: Echo) -> bool:
    """Only vowels tell `Fontaine` from `Fontenay`, and they are what the model hears worst."""
    return consonants(one.spoken) == consonants(other.spoken)


def _fits(text: str, rivals: list[Echo], weigh: Weigh) -> list[float]:
    found = words(text)
    start, end = min(echo.start for echo in rivals), max(echo.end for echo in rivals)
    start = max((word.start() for word in found if word.start() < start), default=start)
    end = min((word.end() for word in found if word.start() > end), default=len(text))
    # Each reading is in the prompt, after the same word, so that none is favoured for being
    # commoner language: `Relance de ta solution` would always beat `Relance Beta Solutions`.
    shown = [text[start : echo.start] + echo.spoken for echo in reversed(rivals)]
    prompt = ". ".join([text[start : rivals[0].end], *shown]) + "."
    readings = [text[: echo.start] + echo.spoken + text[echo.end : end] for echo in rivals]
    as_heard, *scores = weigh(prompt, [text[:end], *readings])
    return [
        score - as_heard - (100 - echo.likeness) / 4
        for score, echo in zip(scores, rivals, strict=True)
    ]


def _judge(text: str, rivals: list[Echo], fits: list[float]) -> list[_Mention]:
    ranked = sorted(zip(fits, rivals, strict=True), key=lambda pair: -pair[0])
    plausible = [(f, echo) for f, echo in ranked if f >= _PLAUSIBLE_FIT or echo.likeness >= _STRONG]
    if not plausible:
        return []
    (fit, best), *others = plausible
    # A name that was heard as it is spelt is never overruled without asking.
    contested = any(
        fit - other_fit < _CLEAR_LEAD
        or _are_twins(best, other)
        or (_is_spelt(text, other) and other.end - other.start >= best.end - best.start)
        for other_fit, other in others
    )
    # The model may prefer another name for the same words, but not read a part of them alone.
    same_words = (best.start, best.end) == (rivals[0].start, rivals[0].end)
    sure = fit >= _SURE_FIT and best.likeness >= _SURE_LIKENESS and same_words and not contested
    return [_mention(text, [echo for _, echo in plausible], sure)]


def _mention(text: str, echoes: list[Echo], sure: bool) -> _Mention:
    best = echoes[0]
    heard = text[best.start : best.end]
    following = _next_word(text, best)
    goes_on = not following.islower() and not is_ordinary(following)  # `Norvatek Finance`.
    if sure and not goes_on and _same_marks(heard, best.spoken):
        return _Mention(best.start, best.end, Phrase(best.partner, (best.partner,)))
    partners = tuple(echo.partner for echo in echoes[:MAX_CANDIDATES])
    return _Mention(best.start, best.end, Phrase(heard, partners, sure=False))


def _same_marks(heard: str, name: str) -> bool:
    """One digit or one initial is all that tells `Studio 54` or `BRT` from another company."""
    letters = fold(heard).replace(" ", "")
    same_digits = re.findall(r"\d", heard) == re.findall(r"\d", name)
    return same_digits and all(initials.lower() in letters for initials in _INITIALS.findall(name))


def _cut(text: str, mentions: list[_Mention]) -> list[Phrase]:
    cut, at = [], 0
    for mention in sorted(mentions, key=lambda mention: mention.start):
        cut += [Phrase(text[at : mention.start]), mention.phrase]
        at = mention.end
    return [phrase for phrase in (*cut, Phrase(text[at:])) if phrase.words]
