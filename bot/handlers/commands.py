"""The commands that act. Each builds the value that the terminal or a button would."""

import re
from collections.abc import Callable

from bot.handlers import naming
from bot.handlers.line import Line
from bot.rotation import actions as do
from bot.rotation import typed
from bot.rotation.names import fold
from bot.store.work import Work

Command = Callable[[Work, Line], do.Action]
_FIELD = re.compile(r"(?:^|\s)(\w+) ?=")
_FIELD_NAMES = {
    "partner": "name nom partenaire",
    "contacts": "contact",
    "expires_on": "expires expire expiration",
    "label": "libelle",
    "language": "langue",
    "protocol": "protocole",
    "direction": "sens",
    "host": "hote",
    "account": "compte",
    "algorithm": "algorithme",
    "target": "cible",
    "window": "fenetre",
    "freeze": "gel",
}
_FIELDS = {alias: field for field, aliases in _FIELD_NAMES.items() for alias in aliases.split()}
_COMPROMISED = ("compromised", "compromis", "compromise")


def _given(line: Line, words: str) -> str:
    if not words:
        raise line.misused
    return words


def _on(build: Callable[[int], do.Action]) -> Command:
    """A name and nothing else."""
    return lambda work, line: naming.only(work.tx, _given(line, line.text), build)


def _with(
    build: Callable[[Work, Line, int, str], do.Action], *, free_text: bool = False
) -> Command:
    """A name, and then more words."""
    return lambda work, line: naming.leading(
        work.tx,
        _given(line, line.text),
        lambda number, rest: build(work, line, number, rest),
        free_text=free_text,
    )


def _compromised(line: Line, word: str) -> bool:
    if word and fold(word) not in _COMPROMISED:
        raise line.misused
    return bool(word)


def _rotate(work: Work, line: Line, number: int, rest: str) -> do.Action:
    return do.Rotate(number, _compromised(line, rest))


def _remind(work: Work, line: Line, number: int, when: str) -> do.Action:
    return do.Later(typed.moment(when, work.now), do.Remind(number)) if when else do.Remind(number)


def _confirm(work: Work, line: Line, number: int, fingerprint: str) -> do.Action:
    if fingerprint and not re.fullmatch(r"SHA256:\S+", fingerprint):
        raise line.misused
    return do.Confirm(number, fingerprint or None)


def _hold(work: Work, line: Line, number: int, until: str) -> do.Action:
    return do.Hold(number, typed.day(until, work.today) if until else None)


def _cancel(work: Work, line: Line, number: int, day: str) -> do.Action:
    return do.Cancel(number, typed.day(_given(line, day), work.today))


def _note(work: Work, line: Line, number: int, text: str) -> do.Action:
    return do.Note(number, text)


def _schedule(work: Work, line: Line, number: int, when: str) -> do.Action:
    return do.Schedule(number, typed.moment(_given(line, when), work.now))


def _fields(line: Line) -> tuple[str, dict[str, str]]:
    """`Acme Corp contact=a@acme.example window=tue 20:00-23:00`: a value runs to the next field."""
    name, *pairs = _FIELD.split(line.text)
    if not (name and pairs):
        raise line.misused
    fields = (_FIELDS.get(fold(field), field.lower()) for field in pairs[::2])
    return name.strip('"“”«» \xa0'), dict(zip(fields, pairs[1::2], strict=True))


def _add(work: Work, line: Line) -> do.Action:
    name, fields = _fields(line)
    return do.Add(typed.fields(fields | {"partner": name}, work.today))


def _set(work: Work, line: Line) -> do.Action:
    name, fields = _fields(line)
    return naming.only(
        work.tx, name, lambda number: do.Set(number, typed.fields(fields, work.today))
    )


def _scan(work: Work, line: Line) -> do.Action:
    if line.text:  # "/scan Acme" must not write to everyone.
        raise line.misused
    return do.Scan()


ACTIONS: dict[str, Command] = {
    "remind": _with(_remind),
    "probe": _on(do.Probe),
    "confirm": _with(_confirm),
    "done": _on(do.Done),
    "note": _with(_note, free_text=True),
    "hold": _with(_hold),
    "resume": _on(do.Resume),
    "schedule": _with(_schedule),
    "rotate": _with(_rotate),
    "rotate_all": lambda work, line: do.RotateAll(_compromised(line, line.text)),
    "cancel": _with(_cancel),
    "rollback": _on(do.Rollback),
    "retire": _on(do.Retire),
    "add": _add,
    "set": _set,
    "archive": _on(do.Archive),
    "unarchive": _on(do.Unarchive),
    "scan": _scan,
    "accept": lambda work, line: do.Accept(line.number),
    "reject": lambda work, line: do.Reject(line.number),
    "unschedule": lambda work, line: do.Unschedule(line.number),
}
