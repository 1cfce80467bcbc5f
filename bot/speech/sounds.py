"""How a word sounds, roughly, in a French or an English mouth."""

import re
from functools import lru_cache

from bot.rotation.names import fold

# In order. One set serves both languages, since each is spoken with names from the other.
_SPELLINGS = [
    (re.compile(spelling), sound)
    for spelling, sound in (
        (r"(?<=...)[sz]$", ""),
        (r"(?<=..[^i])er$", "a"),
        (r"(?<=...)e$", ""),
        (r"(?<=.[aeiou][nr])[dt]$", ""),
        (r"ph", "f"),
        (r"c(?=[eiy])|z", "s"),
        (r"ch$|ch(?=[lnr])|qu?|c(?!h)", "k"),
        (r"s?ch|sh", "S"),
        (r"x", "ks"),
        (r"g(?=[eiy])", "j"),
        (r"gu(?=[aeiy])", "g"),
        (r"h", ""),
        (r"e?au", "o"),
        (r"[ae][iy]|ea", "e"),
        (r"y|ee", "i"),
        (r"o[ou]", "u"),
    )
]
_DOUBLED = re.compile(r"([^\d])\1+")
_UNVOICED = str.maketrans("bdgvm", "ptkfn")


@lru_cache(maxsize=65_536)
def _word(word: str) -> str:
    for spelling, sound in _SPELLINGS:
        word = spelling.sub(sound, word)
    return word


def sound(text: str) -> str:
    """Without the gaps, which a listener must guess: `gamme à industrie` is `Gamma Industries`."""
    return _DOUBLED.sub(r"\1", "".join(map(_word, fold(text.replace("ç", "s")).split())))


def outline(sounds: str) -> str:
    """What survives a bad line or an accent: no vowel's colour, no consonant's voicing."""
    return re.sub("[aeiou]+", "a", sounds).translate(_UNVOICED)


def consonants(text: str) -> str:
    return re.sub("[aeiou]", "", sound(text))
