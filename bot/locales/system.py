"""The system's language, for what is shown before any settings are read."""

import os


def is_french() -> bool:
    return (os.environ.get("LC_ALL") or os.environ.get("LANG", "")).startswith("fr")
