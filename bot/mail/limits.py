"""How much of a mail is read. Each limit stands well above what people send."""

from dataclasses import dataclass

from bot.faults import Refusal

MAX_BYTES = 35 * 2**20
MAX_UNPACKED = 100 * 2**20
MAX_DEPTH = 30
MAX_PARTS = 1000
MAX_LINES = 2_000_000


class PastLimits(Refusal):
    """Too large, too deep or in too many parts to be searched for keys: it must not be stored."""


@dataclass(slots=True)
class Budget:
    """What one mail has used, with all the mails and archives inside it."""

    parts: int = 0
    lines: int = 0
    unpacked: int = 0

    def spend(self, *, parts: int = 0, lines: int = 0, unpacked: int = 0, depth: int = 0) -> None:
        self.parts += parts
        self.lines += lines
        self.unpacked += unpacked
        if depth > MAX_DEPTH:
            raise PastLimits("sorting.too_deep", limit=MAX_DEPTH)
        if self.parts > MAX_PARTS:
            raise PastLimits("sorting.too_many_parts", limit=MAX_PARTS)
        if self.lines > MAX_LINES:
            raise PastLimits("sorting.too_many_lines", limit=MAX_LINES)
        if self.unpacked > MAX_UNPACKED:
            raise PastLimits("sorting.unpacks_too_large", limit=MAX_UNPACKED // 2**20)
