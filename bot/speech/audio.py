"""From a file as it was sent to stretches of speech, as 16 kHz mono samples."""

import io
from itertools import chain

import av
import numpy as np
from faster_whisper.vad import (  # type: ignore[import-untyped]
    VadOptions,
    collect_chunks,
    get_speech_timestamps,
)
from numpy.typing import NDArray

from bot.faults import Refusal
from bot.speech.note import MAX_MINUTES

RATE = 16_000
Samples = NDArray[np.float32]

# FFmpeg also reads playlists, which would have it open other files and addresses.
_CONTAINERS = {"format_whitelist": "ogg,mov,matroska,mp3,wav,flac,aac,amr,aiff,caf,asf"}
_GUESSED_LENGTH = ("mp3", "aac", "amr")  # These have no index, so FFmpeg estimates.
_SLACK_SECONDS = 0.5  # Encoders pad.
_STRETCH_SECONDS = 26  # Whisper hears 30 s at most, and needs some silence to stop on.
_JOINED_SECONDS = 12  # Given many sentences at once, it sometimes skips one.
_OGG_HEADER = 27
_PAUSES = VadOptions(
    min_speech_duration_ms=150,
    min_silence_duration_ms=600,
    speech_pad_ms=400,
    max_speech_duration_s=_STRETCH_SECONDS,
)


def decode(content: bytes) -> Samples:
    """The whole sound or a refusal: half a sentence can be the opposite order."""
    resampler = av.AudioResampler("flt", "mono", RATE)
    pieces: list[NDArray[np.generic]] = []
    seconds = 0.0
    try:
        with av.open(io.BytesIO(content), "r", options=_CONTAINERS) as file:
            if not file.streams.audio:
                raise Refusal("voice.no_sound")
            stream, container = file.streams.audio[0], file.format.name
            declared = (stream.duration or 0) * (stream.time_base or 0)
            for frame in chain(file.decode(stream), [None]):
                for piece in resampler.resample(frame):
                    pieces.append(piece.to_ndarray()[0])
                    seconds += piece.samples / RATE
                if seconds > MAX_MINUTES * 60 + _SLACK_SECONDS:
                    raise Refusal("voice.too_long", minutes=MAX_MINUTES)
    except av.FFmpegError, ValueError:
        raise Refusal("voice.damaged") from None
    # FFmpeg skips what it cannot read, without a word.
    has_holes = container not in _GUESSED_LENGTH and seconds < declared - _SLACK_SECONDS
    if not pieces or has_holes or (container == "ogg" and _ends_mid_page(content)):
        raise Refusal("voice.damaged")
    return np.concatenate(pieces, dtype=np.float32)


def _ends_mid_page(ogg: bytes) -> bool:
    """An Ogg file states no length, so only its pages show a cut (RFC 3533, section 6)."""
    at = 0
    while ogg.startswith(b"OggS", at):
        sizes = at + _OGG_HEADER
        count = sum(ogg[sizes - 1 : sizes])
        at = sizes + count + sum(ogg[sizes : sizes + count])
    return at > len(ogg)


def stretches(samples: Samples) -> list[Samples]:
    """The speech alone, cut at pauses. Given silence or noise, Whisper would make words up."""
    spoken = get_speech_timestamps(samples, _PAUSES)
    chunks, _ = collect_chunks(samples, spoken, max_duration=_JOINED_SECONDS)
    return [chunk for chunk in chunks if len(chunk)]
