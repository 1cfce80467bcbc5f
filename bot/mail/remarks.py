"""Answers typed inside a history that has no quote marks, as Outlook's users do."""

import re
from collections.abc import Iterable, Iterator

from bot.mail.markup import LINK_TARGET

_POINTS_BELOW = re.compile(
    r"\b(?:ci-?\s?dessous|ci-après|plus bas|(?:dans|au fil d[eu]) (?:le |votre |ton )?"
    r"(?:corps|texte|mail|message)|en (?:rouge|bleu|vert|gras|jaune|couleur)|below|in-?line"
    r"|in (?:red|blue|green|bold|yellow|colou?r))\b",
    re.IGNORECASE,
)
_CONTEXT = 60


def announced(own_text: str) -> bool:
    """Only then is the history compared: gateways add banners and footers to any mail."""
    return not own_text or bool(_POINTS_BELOW.search(own_text))


def added(quoted: str, originals: Iterable[str]) -> Iterator[str]:
    """Each line with words that the originals lack, after the end of the line that it answers."""
    known = [_letters(original) for original in originals]
    context = ""
    for line in LINK_TARGET.sub("", quoted).splitlines():
        if not (letters := _letters(line)):
            continue
        if any(letters in original for original in known):
            context = line.strip()
            continue
        if context:
            yield f"« {'…' * (len(context) > _CONTEXT)}{context[-_CONTEXT:]} »"
        yield line.strip()
        context = ""


def _letters(text: str) -> str:
    """Whole words, however they are wrapped: a typed "non" must not be found in "annonce"."""
    words = re.findall(r"\w+", text)
    return f" {' '.join(words)} " if words else ""
