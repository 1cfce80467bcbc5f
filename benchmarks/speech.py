"""Voice notes beside stock faster-whisper, with the same model.

    python -m benchmarks.speech --model FOLDER --samples FOLDER [--tuned FOLDER] [--fresh FOLDER]

`--samples` holds `notes/`, `human/` and `silence/`; the other two are written by
`benchmarks/voice/make_notes.py`. Each folder of notes has a `transcripts.tsv`.
"""

import argparse
import asyncio
import csv
import os
import random
import subprocess
import sys
import time
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from rapidfuzz.distance import Levenshtein

from bot.rotation.names import fold
from bot.speech.models import Model
from bot.speech.transcriber import Transcriber
from bot.speech.worker import ENVIRONMENT

# Stock runs as it comes, but for telemetry.
os.environ.update({name: value for name, value in ENVIRONMENT.items() if "TELEMETRY" in name})

TABLES = Path(__file__).parent / "voice"
SYLLABLES = "al ber bo ca cor da del fi gal ka lo lu ma mer na nor o pa ri sa sol ta ti va ve zen"
ENDINGS = "a ia is ex on tek mont lan nor vel"
TRADES = "Bank Solutions Industries Logistique Assurances Capital Conseil Systems Trading Services"
STOCK_COLD = """
import sys, pathlib, faster_whisper
from bot.speech.audio import decode
model = faster_whisper.WhisperModel(sys.argv[1])
list(model.transcribe(decode(pathlib.Path(sys.argv[2]).read_bytes()))[0])
"""


@dataclass
class Note:
    path: Path
    language: str
    text: str

    async def read(self):
        return self.path.read_bytes()


def notes_in(folder):
    with (folder / "transcripts.tsv").open(encoding="utf-8") as index:
        rows = csv.DictReader(index, delimiter="\t")
        return [Note(folder / row["file"], row["lang"], row["text"] or "") for row in rows]


def table(name):
    return tomllib.loads((TABLES / f"{name}.toml").read_text(encoding="utf-8"))["partners"]


def crowd(partners, size=5000):
    """The same partners among seeded, pronounceable others."""
    choose, names = random.Random(1).choice, dict.fromkeys(partners)
    while len(names) < size:
        stem = choose(SYLLABLES.split()) + choose(SYLLABLES.split()) + choose(ENDINGS.split())
        names[f"{stem.title()} {choose([*TRADES.split(), ''])}".strip()] = None
    return list(names)


def named_in(text, partners):
    said = f" {fold(text)} "
    return {name for name in partners if f" {fold(name)} " in said}


def outcome(note, heard, partners):
    meant, sure = named_in(note.text, partners), set(heard.partners)
    offered = sure | {name for phrase in heard.unsure for name in phrase.partners}
    if sure - meant and not (heard.doubtful or heard.unsure):
        return "wrong"
    if not meant:
        return "nobody"
    if sure == meant and not (heard.unsure or heard.doubtful):
        return "sure"
    return "asked" if meant <= offered else "missed"


def error_rate(notes, texts):
    pairs = [(fold(n.text).split(), fold(t).split()) for n, t in zip(notes, texts, strict=True)]
    errors = sum(Levenshtein.distance(*pair) for pair in pairs)
    return f"{100 * errors / sum(len(said) for said, _ in pairs):.1f}%"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


class Stock:
    def __init__(self, folder):
        from faster_whisper import WhisperModel

        self._model = WhisperModel(str(folder))

    def hear(self, note):
        from bot.speech.audio import decode  # Its own decoder fails with the current PyAV.

        began = time.perf_counter()
        segments, _ = self._model.transcribe(decode(note.path.read_bytes()))
        return "".join(segment.text for segment in segments), time.perf_counter() - began


async def timed(transcriber, note, partners):
    began = time.perf_counter()
    heard = await transcriber.transcribe(note.read, partners)
    return heard, time.perf_counter() - began


