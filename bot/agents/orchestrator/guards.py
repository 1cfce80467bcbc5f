"""What may not enter a prompt, and what the model may not write."""

import re
import unicodedata

from bot.config import Settings
from bot.keys.redact import REMOVED, redact

# A key without its armour, a token or a hash: long, with a digit, and not made of short words.
_RUN = re.compile(r"[A-Za-z0-9+/_-]{32,}={0,2}(?:\s+[A-Za-z0-9+/]{1,31}={1,2})?")
_RANDOM = re.compile(r"(?=[A-Za-z]{0,11}\d)[A-Za-z0-9]{12}")
_BOT_TOKEN = r"\b\d{6,12}:[\w-]{30,}"
_CREDENTIAL = re.compile(rf"{_BOT_TOKEN}|\bsk-ant-[\w-]+|(?<=://)[^\s/:@]+:[^\s/]+(?=@)")
_PASSWORD = re.compile(
    r"(\b(?:pass(?:word|wd|phrase)|pwd|mdp|mot de passe|secret|token|jeton|api[ _-]?key)s?\b)"
    r"(?:(\s*[:=]\s*)\S+|([^\n]{0,80}\S*))",
    re.IGNORECASE,
)
_STATED = re.compile(
    r"(?:(?<=[:=] )|(?<=\bis )|(?<=\best ))"
    r"(?!(?:not|the|in|wrong|still|pas|le|dans|faux|bon|toujours)\b|expir|inco|inval|refus|\[)\S+",
    re.IGNORECASE,
)
_UNLIKE_A_WORD = re.compile(r"(?<!\S)(?=\S*[^\W\d])(?=\S*[\d#$%&*+^_~])\S{6,}")
_PUBLIC = re.compile(
    r"\b(?:ssh-(?:rsa|dss|ed25519)|ecdsa-sha2-\w+)\s+AAAA[\w+/=]*"
    r"|\bSHA-?256: ?[\w+/=]+|\b(?:[0-9a-f]{2}:){7,}[0-9a-f]{2}",
    re.IGNORECASE,
)
_LINK = re.compile(r"(?:\b\w{2,10}://|\bwww\.|\bmailto:|\bt\.me/)\S+", re.IGNORECASE)
# An address, a host, an IP address or a telephone number.
_WAY_TO_REACH = re.compile(
    r"@|\w[.。][^\W\d_]{2}|\d+\.\d+\.\d+\.\d+|(?:\d[ .()-]{0,2}){9}\d\b(?!:)"
)
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def without_public_keys(text: str) -> str:
    return _PUBLIC.sub("[key]", _CONTROLS.sub("", text))


def for_prompt(settings: Settings, text: str) -> str:
    """Free text as the model may see it. `REMOVED` stands where a secret may have been."""
    text = _CREDENTIAL.sub(REMOVED, settings.without_secrets(redact(text)))
    return _PASSWORD.sub(_without_password, _without_runs(without_public_keys(text)))


def _without_runs(text: str) -> str:
    return _RUN.sub(lambda run: REMOVED if _RANDOM.search(run[0]) else run[0], text)


def _without_password(found: re.Match[str]) -> str:
    word, sign, rest = found.groups()
    if sign:
        return word + sign + REMOVED
    return word + _UNLIKE_A_WORD.sub(REMOVED, _STATED.sub(REMOVED, rest))


def for_the_team(words: str) -> str:
    """Code writes all key text and fingerprints, and the model knows of no link."""
    return _LINK.sub(REMOVED, _without_runs(without_public_keys(redact(words)))).strip()


def fit_for_a_partner(draft: str) -> bool:
    """A mail in the team's name sends nobody to a key, a place or a number of the model's."""
    plain = "".join(
        c for c in unicodedata.normalize("NFKC", draft) if unicodedata.category(c) != "Cf"
    )
    marked = REMOVED in plain or "[key]" in plain
    return for_the_team(plain) == plain.strip() and not (marked or _WAY_TO_REACH.search(plain))
