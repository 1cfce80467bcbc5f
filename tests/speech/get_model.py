"""Puts the model that the real-audio tests need in the user's cache: `python3 get_model.py`.

It is converted from openai/whisper-base in a throw-away environment, since the converter needs
PyTorch and Relève does not. Tests never download it; without it they are skipped.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "releve-tests")
MODEL = CACHE / "whisper-base"
TOOLS = ["torch==2.16.0", "transformers", "ctranslate2==4.9.6"]


def convert():
    CACHE.mkdir(parents=True, exist_ok=True)
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        tools, converted = Path(scratch, "tools"), Path(scratch, "model")
        for command in (
            [sys.executable, "-m", "venv", tools],
            [tools / "bin/pip", "install", "--quiet", "--no-compile", *TOOLS],
            [
                tools / "bin/ct2-transformers-converter",
                *("--model", "openai/whisper-base", "--output_dir", converted),
                *("--quantization", "int8"),
                *("--copy_files", "tokenizer.json", "preprocessor_config.json"),
            ],
        ):
            subprocess.run(command, check=True)
        converted.rename(MODEL)


if __name__ == "__main__":
    if not MODEL.exists():
        convert()
    print(MODEL)