async def side_by_side(stock, transcriber, notes, partners):
    """Note by note, so that both meet the same load on the machine."""
    theirs, ours = [], []
    for note in notes:
        theirs.append(stock.hear(note))
        ours.append(await timed(transcriber, note, partners))
    return (*zip(*theirs, strict=True), *zip(*ours, strict=True))


def speed(label, theirs, ours):
    row(label, f"{theirs:.2f} s", f"{ours:.2f} s", f"{theirs / ours:.1f}×")


async def beside_stock(folder, transcriber, samples):
    commands, partners = notes_in(samples / "notes"), table("tuned")
    heading("Measure", "Stock", "Relève", "Ratio")
    began = time.perf_counter()
    cold = [sys.executable, "-c", STOCK_COLD, folder, commands[0].path]
    subprocess.run(cold, check=True, stderr=subprocess.DEVNULL)
    stock_cold = time.perf_counter() - began
    _, our_cold = await timed(transcriber, commands[0], partners)
    speed("Cold: start, load and one command", stock_cold, our_cold)

    stock = Stock(folder)
    stock.hear(commands[0])
    texts, theirs, heard, ours = await side_by_side(stock, transcriber, commands, partners)
    speed(f"Warm: median of {len(commands)} commands", median(theirs), median(ours))
    speed("Warm: slowest command", max(theirs), max(ours))
    meant = [named_in(note.text, partners) for note in commands]
    spelt = sum(len(m & named_in(t, partners)) for m, t in zip(meant, texts, strict=True))
    found = sum(len(m & set(h.partners)) for m, h in zip(meant, heard, strict=True))
    row(f"Names right without asking, of {sum(map(len, meant))}", spelt, found, "")

    human = notes_in(samples / "human")
    for language in ("fr", "en"):
        notes = [note for note in human if note.language == language]
        texts, theirs, heard, ours = await side_by_side(stock, transcriber, notes, partners)
        rates = error_rate(notes, texts), error_rate(notes, [h.text for h in heard])
        row(f"Word error rate, human, {language}", *rates, "")
        speed(f"Warm: median sentence, {language}", median(theirs), median(ours))
        invented = sum(bool(h.partners or h.unsure) for h in heard)
        row(f"Sentences in which a partner is imagined, {language}", "", invented, "")

    silence = notes_in(samples / "silence")
    # Stock is left out: on noise it decodes again and again, for minutes.
    heard = [await transcriber.transcribe(note.read, partners) for note in silence]
    row(f"Silent notes that gave text, of {len(silence)}", "", sum(bool(h.text) for h in heard), "")


async def names(transcriber, sets):
    outcomes = {
        "sure": "Right, unasked",
        "asked": "Right one on a button",
        "missed": "Missed",
        "wrong": "Wrong one acted on",
        "nobody": "No partner said, none taken",
    }
    heading("Notes", "Names", *outcomes.values(), "Wrong language", "Median")
    for label, folder, known in sets:
        notes = notes_in(folder)
        for partners in (known, crowd(known)):
            counts, seconds = Counter(), []
            for note in notes:
                heard, took = await timed(transcriber, note, partners)
                counts[outcome(note, heard, partners)] += 1
                counts["language"] += heard.language != note.language
                seconds.append(took)
            cells = (counts[key] for key in (*outcomes, "language"))
            row(f"{len(notes)} {label}", len(partners), *cells, f"{median(seconds):.2f} s")


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("model", "samples", "tuned", "fresh"):
        parser.add_argument(f"--{option}", type=Path, required=option in ("model", "samples"))
    given = parser.parse_args()
    sets = [
        ("samples", given.samples / "notes", table("tuned")),
        ("tuned", given.tuned, table("tuned")),
        ("fresh", given.fresh, table("fresh")),
    ]
    transcriber = Transcriber(Model(given.model.absolute()))
    try:
        await beside_stock(given.model, transcriber, given.samples)
        await names(transcriber, [one for one in sets if one[1]])
    finally:
        await transcriber.close()


if __name__ == "__main__":
    asyncio.run(main())
