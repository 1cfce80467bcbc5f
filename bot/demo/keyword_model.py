"""A few keywords that stand in for a model, in the demo and the benchmarks."""

import json
import re
from datetime import datetime, timedelta

from bot.demo.claude_contract import Json
from bot.locales.texts import texts_in
from bot.rotation.model import Language
from bot.rotation.names import fold

Calls = list[tuple[str, Json]]

_ACTIONS = {
    "remind": r"remind|chase|relanc",
    "probe": r"probe|test|try",
    "resume": r"resume|repren",
    "hold": r"hold|pause|suspend",
    "rotate": r"rotate|renew|renouvel",
    "confirm": r"confirm",
}
_WHY = r"why|pourquoi|explain|expliqu"
_QUOTE = r"wrote|write|say|said|ecrit|repondu|dit\b"
_THEM = r"(?:them|they|it|les|leur|ils?|la|le)\b"
_GROUPS = {
    "@silent": r"silent|silenc|not answered|pas repondu",
    "@needs_person": r"today|aujourd|urgent|attention",
    "@all": r"every|all\b|tous|tout le monde",
}
_INTENTS = {
    "one_key_only": r"one key|single key|seule cle",
    "wrong_contact": r"no longer|wrong person|plus en charge|mauvaise personne",
    "refuses": r"refus|will not|won t",
    "problem": r"error|erreur|fail|echec|not\b|pas\b",
    "promised": r"\d{4} \d\d \d\d|next week|semaine prochaine|tomorrow|demain",
    "question": r"which|what|quel|comment|how\b",
    "installed": r"install|added|ajout|done|c est fait|removed|retir|supprim|switched",
}
_WORDS = {
    "en": {
        "row": "{name}: {status}, expires on {expires_on}.",
        "none": "No connection matches.",
        "asked": "I have asked for it.",
        "refused": "That was refused: {why}",
        "help": 'I am a script, not a model. Try "Is <partner> done?", "Who is silent?" or '
        '"Remind <partner> tomorrow at 9".',
        "draft": "Thank you. We are looking into it.",
        "remark": "Unusual events: {count}.",
    },
    "fr": {
        "row": "{name} : {status}, expire le {expires_on}.",
        "none": "Aucune connexion ne correspond.",
        "asked": "C’est demandé.",
        "refused": "C’est refusé : {why}",
        "help": "Je suis un script, pas un modèle. Essayez « C’est bon pour <partenaire> ? » ou "
        "« Relance <partenaire> demain à 9 h ».",
        "draft": "Merci. Nous regardons cela.",
        "remark": "Événements inhabituels : {count}.",
    },
}


def answer(request: Json) -> str | Json | Calls:
    given = json.loads(request["messages"][0]["content"])
    if "tools" in request:
        return _act(given, request["messages"])
    wanted = request["output_config"]["format"]["schema"]["properties"]
    if "route" in wanted:
        return _sort(given)
    if "intent" in wanted:
        return _read(given)
    return {"remark": _say(given, "remark", count=len(given["events"]))}


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(rf"\b(?:{pattern})", fold(text)))


def _first(patterns: dict[str, str], text: str) -> str | None:
    return next((name for name, pattern in patterns.items() if _has(pattern, text)), None)


def _say(given: Json, words: str, /, **facts: object) -> str:
    return _WORDS[given["language"]][words].format(**facts)


def _describe(given: Json, rows: list[Json]) -> str:
    t = texts_in(Language(given["language"]))
    worded = (
        row | {"status": t(f"status.{row['status']}"), "expires_on": t.day(row["expires_on"])}
        for row in rows
    )
    return "\n".join(_say(given, "row", **row) for row in worded) or _say(given, "none")


def _rows(given: Json) -> list[Json]:
    meant = given["named_in"] == "message" or _has(_THEM, given["message"])
    return given["connections"] if meant else []


def _sort(given: Json) -> Json:
    message, rows = given["message"], _rows(given)
    if _first(_ACTIONS | _GROUPS, message) or _has(_WHY, message):
        return {"route": "complex", "answer": "", "show": "nothing"}
    words = _describe(given, rows) if rows else _say(given, "help")
    show = "last_reply" if _has(_QUOTE, message) else "nothing"
    return {"route": "simple", "answer": words, "show": show}


def _act(given: Json, messages: list[Json]) -> str | Calls:
    if len(messages) > 1:
        result = json.loads(messages[-1]["content"][0]["content"])
        if "connections" in result:
            return _describe(given, result["connections"])
        if "error" in result:
            return _say(given, "refused", why=result["error"])
        return _say(given, "asked")
    message, rows = given["message"], _rows(given)
    group, action = _first(_GROUPS, message), _first(_ACTIONS, message)
    names = [group] if group else [row["name"] for row in rows]
    if action and names and not _has(r"^(?:is|has|why|who|est|pourquoi|qui)\b", message):
        return [("act", {"action": action, "connections": names, "at": _when(given)})]
    return [("find", {"connections": names})] if group else _describe(given, rows)


def _when(given: Json) -> str | None:
    found = re.search(
        r"(?:tomorrow|demain)(?: at?)?(?: (1?\d|2[0-3])(?!\d))?", fold(given["message"])
    )
    if not found:
        return None
    tomorrow = datetime.fromisoformat(given["now"]) + timedelta(days=1)
    return tomorrow.replace(hour=int(found[1] or 9), minute=0).isoformat()


def _read(given: Json) -> Json:
    sentences = re.split(r"(?<=[.!?])\s+|\n+", given["text"])
    found = (
        (name, one) for name, words in _INTENTS.items() for one in sentences if _has(words, one)
    )
    intent, sentence = next(found, ("unrelated", ""))
    day = None
    if intent == "promised":
        written = re.search(r"\d{4}-\d\d-\d\d", sentence)
        days = 1 if _has("tomorrow|demain", sentence) else 7
        soon = datetime.fromisoformat(given["today"]) + timedelta(days=days)
        day = written[0] if written else soon.date().isoformat()
    return {
        "intent": intent,
        "sentence": sentence,
        "promised_for": day,
        "confidence": 0.95 if sentence else 0.5,
        "draft": _say(given, "draft") if intent in ("question", "problem") else "",
    }
