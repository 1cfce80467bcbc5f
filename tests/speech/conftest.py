import os
from pathlib import Path

import pytest

from bot.speech.worker import ENVIRONMENT
from tests.speech.get_model import MODEL

os.environ.update({name: value for name, value in ENVIRONMENT.items() if "TELEMETRY" in name})
CLIPS = Path(__file__).parent / "clips"


def clip(name):
    return (CLIPS / f"{name}.ogg").read_bytes()


@pytest.fixture
def model():
    pytest.importorskip("faster_whisper", reason="the speech extra is not installed")
    if not MODEL.exists():
        pytest.skip("no speech model: run `python3 tests/speech/get_model.py` once")
    return MODEL
