"""The system's language, for what is shown before any settings are read."""

import os


def is_french() -> bool:
    locales = filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG")))
    return next(locales, "").startswith("fr")
