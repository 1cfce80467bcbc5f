"""Whisper's fast path: one encoding of a short window serves language, words and names."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ctranslate2 import StorageView  # type: ignore[import-untyped]
from faster_whisper import WhisperModel  # type: ignore[import-untyped]
from faster_whisper.tokenizer import Tokenizer  # type: ignore[import-untyped]

from bot.rotation.model import Language
from bot.rotation.names import fold
from bot.speech.audio import RATE, Samples

# The trade's words, and no name: the model would bend a stranger's name to one that it was shown.
_VOCABULARY = {
    Language.FR: "Relance le partenaire. Mets sa rotation en pause. Quelles clés expirent ?",
    Language.EN: "Remind the partner. Put its key rotation on hold.",
}
_MAX_THREADS = 4
_FULL_WINDOW = 30  # Seconds, as the model was trained. The encoder's cost follows the window.
_LEAST_WINDOW = 6
_CLOSING_SILENCE = 2.5
_MAX_TOKENS = 448  # The model's context, of which half may be generated.
_SLOWEST, _FASTEST = 1.5, 10  # Tokens a second. Ordinary speech has 3 to 5.
_STUTTER = re.compile(r"\b(\w+(?: \w+)+) \1\b|\b(\w+) \2 \2\b")
_CLOSE_LANGUAGES = 0.2  # The ratio of odds above which both are tried.
_FOREIGN = 0.05  # French and English together are less likely than this.
_LOW_SCORE = -0.9  # Mean log-probability of a token.
_NO_SPEECH = 0.6


@dataclass(frozen=True, slots=True)
class Hearing:
    """One stretch of speech."""

    encoded: StorageView
    language: Language
    text: str
    score: float
    astray: bool  # It looped, hit the limit on tokens, or wrote too little for so much speech.
    no_speech: bool
    foreign: bool

    @property
    def doubtful(self) -> bool:
        return self.astray or self.no_speech or self.foreign or self.score < _LOW_SCORE

    @property
    def is_noise(self) -> bool:
        return not fold(self.text) or (self.no_speech and self.score < _LOW_SCORE)


class Whisper:
    def __init__(self, folder: Path) -> None:
        threads = min(len(os.sched_getaffinity(0)), _MAX_THREADS)
        self._whisper = WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=threads)
        self._model = self._whisper.model
        if not self._model.is_multilingual:
            raise ValueError("this model knows English only")
        self._tokenizers = {
            language: Tokenizer(self._whisper.hf_tokenizer, True, "transcribe", language.value)
            for language in Language
        }
        # A sandbox that forbids generated code shows at the first encoding: let that be now.
        self._encode(np.zeros(RATE, np.float32))

    def hear(self, speech: Samples) -> Hearing:
        window = min(max(len(speech) / RATE + _CLOSING_SILENCE, _LEAST_WINDOW), _FULL_WINDOW)
        quick = self._hear(speech, window, quick=True)
        # Now and then the short window or the vocabulary leads the model astray: do without.
        if quick.astray or quick.score < _LOW_SCORE or not quick.text:
            return self._hear(speech, _FULL_WINDOW, quick=False)
        return quick

    def likelihoods(self, hearing: Hearing, prompt: str, texts: Sequence[str]) -> list[float]:
        """The log-probability that the speech begins with each text."""
        encoded = np.repeat(np.asarray(hearing.encoded), len(texts), axis=0)
        aligned = self._model.align(
            StorageView.from_array(encoded),
            self._opening(hearing.language, prompt),
            [self._tokenizers[hearing.language].encode(f" {text}") for text in texts],
            encoded.shape[1] * 2,
            median_filter_width=1,
        )
        return [float(np.log(np.maximum(a.text_token_probs, 1e-30)).sum()) for a in aligned]

    def _encode(self, samples: Samples) -> StorageView:
        return self._whisper.encode(self._whisper.feature_extractor(samples, padding=0))

    def _opening(self, language: Language, prompt: str) -> list[int]:
        tokenizer = self._tokenizers[language]
        context = [tokenizer.sot_prev, *tokenizer.encode(f" {prompt}")[-_MAX_TOKENS // 3 :]]
        return [*(context if prompt else []), *tokenizer.sot_sequence]

    def _hear(self, speech: Samples, window: float, quick: bool) -> Hearing:
        encoded = self._encode(np.pad(speech, (0, int(window * RATE) - len(speech))))
        detected = dict(self._model.detect_language(encoded)[0])
        odds = {language: detected[f"<|{language.value}|>"] for language in Language}
        seconds = len(speech) // RATE
        least = _SLOWEST * (seconds - 2)
        limit = min(20 + _FASTEST * seconds, _MAX_TOKENS // 2)

        def read(language: Language) -> Hearing:
            tokenizer = self._tokenizers[language]
            prompt = _VOCABULARY[language] if quick else ""
            opening = [*self._opening(language, prompt), tokenizer.no_timestamps]
            (result,) = self._model.generate(
                encoded,
                [opening],
                beam_size=1 if quick else 3,
                max_length=max(2 * limit, len(opening) + limit),
                return_scores=True,
                return_no_speech_prob=True,
            )
            tokens = result.sequences_ids[0]
            text = tokenizer.decode(tokens).strip()
            return Hearing(
                encoded,
                language,
                text,
                result.scores[0],
                astray=not least <= len(tokens) < limit - 1 or bool(_STUTTER.search(fold(text))),
                no_speech=result.no_speech_prob > _NO_SPEECH,
                foreign=sum(odds.values()) < _FOREIGN,
            )

        # A command that is mostly a foreign name says little about its language.
        likely = (one for one in odds if odds[one] >= _CLOSE_LANGUAGES * max(odds.values()))
        return max(map(read, likely), key=lambda hearing: hearing.score)
