"""The process that holds the model: `python -m bot.speech.worker FOLDER`.

It writes one JSON line once loaded, and one for each note. A note comes as a JSON line with its
size and the partners' names, and then its bytes. The process ends when its input does.
"""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path

from bot.faults import Refusal

# The libraries read these as they load.
ENVIRONMENT = {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "OPENBLAS_NUM_THREADS": "1",  # Its idle threads spin on the cores that the model needs.
    "GOMP_SPINCOUNT": "10000",  # On a busy machine, a long spin starves the thread that is awaited.
}
_NICENESS = 5  # Text chat comes first.


def _say(**answer: object) -> None:
    print(json.dumps(answer), flush=True)


def main(folder: Path) -> None:
    os.environ.update(ENVIRONMENT)
    os.nice(_NICENESS)
    try:
        from bot.speech.listener import Listener

        listener = Listener(folder)
    except Exception as error:  # The libraries raise anything for a damaged model.
        cause = str(error).partition("\n")[0]
        _say(refusal="voice.bad_model", facts={"folder": str(folder), "cause": cause})
        return
    _say()
    for line in sys.stdin.buffer:
        note = json.loads(line)
        try:
            transcript = listener.transcribe(sys.stdin.buffer.read(note["size"]), note["partners"])
        except Refusal as refusal:
            _say(refusal=refusal.code, facts=refusal.facts)
        except Exception as error:  # Its message might quote the note.
            _say(refusal="voice.failed", facts={"cause": type(error).__name__})
        else:
            _say(**asdict(transcript))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
