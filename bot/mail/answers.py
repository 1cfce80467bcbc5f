"""An approver's answer by mail. Anything short of a plain yes or no decides nothing."""

import re

from bot.keys.tokens import TOKEN, WRAPPED_TOKEN
from bot.mail import signatures
from bot.mail.signatures import CONDITION, QUESTION

_ANSWERS = {"oui": True, "yes": True, "non": False, "no": False}
_LONGEST = 10_000

_HELLO = (
    "bonjour|bonsoir|salut|coucou|hello|hi|hey|dear|greetings|good (?:morning|afternoon|evening)"
    "|ch[eè]re?s?|madame|monsieur|mesdames|messieurs"
)
_GREETING = re.compile(
    rf"\W*+(?:{_HELLO})\b(?P<whom>(?:,? (?!(?:oui|yes|non|no)\b)[\w'.-]++){{0,4}})"
    r"\s*+(?:[,.!:;–—-]++|$)",
    re.IGNORECASE,
)
_EVERYONE = signatures.words(
    rf"{_HELLO}|à|toute?s?|tous|monde|vous|all|everyone|there|sir|madam|coll[eè]a?gues?"
)


def answer_in(own_text: str, author: str) -> bool | None:
    """True for yes, False for no. `author` is the From header."""
    if len(own_text) > _LONGEST:
        return None
    text = TOKEN.sub("", WRAPPED_TOKEN.sub("", own_text)).replace("’", "'")
    lines = [" ".join(line.split()) for line in text.splitlines()]
    for number, line in enumerate(lines):
        if QUESTION.search(line):
            return None
        greeting = _GREETING.match(line)
        if greeting and not signatures.names_only(_EVERYONE.sub("", greeting["whom"])):
            return None
        said = line[greeting.end() :] if greeting else line
        if words := re.findall(r"[^\W_]+", said):
            answer, following = _ANSWERS.get(" ".join(words).lower()), lines[number + 1 :]
            if answer is None or not signatures.is_decoration(re.sub(r"\w", "", said)):
                return None
            return answer if _stands(answer, following, author) else None
    return None


def _stands(answer: bool, following: list[str], author: str) -> bool:
    """A refusal may give its reason: to ignore it would let another approver's yes through."""
    if answer:
        return signatures.only_signs_off(following, author)
    return not any(
        QUESTION.search(line) or CONDITION.search(line) or _ANSWERS.get(line.strip(" .!").lower())
        for line in signatures.above_signature(following, author)
    )
