"""From a voice note on the Telegram stand-in to the action, with a real model."""

import pytest

from bot.agents.orchestrator.main import Orchestrator
from bot.demo.claude import ClaudeStandIn
from bot.handlers.voice import question
from bot.locales.texts import texts_in
from bot.rotation.model import Language
from bot.speech.note import Phrase, Transcript
from tests.speech.conftest import clip
from tests.speech.recordings import noise, recording
from tests.telegram.conftest import OPERATOR, office, telegram

__all__ = ["office", "telegram"]


@pytest.fixture
async def listening(office, model):
    async with ClaudeStandIn() as claude:
        await office.start(claude=claude.settings, speech={"model": str(model)})
        await office.stop()
        office.desk.restart = lambda: None  # The orchestrator must keep this store.
        orchestrator = Orchestrator(office.desk.store)
        await office.start(orchestrator)
        yield office
        await orchestrator.close()


async def send(office, content, **how):
    return await office.answer_to(lambda: office.telegram.send_voice(OPERATOR, content, **how))


async def test_a_note_is_echoed_and_acted_on_unless_that_would_be_a_guess(listening):
    desk = listening.desk
    names = ["Sigma Industries", "Gamma Industries", "Delta Partners SA", "Delta Partners Ltd"]
    numbers = [
        await desk.emailed(name, contacts=[f"sftp@partner{n}.example"])
        for n, name in enumerate(names)
    ]
    await desk.wait(days=1)

    def reminders():
        return [desk.case(number).latest.reminders for number in numbers]

    assert (await send(listening, recording(noise(2)))).text == "I heard nothing."
    assert "damaged" in (await send(listening, clip("fr_remind")[:-500])).text

    echo = await send(listening, clip("fr_remind"), duration=9999)
    assert echo.text.startswith("I heard: Relance Sigma Industries")
    assert reminders() == [1, 0, 0, 0]

    asked = await send(listening, clip("en_remind"), kind="audio")
    assert set(asked.labels) == {*names[2:], "Someone else: as heard"}
    assert reminders() == [1, 0, 0, 0]
    await listening.press(asked, "Delta Partners Ltd")
    await listening.press(asked, "Delta Partners SA")  # One note is one order.
    assert reminders() == [1, 0, 0, 1]


async def test_without_the_model_a_note_is_told_the_remedy(office):
    assert "releve speech install" in (await send(office, clip("en_remind"))).text


def test_a_doubtful_transcript_waits_for_a_yes():
    heard = Transcript(Language.FR, (Phrase("Annule tout."),), doubtful=True)
    asked = question(texts_in(Language.FR), heard)
    assert asked.title == "J’ai entendu : Annule tout."
    assert [button.meaning for button in asked.buttons] == ["Annule tout."]
