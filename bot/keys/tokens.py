"""Approval tokens: `MFT-YYYYMMDD-HHMMSS-<random>`."""

import hashlib
import re
import secrets
import string
from datetime import datetime

TOKEN = re.compile(r"MFT-\d{8}-\d{6}-[A-Za-z0-9]{12,}", re.IGNORECASE)
_ALPHABET = string.ascii_uppercase + string.digits  # One case, since phones like to change it.
_LENGTH = 20  # 103 bits.
# One of ours that a mail client cut over lines. Its exact length keeps the next word out.
_CHARACTERS = [*"MFT-", *[r"\d"] * 8, "-", *[r"\d"] * 6, "-", *["[A-Z0-9]"] * _LENGTH]
WRAPPED_TOKEN = re.compile(r"(?: ?\r?\n)?".join(_CHARACTERS) + r"\b", re.IGNORECASE)


def new_token(now: datetime) -> str:
    return f"MFT-{now:%Y%m%d-%H%M%S}-" + "".join(secrets.choice(_ALPHABET) for _ in range(_LENGTH))


def digest(token: str) -> str:
    return hashlib.sha256(token.upper().encode()).hexdigest()
