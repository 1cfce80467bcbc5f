"""An action in words, as a button, and as a command to type."""

import shlex
from dataclasses import asdict

from bot.locales.texts import Texts
from bot.rotation import actions as do
from bot.store import connections
from bot.store.work import Work
from bot.views.message import Button


def describe(work: Work, t: Texts, action: do.Action) -> str:
    """All that a click on this action would do."""
    if isinstance(action, do.Later):
        return t("action.later", at=action.at, what=describe(work, t, action.action))
    what = t(f"action.{action.kind}", **asdict(action))
    if isinstance(action, do.OnConnection):
        return t("common.about", name=connections.get(work.tx, action.connection).name, what=what)
    return what


def command(*words: object) -> str:
    return shlex.join(["releve", *map(str, words)])


def button(work: Work, t: Texts, action: do.Action) -> Button:
    match action:
        case do.Accept(number) | do.Reject(number):
            typed = command(action.kind, number)
        case do.OnConnection(number):
            typed = command(action.kind, connections.get(work.tx, number).name)
        case _:
            typed = ""
    return Button(t(f"button.{action.kind}"), action, typed)
