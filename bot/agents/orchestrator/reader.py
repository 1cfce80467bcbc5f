"""Reading a partner's reply. The model that sees outside words has no tool at all."""

import re
import unicodedata
from datetime import date, timedelta
from typing import Annotated

from pydantic import BaseModel, Field

from bot.agents.orchestrator import guards
from bot.agents.orchestrator.exchange import Exchange, LeftToAPerson, Task
from bot.claude.client import Answer, Json, json_format
from bot.rotation.replies import Intent, Reading
from bot.store.work import Work

MAX_TEXT = 12_000  # A longer one is not cut, since its end may take back its start.
_FURTHEST_PROMISE = timedelta(days=366)
_WORD = re.compile(r"[^\W_]+")
_AFTER_A_STOP = re.compile(r"(?:\A|[.!?:;,…]|\n\s*\n)[\W_]*\Z")
_BEFORE_A_STOP = re.compile(r"[^\w\n]*?(?:[.!?:;…]|\n(?![ \t]*[a-zà-ÿ])|\Z)")


class Read(BaseModel):
    sentence: Annotated[str, Field(max_length=1000)]
    intent: Intent
    promised_for: date | None
    confidence: Annotated[float, Field(ge=0, le=1)]
    draft: Annotated[str, Field(max_length=2000)]


REPLY = Task("reply", json_format(Read, effort="medium"), max_tokens=3000)


def given_for(work: Work, connection: int, text: str) -> Json | None:
    """None where there is no rotation that the reply could move."""
    case = work.case(connection)
    if (rotation := case.open) is None:
        return None
    if case.connection.inbound:
        asked = "switch_to_their_new_key" if rotation.activation else "send_their_new_key"
    else:
        asked = "remove_our_old_key" if rotation.activation else "install_our_new_key"
    return {
        "today": work.today.isoformat(),
        "weekday": f"{work.now:%A}",
        "language": case.connection.language or work.settings.language,
        "we_asked_them_to": asked,
        "deadline": None if rotation.activation else rotation.deadline,
        "text": guards.for_prompt(work.settings, unicodedata.normalize("NFC", text)),
    }


async def read(exchange: Exchange, given: Json, threshold: float) -> Reading:
    found = await exchange.ask(lambda answer: _checked(answer, given))
    run = exchange.run
    if found.confidence < threshold:
        run.decision = "unsure"
        raise LeftToAPerson(run, "unsure", f"{found.intent}, {found.confidence:.2f}")
    day = found.promised_for if found.intent is Intent.PROMISED else None
    run.decision = f"{found.intent} {day or ''}".strip()
    fit = guards.fit_for_a_partner(found.draft)
    run.detail = "" if fit else "draft dropped"
    return Reading(found.intent, day, guards.for_the_team(found.draft) if fit else "")


def _checked(answer: Answer, given: Json) -> Read:
    found, today = Read.model_validate_json(answer.text), date.fromisoformat(given["today"])
    if found.intent is not Intent.UNRELATED and not _is_quoted(found.sentence, given["text"]):
        raise ValueError("`sentence` must be a whole sentence of the text, copied exactly")
    day = found.promised_for if found.intent is Intent.PROMISED else None
    if day and not today <= day <= today + _FURTHEST_PROMISE:
        raise ValueError("`promised_for` must be within the coming year, or null")
    return found


def _is_quoted(sentence: str, text: str) -> bool:
    """Whole, so that "installed the key" is not found in "We have not installed the key"."""
    if not (words := _WORD.findall(sentence)):
        return False
    for found in re.finditer(r"[\W_]+".join(words), text, re.IGNORECASE):
        before = text[max(found.start() - 200, 0) : found.start()]
        # Mail is wrapped in mid-sentence, so a new line counts only with a capital.
        begins = _AFTER_A_STOP.search(before) or (before.endswith("\n") and found[0][0].isupper())
        if begins and _BEFORE_A_STOP.match(text, found.end()):
            return True
    return False
