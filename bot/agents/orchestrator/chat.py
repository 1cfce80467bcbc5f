"""A chat message, from the person's words to the answer with what really changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from bot.agents.orchestrator import facts, guards, routing
from bot.agents.orchestrator.errand import Errand
from bot.agents.orchestrator.exchange import Exchange, LeftToAPerson, Runner
from bot.agents.orchestrator.mentions import MAX_FOUND, Mentions
from bot.agents.orchestrator.tools import MAX_SHOWN
from bot.claude.client import Json
from bot.config import Person
from bot.faults import Refusal
from bot.keys.redact import REMOVED
from bot.locales.texts import Texts
from bot.store import memory, runs
from bot.store.memory import Turn
from bot.store.runs import Run
from bot.store.work import Work
from bot.views import chat as view
from bot.views.message import Message, paragraphs, shortened, texts_for
from bot.views.runs import why

MAX_MESSAGE = 8000
MAX_ANSWER = 3500
MEMORY_CHARACTERS = 6000  # About 2,000 tokens.


@dataclass(frozen=True, slots=True)
class Heard:
    given: Json  # What both models are told.
    errand: Errand


class Conversation:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._mentions = Mentions()

    async def answer(self, person: Person, chat: int, text: str, key: str) -> Message:
        store = self._runner.store
        t = texts_for(store.settings, person)
        if len(text) > MAX_MESSAGE:
            return Message(t("claude.too_long", limit=MAX_MESSAGE))
        said = guards.for_prompt(store.settings, text)
        turn = Turn(chat=chat, key=key, at=store.now(), person=person.name, said=said, answer="")
        heard = await self._runner.look(lambda work: self._hear(work, t, person, turn))
        if isinstance(heard, Message):
            return heard
        logged: list[Run] = []
        try:
            words = await self._think(heard, logged)
        except LeftToAPerson as failure:
            rest = f"{t('claude.unchanged')} {t('claude.commands_work')}"
            answer = Message(why(t, failure.run), rest)
        else:
            turn = replace(turn, answer=shortened(guards.for_the_team(words), MAX_ANSWER))
            answer = await store.run(_conclude, heard.errand, turn, logged)
        if said.count(REMOVED) > text.count(REMOVED):
            return replace(answer, body=paragraphs(answer.body, t("claude.secret_removed")))
        return answer

    def _hear(self, work: Work, t: Texts, person: Person, turn: Turn) -> Heard | Message:
        """What the models need or, for a message that was acted on before a crash, its answer."""
        recent = memory.recent(work.tx, turn.chat)
        if answered := next((one for one in recent if one.key == turn.key), None):
            return view.answer(work, t, answered)
        earlier = _window(recent)
        named = self._mentions.find(work, turn.said)
        about = named or list(recent[0].about if recent else ())
        given = {
            "now": facts.local(work, work.now),
            "weekday": f"{work.now:%A}",
            "language": t.language,
            "from": {"name": person.name, "roles": sorted(person.roles)},
            "earlier": [
                {
                    "when": facts.local(work, one.at),
                    "from": one.person,
                    "message": one.said,
                    "answer": one.answer,
                    "changed_something": one.entries is not None,
                }
                for one in earlier
            ],
            "named_in": "message" if named else "earlier",
            "connections": [facts.row(work, work.case(number)) for number in about[:MAX_FOUND]],
            "connections_left_out": len(about[MAX_FOUND:]),
            "message": turn.said,
        }
        own_words = "\n".join(one.said for one in (*earlier, turn))
        return Heard(given, Errand(person, t, own_words, about[:MAX_FOUND]))

    async def _think(self, heard: Heard, logged: list[Run]) -> str:
        try:
            return await self._route(heard, logged)
        except BaseException:  # Whatever ends it, a shutdown too, what was spent is logged.
            await self._runner.store.run(lambda work: runs.add_all(work.tx, logged))
            raise

    async def _route(self, heard: Heard, logged: list[Run]) -> str:
        errand = heard.errand
        small = Exchange(self._runner, routing.SORT, heard.given, "chat", person=errand.person.name)
        logged.append(small.run)
        found = await routing.sort(small)
        if found.route == "simple":
            if found.show != "nothing":
                errand.shown += ((found.show, number) for number in errand.about)
            return found.answer
        large = Exchange(self._runner, routing.ACT, heard.given, "chat", person=errand.person.name)
        logged.append(large.run)
        return await routing.act(large, self._runner.store, errand)


def _window(recent: Sequence[Turn]) -> list[Turn]:
    """The latest turns that fit, oldest first."""
    sizes = accumulate(len(turn.said) + len(turn.answer) for turn in recent)
    kept = [turn for turn, size in zip(recent, sizes, strict=True) if size <= MEMORY_CHARACTERS]
    return kept[::-1]


def _conclude(work: Work, errand: Errand, turn: Turn, logged: list[Run]) -> Message:
    """The actions, the memory of the message and the log commit together."""
    t, aside = errand.t, ""
    shown = tuple(dict.fromkeys(errand.shown))[:MAX_SHOWN]
    turn = replace(turn, about=tuple(errand.about), shown=shown)
    if errand.actions:
        try:
            entries, waiting = errand.carry_out(work)
        except Refusal as refusal:
            entries, waiting, aside = [], None, t.refusal(refusal)
        if entries:
            turn = replace(turn, entries=(entries[0].seq - 1, entries[-1].seq))
            logged[-1].action = ", ".join(dict.fromkeys(entry.event for entry in entries))
        elif waiting:
            aside = t("claude.already_proposed", number=waiting)
    memory.add(work.tx, turn)
    runs.add_all(work.tx, logged)
    return view.answer(work, t, turn, aside)
