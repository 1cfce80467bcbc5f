"""Synthetic voice notes for the speech benchmark: one for each name of a table.

Needs `pico2wave` (SVOX Pico) for French, and `pip install piper-tts av` with one or more Piper
voices for English:

    python benchmarks/voice/make_notes.py benchmarks/voice/fresh.toml FOLDER VOICE.onnx...
"""

import csv
import subprocess
import sys
import tempfile
import tomllib
import wave
from itertools import cycle
from pathlib import Path

import av
from piper import PiperVoice

FRENCH = (
    "Relance {}.",
    "Où en est la rotation de {} ?",
    "Lance la rotation pour {} demain.",
    "Est-ce que {} a répondu ?",
    "Mets {} en pause jusqu'à lundi.",
)
ENGLISH = (
    "Remind {}.",
    "What is the status of {}?",
    "Start the rotation for {} tomorrow.",
    "Did {} reply?",
    "Put {} on hold until Monday.",
)
FRENCH_LOOKING = (
    "é", "É", " du ", " des ", "Banque", "Groupe", "Assurances", "Transports", "ique", "Courtage",
    "Paiements", "Gestion", "Laboratoires", "Patrimoine", "Titres", "Fret", "Conseil", "ière",
    "Mutuelle", "Frères", "Imprimerie", "Habitat", "Voyages", "Lacroix", "Quercy", "Energie",
)  # fmt: skip


def encode(source, target):
    """OGG/Opus, 48 kHz mono, as Telegram sends."""
    with av.open(source) as sound, av.open(target, "w") as note:
        stream = note.add_stream("libopus", 48000, layout="mono", bit_rate=24000)
        for frame in (*sound.decode(audio=0), None):
            note.mux(stream.encode(frame))


def main(table, folder, *voices):
    names = tomllib.loads(Path(table).read_text())
    Path(folder).mkdir(parents=True, exist_ok=True)
    speakers = cycle([PiperVoice.load(voice) for voice in voices])
    french, english = cycle(FRENCH), cycle(ENGLISH)
    with tempfile.TemporaryDirectory() as scratch, Path(folder, "transcripts.tsv").open("w") as out:
        sound = f"{scratch}/note.wav"
        index = csv.writer(out, delimiter="\t")
        index.writerow(["file", "lang", "text"])
        for number, name in enumerate(names["partners"] + names["strangers"]):
            # An English voice cannot say a French name as any person would.
            if number % 4 == 0 or any(mark in name for mark in FRENCH_LOOKING):
                language, text = "fr", next(french).format(name)
                subprocess.run(["pico2wave", "-l", "fr-FR", "-w", sound, text], check=True)
            else:
                language, text = "en", next(english).format(name)
                with wave.open(sound, "wb") as file:
                    next(speakers).synthesize_wav(text, file)
            encode(sound, f"{folder}/{number:02}.ogg")
            index.writerow([f"{number:02}.ogg", language, text])


if __name__ == "__main__":
    main(*sys.argv[1:])
