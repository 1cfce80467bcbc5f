"""What a note may weigh, and what is made of it. Both sides of the worker's pipe import this."""

from dataclasses import dataclass
from itertools import islice, product

from bot.faults import Refusal
from bot.rotation.model import Language

MAX_MINUTES = 5
MAX_MEGABYTES = 20
MAX_BYTES = MAX_MEGABYTES * 1024 * 1024
_MAX_READINGS = 6


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Refusal("voice.too_big", megabytes=MAX_MEGABYTES)


@dataclass(frozen=True, slots=True)
class Phrase:
    """A stretch of a transcript. One that names a partner for sure is spelt as in the table."""

    words: str
    partners: tuple[str, ...] = ()  # Whom it may name, the likeliest first.
    sure: bool = True


@dataclass(frozen=True, slots=True)
class Transcript:
    language: Language | None = None  # None where nobody spoke.
    phrases: tuple[Phrase, ...] = ()
    doubtful: bool = False  # About the words as a whole, not about a name.

    @property
    def text(self) -> str:
        return "".join(phrase.words for phrase in self.phrases)

    @property
    def partners(self) -> list[str]:
        return list(dict.fromkeys(n for p in self.phrases if p.sure for n in p.partners))

    @property
    def unsure(self) -> list[Phrase]:
        return [phrase for phrase in self.phrases if not phrase.sure]

    def readings(self) -> list[tuple[tuple[str, ...], str]]:
        """The likeliest ways to settle the unsure names, each with the text that it gives."""
        readings = []
        for chosen in islice(product(*(phrase.partners for phrase in self.unsure)), _MAX_READINGS):
            names = iter(chosen)
            text = "".join(p.words if p.sure else next(names) for p in self.phrases)
            readings.append((chosen, text))
        return readings if self.unsure else []
