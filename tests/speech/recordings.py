"""Sound files in the formats that phones send."""

import io

import pytest

from tests.speech.conftest import clip

pytest.importorskip("faster_whisper", reason="the speech extra is not installed")

import av
import numpy as np

from bot.speech.audio import RATE, decode


def speech(name):
    return decode(clip(name))


def silence(seconds):
    return np.zeros(int(seconds * RATE), np.float32)


def noise(seconds):
    return np.random.default_rng(1).normal(0, 0.1, int(seconds * RATE)).astype(np.float32)


def recording(*parts, container="wav", codec="pcm_s16le", rate=RATE, layout="mono", video=False):
    content = io.BytesIO()
    with av.open(content, "w", container) as file:
        sound = file.add_stream(codec, rate, layout=layout) if parts else None
        if video:
            pictures = file.add_stream("mpeg4", 1, width=16, height=16)
            file.mux(pictures.encode(av.VideoFrame(16, 16, "yuv420p")) + pictures.encode())
        if sound:
            samples = np.concatenate(parts)
            for at in range(0, len(samples), RATE):
                frame = av.AudioFrame.from_ndarray(samples[None, at : at + RATE], "flt", "mono")
                frame.rate, frame.pts = RATE, at
                file.mux(sound.encode(frame))
            file.mux(sound.encode())
    return content.getvalue()
