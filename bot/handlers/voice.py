"""A voice note becomes a line to treat as typed or, where that would be a guess, a question."""

from bot.handlers.turn import Turn
from bot.locales.texts import Texts
from bot.speech.models import Model
from bot.speech.note import MAX_BYTES, Transcript
from bot.speech.transcriber import Transcriber
from bot.store import connections
from bot.store.database import Store
from bot.views.message import Button, Message


class Voice:
    def __init__(self, store: Store) -> None:
        speech = store.settings.speech
        model = Model.named(speech.model, store.settings.data_dir)
        self._transcriber = Transcriber(model, idle_seconds=speech.idle_minutes * 60)

    async def hear(self, turn: Turn) -> str | Message:
        partners = await turn.store.look(lambda work: sorted({*connections.partners(work.tx)}))
        heard = await self._transcriber.transcribe(lambda: turn.download(MAX_BYTES), partners)
        if not heard.text:
            return Message(turn.t("voice.nothing"))
        if heard.unsure or heard.doubtful:
            return question(turn.t, heard)
        await turn.say(turn.t("voice.heard", text=heard.text))
        return heard.text

    async def close(self) -> None:
        await self._transcriber.close()


def question(t: Texts, heard: Transcript) -> Message:
    echo = t("voice.heard", text=heard.text)
    if not heard.unsure:
        return Message(echo, t("voice.is_that_right"), (Button(t("voice.go_ahead"), heard.text),))
    choices = (Button(" + ".join(partners), text) for partners, text in heard.readings())
    return Message(
        echo,
        t("voice.which_partner", heard=[p.words for p in heard.unsure]),
        (*choices, Button(t("voice.as_heard"), heard.text)),
    )
