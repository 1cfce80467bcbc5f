"""A note's way from bytes to a transcript. Only the worker process imports the speech stack."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bot.rotation.model import Language
from bot.speech import audio, naming
from bot.speech.note import Phrase, Transcript
from bot.speech.roster import Roster
from bot.speech.whisper import Whisper


class Listener:
    def __init__(self, folder: Path) -> None:
        self._whisper = Whisper(folder)
        self._roster = Roster([])

    def transcribe(self, content: bytes, partners: Sequence[str]) -> Transcript:
        if partners != self._roster.partners:
            self._roster = Roster(partners)
        phrases: list[Phrase] = []
        spoken: Counter[Language] = Counter()
        doubtful = False
        for speech in audio.stretches(audio.decode(content)):
            hearing = self._whisper.hear(speech)
            doubtful |= hearing.doubtful
            if not hearing.is_noise:
                weigh = partial(self._whisper.likelihoods, hearing)
                phrases += [Phrase(" "), *naming.phrases(hearing.text, self._roster, weigh)]
                spoken[hearing.language] += len(speech)
        if not phrases:
            return Transcript()
        return Transcript(spoken.most_common(1)[0][0], tuple(phrases[1:]), doubtful)
