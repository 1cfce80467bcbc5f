"""The real worker process, with a real model."""

import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from bot.faults import Refusal
from bot.speech.models import Model
from bot.speech.note import MAX_BYTES
from bot.speech.transcriber import MAX_WAITING, Transcriber
from tests.speech.conftest import clip
from tests.speech.recordings import recording, silence, speech


@pytest.fixture
async def make(model):
    made = []

    def make(folder=model, **options):
        made.append(Transcriber(Model(folder), **options))
        return made[-1]

    yield make
    for transcriber in made:
        await transcriber.close()


def given(content):
    return lambda: asyncio.sleep(0, content)


async def refusal(transcriber, fetch):
    with pytest.raises(Refusal) as raised:
        await transcriber.transcribe(fetch)
    return raised.value.code


async def test_a_crash_costs_one_note_and_the_next_long_one_is_transcribed_whole(make):
    transcriber = make()

    async def crash():
        os.kill(transcriber.pid, signal.SIGKILL)  # It started before the download did.
        return clip("en_remind")

    assert await refusal(transcriber, crash) == "voice.crashed"
    english = [speech("en_remind"), speech("en_last"), silence(5)]
    note = recording(*english * 6, speech("fr_remind"))
    heard = await transcriber.transcribe(given(note), ["Delta Partners", "Sigma Industries"])
    assert heard.language == "en"
    assert (heard.text.count("Delta Partners"), heard.text.count("on hold")) == (6, 6)
    assert heard.partners == ["Delta Partners", "Sigma Industries"]


async def test_a_note_past_its_deadline_ends_the_worker(make):
    transcriber = make(deadline=0.01)
    assert await refusal(transcriber, given(clip("en_remind"))) == "voice.too_slow"
    assert transcriber.pid is None


async def test_a_bad_note_keeps_the_worker_and_idleness_ends_it(make, monkeypatch):
    monkeypatch.setenv("RELEVE_MASTER_KEY", "a secret")
    transcriber = make(idle_seconds=0.2)
    assert transcriber.pid is None
    assert await refusal(transcriber, given(b"not sound")) == "voice.damaged"
    process = Path(f"/proc/{transcriber.pid}")
    assert b"a secret" not in (process / "environ").read_bytes()
    assert await refusal(transcriber, given(bytes(MAX_BYTES + 1))) == "voice.too_big"
    async with asyncio.timeout(10):
        while process.exists():
            await asyncio.sleep(0.05)


async def test_a_full_queue_refuses_at_once(make):
    transcriber, never = make(), asyncio.Event()
    waiting = [asyncio.create_task(transcriber.transcribe(never.wait)) for _ in range(MAX_WAITING)]
    while not transcriber.pid:
        await asyncio.sleep(0.01)
    assert await refusal(transcriber, never.wait) == "voice.busy"
    for task in waiting:
        task.cancel()
    await asyncio.gather(*waiting, return_exceptions=True)


async def test_a_damaged_model_is_named(make, tmp_path):
    for name in ("model.bin", "config.json", "tokenizer.json", "vocabulary.json"):
        (tmp_path / name).write_text("{}")
    assert await refusal(make(tmp_path), given(clip("en_remind"))) == "voice.bad_model"


def test_the_daemon_s_side_imports_none_of_the_speech_stack():
    code = "import sys, bot.speech.checks; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "av", "ctranslate2", "onnxruntime", "faster_whisper"} & set(loaded)
