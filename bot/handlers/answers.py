"""What a message or a press means, and its answer.

The answer is stored with the update, in the transaction that acts. After a crash, an update that
has its answer is not carried out again, and one that has none has changed nothing.
"""

import difflib
from typing import TYPE_CHECKING

from bot.agents.orchestrator.mentions import Mentions
from bot.agents.perform import perform
from bot.faults import Refusal
from bot.handlers import keyboard, naming, screens, upload
from bot.handlers.commands import ACTIONS
from bot.handlers.keyboard import Answer
from bot.handlers.line import Line, parse
from bot.handlers.next_steps import next_steps, show
from bot.handlers.turn import Turn
from bot.handlers.voice import Voice
from bot.rotation import actions as do
from bot.rotation.people import Channel
from bot.store import buttons, cards, memory, updates
from bot.store.database import Store
from bot.store.work import Work
from bot.telegram.incoming import Incoming
from bot.views import briefing, journal
from bot.views.message import Button, Message, bullets, paragraphs

if TYPE_CHECKING:
    from bot.agents.orchestrator.main import Orchestrator

_MAX_LINES = 30


def keep(work: Work, incoming: Incoming, message: Message, replaces: int | None = None) -> Answer:
    answer = keyboard.prepare(work, message, replaces)
    updates.answer(work.tx, incoming.update, answer.model_dump_json())
    return answer


class Responder:
    def __init__(self, store: Store, orchestrator: Orchestrator | None) -> None:
        self._store = store
        self._orchestrator = orchestrator
        self._mentions = Mentions()
        self._voice = Voice(store)
        self._in_play = briefing.InPlay()

    async def answer(self, turn: Turn) -> Answer:
        incoming = turn.incoming
        try:
            match incoming.kind:
                case "press":
                    return await self._pressed(turn)
                case "text":
                    if incoming.held_secret:
                        await turn.say(turn.t("telegram.secret_removed"))
                    return await self._typed(turn, incoming.text)
                case "voice":
                    heard = await self._voice.hear(turn)
                    if isinstance(heard, str):
                        return await self._typed(turn, heard)
                    return await self._say(turn, heard)
                case "document":
                    return await self._say(turn, await upload.preview(turn))
                case "edit":
                    raise Refusal("telegram.edited")
                case _:
                    raise Refusal("telegram.unreadable")
        except Refusal as refusal:
            return await self._say(turn, Message(turn.t.refusal(refusal)))

    async def close(self) -> None:
        await self._voice.close()

    async def _say(self, turn: Turn, message: Message, replaces: int | None = None) -> Answer:
        return await self._store.run(keep, turn.incoming, message, replaces)

    async def _typed(self, turn: Turn, text: str) -> Answer:
        if (line := parse(turn.t, text)) is None:
            return await self._say(turn, await self._free_text(turn, text))
        try:
            return await self._command(turn, line)
        except naming.Ambiguous as doubt:
            return await self._say(turn, screens.choices(line, doubt))

    async def _command(self, turn: Turn, line: Line) -> Answer:
        if line.command == "status" and not line.text:
            today = await self._store.look(screens.overview, line.t, self._in_play)
            return await self._say(turn, today)
        if screen := screens.SCREENS.get(line.command):
            turned = turn.incoming.message if line.page and turn.incoming.press else None
            return await self._say(turn, await self._store.look(screen, line), turned)
        if change := _CHANGES.get(line.command):
            return await self._store.run(
                lambda work: keep(work, turn.incoming, change(work, turn, line))
            )
        nearest = difflib.get_close_matches(line.command, screens.menu(turn.t), n=1)
        raise Refusal("telegram.unknown_command", nearest=nearest)

    async def _free_text(self, turn: Turn, text: str) -> Message:
        if self._orchestrator is None:
            return await self._store.look(screens.mentioned, turn.t, self._mentions, text)
        incoming = turn.incoming
        return await self._orchestrator.chat(turn.person, incoming.chat, text, key=incoming.key)

    async def _pressed(self, turn: Turn) -> Answer:
        outcome = await self._store.run(_press, turn)
        return await self._typed(turn, outcome) if isinstance(outcome, str) else outcome


def _reset(work: Work, turn: Turn, line: Line) -> Message:
    memory.clear(work.tx, turn.incoming.chat)
    return Message(turn.t("telegram.forgotten"))


def _import(work: Work, turn: Turn, line: Line) -> Message:
    if not turn.incoming.press:
        raise Refusal("telegram.send_table")
    return upload.confirm(work, turn.t, turn.person.acting(Channel.TELEGRAM), line.text)


def _act(work: Work, turn: Turn, line: Line) -> Message:
    return _carry_out(work, turn, ACTIONS[line.command](work, line))


_CHANGES = {"reset": _reset, "import": _import} | dict.fromkeys(ACTIONS, _act)


def _press(work: Work, turn: Turn) -> Answer | str:
    """Returns the line to treat as typed, for a button that holds one."""
    incoming = turn.incoming
    assert incoming.press
    press = buttons.find(work.tx, incoming.press.token)
    if press is None:
        raise Refusal("telegram.button_spent")
    if isinstance(action := press.meaning, str):
        if not action.startswith("/"):
            _choose_reading(work, incoming, action)
        return action
    if connection := keyboard.connection_of(action):
        if keyboard.rotation_of(work, connection) != press.rotation_id:
            raise Refusal("telegram.button_outdated")
        buttons.spend(work.tx, incoming.press.token)  # A double tap must not mail twice.
    done = _carry_out(work, turn, action)
    if not (isinstance(action, do.Decide | do.Accept | do.Reject) and incoming.text):
        return keep(work, incoming, done)
    cards.remove(work.tx, incoming.chat, incoming.message)
    card = Message(done.text, incoming.text, done.buttons)
    return keep(work, incoming, card, replaces=incoming.message)


def _choose_reading(work: Work, incoming: Incoming, text: str) -> None:
    """One reading of a voice note is chosen, once. From now on it is a typed message."""
    assert incoming.press
    for token in (incoming.press.token, *incoming.press.beside):
        buttons.spend(work.tx, token)
    chosen = {"kind": "text", "text": text, "press": None, "held_secret": False}
    updates.rewrite(work.tx, incoming.update, incoming.model_copy(update=chosen).model_dump_json())


def _carry_out(work: Work, turn: Turn, action: do.Action) -> Message:
    t, entries = turn.t, perform(work, action, turn.person.acting(Channel.TELEGRAM))
    lines = journal.lines(work, t, entries[:_MAX_LINES])
    left = len(entries) - len(lines)
    said = bullets(lines) if len(lines) > 1 else "".join(lines) or t("cli.nothing_changed")
    offered: list[Button] = []
    if isinstance(action, do.Decide):
        offered += keyboard.late_refusal(work, t, action.request)
    elif isinstance(action, do.Archive):
        offered.append(Button(t("telegram.proposals"), "/proposals"))
    elif len(concerned := {entry.connection_id for entry in entries} - {None}) == 1:
        case = work.case(concerned.pop() or 0)
        # A new rotation mails the partner: it must not be a stray tap after the last one's end.
        unlikely = {type(action)} if isinstance(action, do.Add) else {type(action), do.Rotate}
        others = (b for b in next_steps(work, t, case) if type(b.meaning) not in unlikely)
        offered += [*others, show(t("telegram.status"), "status", case)]
    more = t("common.and_more", count=left) if left else None
    return Message(paragraphs(said, more), buttons=tuple(offered))
